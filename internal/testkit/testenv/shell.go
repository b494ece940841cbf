package testenv

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Shell runs bash scripts, under set -e and pipefail, in a folder of its own.
// The commands and scripts/ are on PATH, HOME is empty, ROOT is the module's
// folder and TESTDATA the test package's testdata.
type Shell struct {
	Dir string
	Env []string
	t   testing.TB
}

// toolHomes keeps the toolchains working under another HOME.
var toolHomes = sync.OnceValue(func() []string {
	names := []string{"GOCACHE", "GOMODCACHE", "GOPATH", "GOENV"}
	out, _ := exec.Command("go", append([]string{"env"}, names...)...).Output()
	var env []string
	for i, value := range strings.SplitN(strings.TrimSpace(string(out)), "\n", len(names)) {
		env = append(env, names[i]+"="+value)
	}
	if home, err := os.UserHomeDir(); err == nil && os.Getenv("RUSTUP_HOME") == "" {
		env = append(env, "RUSTUP_HOME="+filepath.Join(home, ".rustup"))
	}
	return env
})

// NewShell returns a Shell for a test, which it skips under -short.
func NewShell(t testing.TB) *Shell {
	t.Helper()
	if testing.Short() {
		t.Skip("runs the built commands, which -short leaves out")
	}
	Need(t, "bash")
	if signal.Ignored(os.Interrupt) {
		// As in a background job. The commands would inherit that, and tests of Ctrl-C would hang.
		signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	}
	testdata, _ := filepath.Abs("testdata")
	env := append(os.Environ(), toolHomes()...)
	return &Shell{Dir: t.TempDir(), t: t, Env: append(env,
		"PATH="+Bin(t)+":"+filepath.Join(Root(), "scripts")+":"+os.Getenv("PATH"),
		"HOME="+t.TempDir(), "ROOT="+Root(), "TESTDATA="+testdata,
		"LC_ALL=C", "PROF_MEMORY=", "DEBUGINFOD_URLS=", "XDG_CACHE_HOME=", "GOTELEMETRY=off")}
}

// Result is how a script ended.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Command returns a script, not yet started, in a process group of its own,
// which is killed after five minutes or when the test ends.
func (s *Shell) Command(script string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(s.t.Context(), 5*time.Minute)
	s.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "bash", "-e", "-o", "pipefail", "-c", script)
	cmd.Dir, cmd.Env = s.Dir, s.Env
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

// Run runs a script, however it ends.
func (s *Shell) Run(script string) Result {
	s.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := s.Command(script)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		s.t.Fatalf("%s: %v", script, err)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Expect runs a script that must end with the status, and say each of the phrases on stderr.
func (s *Shell) Expect(script string, status int, phrases ...string) Result {
	s.t.Helper()
	r := s.Run(script)
	if r.Status != status {
		s.t.Fatalf("%s\nexit status %d, want %d; stderr:\n%s", script, r.Status, status, r.Stderr)
	}
	for _, phrase := range phrases {
		if !strings.Contains(r.Stderr, phrase) {
			s.t.Errorf("%s\nstderr lacks %q:\n%s", script, phrase, r.Stderr)
		}
	}
	return r
}

// OK runs a script that must succeed, and returns its stdout.
func (s *Shell) OK(script string) string {
	s.t.Helper()
	return s.Expect(script, 0).Stdout
}

// Prints runs a script that must succeed, print want, and say nothing on stderr.
func (s *Shell) Prints(script, want string) {
	s.t.Helper()
	if r := s.Expect(script, 0); r.Stdout != want || r.Stderr != "" {
		s.t.Errorf("%s\nstdout:\n%.4000s\nwant:\n%.4000s\nstderr:\n%s", script, r.Stdout, want, r.Stderr)
	}
}

// Write makes a file in the shell's folder.
func (s *Shell) Write(name, content string) {
	s.t.Helper()
	if err := os.WriteFile(filepath.Join(s.Dir, name), []byte(content), 0o666); err != nil {
		s.t.Fatal(err)
	}
}

// Row is a line of jsonl output. A key that was left out is nil or empty.
type Row struct {
	Kind, Event    string
	Count          *uint64
	Weight         json.Number
	Time, Duration *int64
	PID, TID, CPU  *int
	Comm           *string
	Labels, Fields map[string]json.RawMessage
	Stack          []Frame
	Cut            bool
	Branches       []struct {
		From, To     Frame
		Mispredicted *bool
	}
}

// Frame is a frame of jsonl output.
type Frame struct {
	Address, Offset, DSO, Mode, Function, File string
	Line                                       int
	Inlined                                    bool
	CallerInDoubt                              bool `json:"caller_in_doubt"`
}

// Rows runs a pipeline that writes a stream, and returns the stream's rows.
func (s *Shell) Rows(pipeline string) []Row {
	s.t.Helper()
	var rows []Row
	for line := range strings.Lines(s.OK(pipeline + " | prof-write --format jsonl")) {
		var row Row
		if err := json.Unmarshal([]byte(line), &row); err != nil {
			s.t.Fatalf("%s: %v", line, err)
		}
		rows = append(rows, row)
	}
	return rows
}

// RunPage runs, in order, every "sh" code block of a Markdown page, given by its
// path in the module, and returns their stdout. A block marked "shell" is not run.
func (s *Shell) RunPage(page string) []string {
	s.t.Helper()
	text, err := os.ReadFile(filepath.Join(Root(), page))
	if err != nil {
		s.t.Fatal(err)
	}
	var outputs []string
	for _, block := range strings.Split(string(text), "\n```sh\n")[1:] {
		script, _, _ := strings.Cut(block, "\n```")
		outputs = append(outputs, s.OK(script))
	}
	if len(outputs) == 0 {
		s.t.Fatalf("%s has no examples", page)
	}
	return outputs
}
