// Package browsertest drives Chromium and Firefox for tests, with a user's mouse and keys.
//
// A [Tab] does the same in both, through a driver for each. [Tab.Do] and [Call]
// reach what only Chromium's protocol can do, such as touch.
package browsertest

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Tab is the one tab of a browser.
type Tab struct {
	t      testing.TB
	driver driver
	*record
}

// Point is a place in the window, in CSS pixels.
type Point struct{ X, Y float64 }

type driver interface {
	navigate(address string) error
	// evaluate returns the value of a script's last expression, or of the promise that it gives.
	evaluate(script string) (json.RawMessage, error)
	resize(width, height int) error
	// mouse moves through some points, with the button down from the first to the last if pressed is set.
	mouse(pressed bool, path []Point) error
	press(key rune) error
}

// record holds what the page did since it was opened.
type record struct {
	mu       sync.Mutex
	problems []string
	requests []string
}

func (r *record) addProblem(problem string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.problems = append(r.problems, problem)
}

func (r *record) addRequest(address string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !strings.HasPrefix(address, "data:") && !strings.HasPrefix(address, "blob:") {
		r.requests = append(r.requests, address)
	}
}

// start starts a browser with a laptop's window, which ends with the test. Under -short it skips the test.
func start(t testing.TB, launch func(context.Context, testing.TB, *record) driver) *Tab {
	t.Helper()
	if testing.Short() {
		t.Skip("runs a browser, which -short leaves out")
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Minute)
	t.Cleanup(cancel)
	r := new(record)
	tab := &Tab{t, launch(ctx, t, r), r}
	tab.Resize(1366, 768)
	return tab
}

// For returns the tab for a subtest.
func (tab *Tab) For(t testing.TB) *Tab { return &Tab{t, tab.driver, tab.record} }

func (tab *Tab) check(err error) {
	tab.t.Helper()
	if err != nil {
		problems, _ := tab.Activity()
		tab.t.Fatalf("%v; the console has %q", err, problems)
	}
}

// Open loads an address afresh, and forgets what earlier pages did.
func (tab *Tab) Open(address string) {
	tab.t.Helper()
	tab.check(tab.driver.navigate("about:blank"))
	tab.mu.Lock()
	tab.problems, tab.requests = nil, nil
	tab.mu.Unlock()
	tab.check(tab.driver.navigate(address))
}

// Activity returns the errors on the console since Open, and the addresses that were requested.
func (tab *Tab) Activity() (problems, requests []string) {
	tab.mu.Lock()
	defer tab.mu.Unlock()
	return slices.Clone(tab.problems), slices.Clone(tab.requests)
}

// Resize sets the size of the page's window.
func (tab *Tab) Resize(width, height int) {
	tab.t.Helper()
	tab.check(tab.driver.resize(width, height))
}

// Hover moves the mouse.
func (tab *Tab) Hover(at Point) {
	tab.t.Helper()
	tab.check(tab.driver.mouse(false, []Point{at}))
}

// Drag presses the mouse's button at the first point, and lets go at the last. With one point, that is a click.
func (tab *Tab) Drag(path ...Point) {
	tab.t.Helper()
	tab.check(tab.driver.mouse(true, path))
}

// Press presses keys in turn: characters, or those of chromedp's package kb.
func (tab *Tab) Press(keys string) {
	tab.t.Helper()
	for _, key := range keys {
		tab.check(tab.driver.press(key))
	}
}

// Eval returns the value of a JavaScript expression, or of the promise that it gives.
func Eval[T any](tab *Tab, expression string) (value T) {
	tab.t.Helper()
	encoded, err := tab.driver.evaluate(expression)
	tab.check(err)
	tab.check(json.Unmarshal(encoded, &value))
	return value
}

// WaitFor waits until a JavaScript expression is true.
func (tab *Tab) WaitFor(expression string) {
	tab.t.Helper()
	deadline := time.Now().Add(time.Minute)
	for !Eval[bool](tab, "Boolean("+expression+")") {
		if time.Now().After(deadline) {
			problems, _ := tab.Activity()
			tab.t.Fatalf("never true: %s; the console has %q", expression, problems)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// asJSON returns an expression that runs a script, and promises its value as JSON text.
// The browsers let a driver's own call use eval, whatever the page's policy forbids.
func asJSON(script string) string {
	quoted, _ := json.Marshal(script) // a string always can be
	return "Promise.resolve((0, eval)(" + string(quoted) + ")).then(value => JSON.stringify(value ?? null))"
}
