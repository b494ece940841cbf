// Package browsertest drives Chromium for tests, with a user's mouse and keys.
package browsertest

import (
	"context"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

// Tab is the one tab of a browser.
type Tab struct {
	t   testing.TB
	ctx context.Context
	*record
}

type record struct {
	mu       sync.Mutex
	problems []string
	requests []string
}

// Start starts a browser with a laptop's window, which ends with the test. Under -short it skips the test.
func Start(t testing.TB) *Tab {
	t.Helper()
	if testing.Short() {
		t.Skip("runs a browser, which -short leaves out")
	}
	testenv.Need(t, "chromium")
	path, _ := exec.LookPath("chromium")
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		// Whatever a page or the browser asks for, nothing leaves the machine.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	limited, endLimit := context.WithTimeout(context.Background(), 5*time.Minute)
	allocator, endBrowser := chromedp.NewExecAllocator(limited, options...)
	r := new(record)
	ctx, endTab := chromedp.NewContext(allocator, chromedp.WithListener(r.note))
	t.Cleanup(func() {
		endTab()
		endBrowser()
		endLimit()
	})
	tab := &Tab{t, ctx, r}
	tab.Do(chromedp.EmulateViewport(1366, 768))
	return tab
}

// For returns the tab for a subtest.
func (tab *Tab) For(t testing.TB) *Tab { return &Tab{t, tab.ctx, tab.record} }

func (r *record) note(event any) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		problem := e.ExceptionDetails.Text
		if e.ExceptionDetails.Exception != nil {
			problem += " " + e.ExceptionDetails.Exception.Description
		}
		r.problems = append(r.problems, problem)
	case *runtime.EventConsoleAPICalled:
		if kind := string(e.Type); kind == "error" || kind == "warning" {
			r.problems = append(r.problems, "console "+kind)
		}
	case *log.EventEntryAdded:
		if e.Entry.Level == "error" {
			r.problems = append(r.problems, e.Entry.Text)
		}
	case *network.EventRequestWillBeSent:
		if !strings.HasPrefix(e.Request.URL, "data:") {
			r.requests = append(r.requests, e.Request.URL)
		}
	}
}

// Open loads an address afresh, and forgets what earlier pages did.
func (tab *Tab) Open(address string) {
	tab.t.Helper()
	tab.Do(chromedp.Navigate("about:blank"))
	tab.mu.Lock()
	tab.problems, tab.requests = nil, nil
	tab.mu.Unlock()
	tab.Do(chromedp.Navigate(address))
}

// Activity returns the errors on the console since Open, and the addresses that were requested.
func (tab *Tab) Activity() (problems, requests []string) {
	tab.mu.Lock()
	defer tab.mu.Unlock()
	return slices.Clone(tab.problems), slices.Clone(tab.requests)
}

// Do runs actions that must succeed.
func (tab *Tab) Do(actions ...chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	Run(tab, chromedp.Steps(actions...))
}

// Run runs an action that must succeed.
func Run[T any](tab *Tab, action chromedp.Action[T]) T {
	tab.t.Helper()
	result, err := chromedp.Run(tab.ctx, action)
	if err != nil {
		problems, _ := tab.Activity()
		tab.t.Fatalf("%v; the console has %q", err, problems)
	}
	return result
}

// Call sends a command of the DevTools protocol.
func Call[P, R any](tab *Tab, command cdp.Command[P, R], parameters P) R {
	tab.t.Helper()
	return Run(tab, func(ctx context.Context, _ *chromedp.Target) (R, error) {
		return chromedp.Call(ctx, command, parameters)
	})
}

// Eval returns the value of a JavaScript expression, or of the promise that it gives.
func Eval[T any](tab *Tab, expression string) T {
	tab.t.Helper()
	return Run(tab, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// WaitFor waits until a JavaScript expression is true.
func (tab *Tab) WaitFor(expression string) {
	tab.t.Helper()
	for deadline := time.Now().Add(time.Minute); !Eval[bool](tab, "Boolean("+expression+")"); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			problems, _ := tab.Activity()
			tab.t.Fatalf("never true: %s; the console has %q", expression, problems)
		}
	}
}
