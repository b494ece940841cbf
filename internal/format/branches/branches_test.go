package branches_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/branches"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/texttable"
	"github.com/profpipe/profpipe/internal/testkit/tracetest"
	"github.com/profpipe/profpipe/wire"
)

// table returns the output for the rows that fill writes.
func table(t *testing.T, job render.Job, fill func(*wire.Writer) error) string {
	t.Helper()
	var stream, out bytes.Buffer
	w, err := wire.NewWriter(&stream)
	if err != nil {
		t.Fatal(err)
	}
	if err := errors.Join(fill(w), w.Close()); err != nil {
		t.Fatal(err)
	}
	job.In, job.Out, job.Log = wire.NewReader(&stream), bufio.NewWriter(&out), diag.Discard()
	if err := errors.Join(branches.Write(&job), job.Out.Flush()); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func frame(w *wire.Writer, object string, offset uint64, function string, line uint32) wire.FrameID {
	f := wire.Frame{Mapping: w.AddMapping(wire.Mapping{Object: w.AddObject(wire.Object{Path: object})}), Offset: wire.Some(offset)}
	if function != "" {
		f.Lines = []wire.Line{{Function: w.AddFunction(wire.Function{Name: function, File: "/src/a.c", Start: wire.Some(offset &^ 0xff)}), Line: line}}
	}
	return w.AddFrame(f)
}

func TestTable(t *testing.T) {
	got := table(t, render.Job{Options: render.Options{Memory: 1 << 20}}, func(w *wire.Writer) error {
		loop := wire.Branch{From: frame(w, "/opt/app", 0x120, "walk", 7), To: frame(w, "/opt/app", 0x110, "walk", 0), Flags: wire.BranchPredicted}
		missed := loop
		missed.Flags = wire.BranchMispredicted
		call := wire.Branch{From: frame(w, "/opt/app", 0x230, "\x1b[2Jrun", 0), To: frame(w, "/lib/libz.so", 0x900, "", 0)}
		return w.Write(&wire.Sample{Event: w.AddEvent(wire.Event{Name: "cycles"}), Count: wire.Some[uint64](10),
			Branches: []wire.Branch{call, missed, loop, loop, loop, {}}})
	})
	const want = `cycles: 50 branches taken, 2 distinct, 25.00% mispredicted

 Share  Count  Missed  From               To         Object
80.00%     40  25.00%  walk+0x20 (a.c:7)  walk+0x10  app
20.00%     10       -  \x1b[2Jrun+0x30    0x900      app -> libz.so
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestMemoryChangesNothing(t *testing.T) {
	fill := func(w *wire.Writer) (err error) {
		for i := range uint64(6000) {
			at := i * 7 % 3000
			b := wire.Branch{From: frame(w, "app", at, fmt.Sprint("f", at>>8), 0), To: frame(w, "app", at/2, "", 0), Flags: wire.BranchFlags(1 + i%2)}
			err = errors.Join(err, w.Write(&wire.Sample{Count: wire.Some(1 + i%5), Branches: []wire.Branch{b}}))
		}
		return err
	}
	want := table(t, render.Job{Options: render.Options{Memory: 64 << 20}}, fill)
	if got := table(t, render.Job{Options: render.Options{Memory: 64 << 10}}, fill); got != want || !strings.Contains(want, "18000 branches taken, 3000 distinct") {
		t.Errorf("with little memory:\n%.500s\nwith plenty:\n%.500s", got, want)
	}
	screen := table(t, render.Job{Options: render.Options{Memory: 64 << 20}, Terminal: &texttable.Terminal{Width: 80}}, fill)
	if strings.Count(screen, "\n") != 24 || !strings.HasSuffix(screen, "2980 rows more; --top 0 shows all\n") {
		t.Errorf("on a terminal:\n%s", screen)
	}
}

func TestTracedProgram(t *testing.T) {
	lab := tracetest.NewLab(t, "clang-19")
	lab.OK("clang-19 -O2 -Wl,-z,now scan.c weigh.c -o app")
	trace := lab.Trace("app", "50")
	lab.Record("perf.data", tracetest.Sampling{Depth: 1, Period: 1}, trace)
	all := lab.Profile("perf.data", "--format branches")
	if !strings.Contains(all, fmt.Sprintf(": %d branches taken", len(trace.Branches))) {
		t.Errorf("the trace has %d branches:\n%s", len(trace.Branches), all)
	}
	calls, inLibc := "", 0
	for line := range strings.Lines(lab.Profile("perf.data", "--format branches --binary app")) {
		if f := strings.Fields(line); len(f) == 6 && strings.HasPrefix(f[3], "main+") && strings.HasPrefix(f[4], "take") {
			calls = f[1] + " " + f[2]
		} else if len(f) == 6 && strings.HasPrefix(f[5], "libc") {
			inLibc++
		}
	}
	if calls != "50 2.00%" || inLibc > 0 {
		t.Errorf("main calls take %q, and %d rows lie wholly outside the binary", calls, inLibc)
	}
	lab.Prints("prof-read -q perf.data | prof-write --format branches --top 2 | wc -l", "5\n")
	lab.Expect("prof-read -q perf.data | prof-write --format branches --binary /bin/sh", 1, "no samples lie in /bin/sh")
	lab.Expect("echo 'main 1' | prof-read | prof-write --format branches", 1, "no branch stacks")
	lab.Expect("echo 'main 1' | prof-read | prof-filter --pid 1 | prof-write --format branches", 1, "the input has no samples")
}
