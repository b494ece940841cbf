package browsertest

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

// StartFirefox starts Firefox.
func StartFirefox(t testing.TB) *Tab {
	t.Helper()
	return start(t, launchFirefox)
}

// Whatever a page or the browser asks for, nothing leaves the machine.
const firefoxPreferences = `user_pref("network.dns.disabled", true);
user_pref("network.trr.mode", 5);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("dom.ipc.processPrelaunch.enabled", false);
user_pref("ui.systemUsesDarkTheme", 0);
`

// firefox speaks WebDriver BiDi (https://www.w3.org/TR/webdriver-bidi/).
type firefox struct {
	ctx    context.Context
	socket *websocket.Conn
	record *record
	tab    string
	lastID int
}

// fields is a JSON object of the protocol.
type fields map[string]any

func launchFirefox(ctx context.Context, t testing.TB, r *record) driver {
	testenv.Need(t, "firefox-esr")
	// Not t.TempDir, which fails if the processes of the tabs still write to it as they end.
	profile, err := os.MkdirTemp("", "firefox")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(profile) })
	if err := os.WriteFile(filepath.Join(profile, "user.js"), []byte(firefoxPreferences), 0o666); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command("firefox-esr", "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port",
		"0")
	cmd.Env = append(cmd.Environ(), "HOME="+profile)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	f := &firefox{ctx: ctx, record: r}
	if err := f.connect(profile); err != nil {
		t.Fatal(err)
	}
	return f
}

func (f *firefox) connect(profile string) (err error) {
	var server struct {
		Port int `json:"ws_port"`
	}
	for deadline := time.Now().Add(2 * time.Minute); server.Port == 0; time.Sleep(50 * time.Millisecond) {
		text, _ := os.ReadFile(filepath.Join(profile, "WebDriverBiDiServer.json"))
		if err := json.Unmarshal(text, &server); err != nil && time.Now().After(deadline) {
			return fmt.Errorf("firefox-esr did not say where it listens: %w", err)
		}
	}
	f.socket, _, err = websocket.Dial(f.ctx, fmt.Sprintf("ws://127.0.0.1:%d/session", server.Port), nil)
	if err != nil {
		return err
	}
	f.socket.SetReadLimit(-1)
	if err := f.do("session.new", fields{"capabilities": fields{}}); err != nil {
		return err
	}
	created, err := send[struct{ Context string }](f, "browsingContext.create", fields{"type": "tab"})
	if err != nil {
		return err
	}
	f.tab = created.Context
	events := []string{"log.entryAdded", "network.beforeRequestSent"}
	return f.do("session.subscribe", fields{"events": events, "contexts": []string{f.tab}})
}

// message is a reply or an event.
type message struct {
	ID             int
	Error, Message string
	Result         json.RawMessage
	Method         string
	Params         struct {
		Level, Text string
		Request     struct{ URL string }
	}
}

// send sends a command, and notes the events that come before its reply.
func send[R any](f *firefox, method string, parameters fields) (result R, err error) {
	f.lastID++
	if err := wsjson.Write(f.ctx, f.socket,
		fields{"id": f.lastID, "method": method, "params": parameters}); err != nil {
		return result, err
	}
	for {
		var m message
		switch err := wsjson.Read(f.ctx, f.socket, &m); {
		case err != nil:
			return result, err
		case m.Error != "":
			return result, fmt.Errorf("%s: %s: %s", method, m.Error, m.Message)
		case m.ID == f.lastID:
			err := json.Unmarshal(m.Result, &result)
			return result, err
		case m.Method == "network.beforeRequestSent":
			f.record.addRequest(m.Params.Request.URL)
		case m.Params.Level == "error" || m.Params.Level == "warn":
			f.record.addProblem(m.Params.Text)
		}
	}
}

func (f *firefox) do(method string, parameters fields) error {
	_, err := send[struct{}](f, method, parameters)
	return err
}

func (f *firefox) navigate(address string) error {
	return f.do("browsingContext.navigate", fields{"context": f.tab, "url": address, "wait": "complete"})
}

func (f *firefox) evaluate(script string) (json.RawMessage, error) {
	type evaluation struct {
		Result           struct{ Value string }
		ExceptionDetails *struct{ Text string }
	}
	e, err := send[evaluation](f, "script.evaluate",
		fields{"expression": asJSON(script), "target": fields{"context": f.tab}, "awaitPromise": true})
	if e.ExceptionDetails != nil {
		return nil, fmt.Errorf("%s: %s", script, e.ExceptionDetails.Text)
	}
	return json.RawMessage(e.Result.Value), err
}

func (f *firefox) resize(width, height int) error {
	return f.do("browsingContext.setViewport", fields{
		"context": f.tab, "viewport": fields{"width": width, "height": height},
	})
}

func (f *firefox) act(device string, actions ...fields) error {
	source := fields{"type": device, "id": device, "actions": actions}
	return f.do("input.performActions", fields{"context": f.tab, "actions": []fields{source}})
}

func (f *firefox) mouse(pressed bool, path []Point) error {
	var actions []fields
	for i, at := range path {
		actions = append(actions, fields{"type": "pointerMove", "x": int(at.X), "y": int(at.Y)})
		if pressed && i == 0 {
			actions = append(actions, fields{"type": "pointerDown", "button": 0})
		}
	}
	if pressed {
		actions = append(actions, fields{"type": "pointerUp", "button": 0})
	}
	if err := f.act("pointer", actions...); err != nil || !pressed {
		return err
	}
	return f.do("input.releaseActions", fields{"context": f.tab}) // or the next click would be a double one
}

func (f *firefox) press(key rune) error {
	value := string(webDriverKey(key))
	return f.act("key", fields{"type": "keyDown", "value": value}, fields{"type": "keyUp", "value": value})
}

// webDriverKey returns WebDriver's code for one of chromedp's special keys, or any other character as it is.
func webDriverKey(key rune) rune {
	codes := map[string]rune{
		kb.Backspace: '\ue003', kb.Tab: '\ue004', kb.Enter: '\ue006', kb.Escape: '\ue00c',
		kb.ArrowLeft: '\ue012', kb.ArrowUp: '\ue013', kb.ArrowRight: '\ue014', kb.ArrowDown: '\ue015',
	}
	if code, ok := codes[string(key)]; ok {
		return code
	}
	return key
}
