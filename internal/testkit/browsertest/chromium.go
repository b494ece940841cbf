package browsertest

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

// Start starts Chromium.
func Start(t testing.TB) *Tab {
	t.Helper()
	return start(t, launchChromium)
}

// chromium speaks the DevTools protocol.
type chromium struct{ ctx context.Context }

func launchChromium(ctx context.Context, t testing.TB, r *record) driver {
	testenv.Need(t, "chromium")
	path, _ := exec.LookPath("chromium")
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU,
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		// Whatever a page or the browser asks for, nothing leaves the machine.
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND"))
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	allocator, endBrowser := chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(endBrowser)
	tab, endTab := chromedp.NewContext(allocator, chromedp.WithListener(r.noteChromiumEvent))
	t.Cleanup(endTab)
	return chromium{tab}
}

func (r *record) noteChromiumEvent(event any) {
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		problem := e.ExceptionDetails.Text
		if e.ExceptionDetails.Exception != nil {
			problem += " " + e.ExceptionDetails.Exception.Description
		}
		r.addProblem(problem)
	case *runtime.EventConsoleAPICalled:
		if kind := string(e.Type); kind == "error" || kind == "warning" {
			r.addProblem("console " + kind)
		}
	case *log.EventEntryAdded:
		if e.Entry.Level == "error" {
			r.addProblem(e.Entry.Text)
		}
	case *network.EventRequestWillBeSent:
		r.addRequest(e.Request.URL)
	}
}

func (c chromium) do(actions ...chromedp.Action[chromedp.Void]) error {
	_, err := chromedp.Run(c.ctx, chromedp.Steps(actions...))
	return err
}

func call[P, R any](c chromium, command cdp.Command[P, R], parameters P) (R, error) {
	return chromedp.Run(c.ctx, func(ctx context.Context, _ *chromedp.Target) (R, error) {
		return chromedp.Call(ctx, command, parameters)
	})
}

func (c chromium) navigate(address string) error { return c.do(chromedp.Navigate(address)) }

func (c chromium) evaluate(script string) (json.RawMessage, error) {
	text, err := chromedp.Run(c.ctx, chromedp.Evaluate[string](asJSON(script), chromedp.EvalAwaitPromise))
	return json.RawMessage(text), err
}

func (c chromium) resize(width, height int) error {
	return c.do(chromedp.EmulateViewport(int64(width), int64(height)))
}

func (c chromium) mouse(pressed bool, path []Point) error {
	event := func(kind input.DispatchMouseEventType, at Point, options ...chromedp.MouseOption) error {
		return c.do(chromedp.MouseEvent(kind, at.X, at.Y, options...))
	}
	if err := event(input.DispatchMouseEventTypeMouseMoved, path[0]); err != nil || !pressed {
		return err
	}
	once := chromedp.ClickCount(1)
	if err := event(input.DispatchMouseEventTypeMousePressed, path[0], chromedp.ButtonLeft, once); err != nil {
		return err
	}
	for _, at := range path[1:] {
		if err := event(input.DispatchMouseEventTypeMouseMoved, at, chromedp.ButtonLeft); err != nil {
			return err
		}
	}
	return event(input.DispatchMouseEventTypeMouseReleased, path[len(path)-1], chromedp.ButtonLeft, once)
}

// press sends a character as a keyboard does; chromedp.KeyEvent would type it even if the page has taken the key.
func (c chromium) press(key rune) error {
	if webDriverKey(key) != key {
		return c.do(chromedp.KeyEvent(string(key)))
	}
	_, err := call(c, input.DispatchKeyEvent,
		input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeKeyDown, Key: string(key), Text: string(key)})
	return err
}

func (tab *Tab) chromium() chromium {
	tab.t.Helper()
	c, ok := tab.driver.(chromium)
	if !ok {
		tab.t.Fatal("only Chromium speaks the DevTools protocol")
	}
	return c
}

// Do runs actions in Chromium, which must succeed.
func (tab *Tab) Do(actions ...chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	tab.check(tab.chromium().do(actions...))
}

// Call sends Chromium a command of the DevTools protocol.
func Call[P, R any](tab *Tab, command cdp.Command[P, R], parameters P) R {
	tab.t.Helper()
	result, err := call(tab.chromium(), command, parameters)
	tab.check(err)
	return result
}
