// Package testenv gives tests the built commands, a shell to run them in, and
// the programs and files that a machine may lack.
package testenv

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// Missing skips the test for want of something, or under CI=true fails it.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("needs %s, which CI must provide", what)
	}
	t.Skipf("needs %s", what)
}

// Need checks that the programs are on PATH.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Missing(t, program)
		}
	}
}

var recordingRefusal = sync.OnceValue(func() string {
	out, err := exec.Command("perf", "record", "-N", "-e", "cpu-clock", "-o", os.DevNull, "--", "true").CombinedOutput()
	if err != nil {
		return err.Error() + ": " + string(out)
	}
	return ""
})

// NeedRecording checks for perf, and skips the test, in CI too, if the kernel forbids recording.
func NeedRecording(t testing.TB) {
	t.Helper()
	Need(t, "perf")
	if refusal := recordingRefusal(); refusal != "" {
		t.Skipf("needs a kernel that lets perf record: %s", refusal)
	}
}

// Corpus returns the folder of real profiles that PROF_CORPUS names, relative to the module's root.
func Corpus(t testing.TB) string {
	t.Helper()
	dir := os.Getenv("PROF_CORPUS")
	if dir == "" {
		Missing(t, "the corpus (set PROF_CORPUS)")
	}
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(Root(), dir)
	}
	return dir
}

// Root returns the module's folder.
var Root = sync.OnceValue(func() string {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "wire", "doc.go")); err == nil {
			return dir
		}
	}
	panic("tests must run inside the module")
})

// Bin returns the folder of the commands, built from the present source.
func Bin(t testing.TB) string {
	t.Helper()
	dir, err := build()
	if err != nil {
		t.Fatalf("building the commands: %v\n%s", err, dir)
	}
	return dir
}

// build shares one folder between the test processes, so that only the first links anything.
var build = sync.OnceValues(func() (string, error) {
	// go test reuses a result unless a file that the test looked at has changed.
	for _, tree := range []string{"cmd", "internal", "wire", "scripts"} {
		_ = filepath.WalkDir(filepath.Join(Root(), tree), func(path string, _ fs.DirEntry, _ error) error {
			if !strings.HasSuffix(path, "_test.go") {
				_, _ = os.Stat(path)
			}
			return nil
		})
	}
	dir := filepath.Join(Root(), "bin", "test")
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}
	lock, err := os.Open(dir)
	if err != nil {
		return "", err
	}
	defer func() { _ = lock.Close() }()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	// With the flags that go test itself has for these packages, nothing is compiled twice.
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", dir, "./cmd/...")
	cmd.Dir = Root()
	if out, err := cmd.CombinedOutput(); err != nil {
		return string(out), err
	}
	return dir, nil
})
