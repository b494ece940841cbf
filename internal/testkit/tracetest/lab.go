package tracetest

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

// Samplings for tests.
var (
	// LikeHardware counts each range once, and one branch in 31 twice.
	LikeHardware = Sampling{Depth: 32, Period: 31}
	// Thorough counts each branch 32 times and each range 31, but for the last few.
	Thorough = Sampling{Depth: 32, Period: 1}
)

// Lab is a shell whose folder starts with the sources in [Programs].
type Lab struct {
	*testenv.Shell
	t testing.TB
}

// NewLab returns a Lab for a test that needs the given programs.
func NewLab(t testing.TB, needs ...string) *Lab {
	t.Helper()
	l := &Lab{testenv.NewShell(t), t}
	testenv.Need(t, needs...)
	sources, err := fs.Sub(Programs, "programs")
	if err == nil {
		err = os.CopyFS(l.Dir, sources)
	}
	if err != nil {
		t.Fatal(err)
	}
	return l
}

// Trace traces a program in the folder, or skips the test where that cannot be done.
func (l *Lab) Trace(program string, args ...string) *Trace {
	l.t.Helper()
	trace, err := Run(filepath.Join(l.Dir, program), args...)
	if errors.Is(err, errors.ErrUnsupported) {
		l.t.Skip(err)
	} else if err != nil {
		l.t.Fatal(err)
	}
	return trace
}

// Record writes a perf.data in the folder.
func (l *Lab) Record(name string, s Sampling, traces ...*Trace) {
	l.t.Helper()
	if err := WritePerfData(filepath.Join(l.Dir, name), s, traces...); err != nil {
		l.t.Fatal(err)
	}
}

// Profile returns what prof-write makes of a recording, and checks that prof-agg
// changes nothing and that, unless flags has -q, prof-write says nothing.
func (l *Lab) Profile(recording, flags string) string {
	l.t.Helper()
	direct := l.OK("prof-read -q " + recording + " | prof-write " + flags)
	l.Prints("prof-read -q "+recording+" | prof-agg --by none | prof-write "+flags, direct)
	return direct
}
