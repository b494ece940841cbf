// Package rendertest runs a writer on samples that a test spells out.
package rendertest

import (
	"bufio"
	"bytes"
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/render"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// Recording is the content of a stream.
type Recording struct {
	Source  wire.Source
	Account wire.Account
	Samples []Sample
}

// Sample is a row. Zero fields are unknown.
type Sample struct {
	Event    wire.Event // CPUClock by default
	Comm     string
	PID, TID wire.PID
	Time     wire.Nanos
	Count    uint64 // 1 by default
	Weight   int64
	// Stack runs from the root, with ";" between frames. A frame is a name, which
	// may be empty, in /opt/demo/app. A prefix changes that: "k!" for the kernel,
	// "j!" for JIT code, "l!" for libc, "i!" for a function inlined in the one before.
	Stack   string
	Address uint64 // of the leaf
}

// CPUClock is perf's event of that name.
func CPUClock() wire.Event {
	return wire.Event{Name: "cpu-clock", Unit: wire.UnitNanoseconds, RunningTime: true}
}

// HostileNames returns names that would act on a page, a picture or a terminal.
func HostileNames() []string {
	return []string{
		`</script><script>document.title='run'</script>`, `<!--<script>`, `]]><img src=x onerror="document.title='run'">`,
		`"quoted" 'too' & \back`, "=1+1", "two\nlines", "\x1b[31mred", "not\xffUTF-8", "nul\x00", "\u202eright to left", "{{data}}", "__proto__", "日本語",
	}
}

// Stream encodes the recording.
func (r Recording) Stream(t testing.TB) []byte {
	t.Helper()
	var stream bytes.Buffer
	w, err := wire.NewWriter(&stream)
	if err != nil {
		t.Fatal(err)
	}
	source := w.AddSource(r.Source)
	w.AddAccount(source, r.Account)
	for _, s := range r.Samples {
		row := wire.Sample{
			Event:  w.AddEvent(cmp.Or(s.Event, CPUClock())),
			Thread: w.AddThread(wire.Thread{Source: source, PID: unlessZero(s.PID), TID: unlessZero(s.TID), Comm: unlessZero(s.Comm)}),
			Stack:  addStack(w, s), Time: unlessZero(s.Time), Count: wire.Some(max(s.Count, 1)), Weight: wire.WeightOfInt(s.Weight),
		}
		if err := w.Write(&row); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return stream.Bytes()
}

func unlessZero[T comparable](v T) wire.Opt[T] {
	var zero T
	return wire.Opt[T]{Value: v, Known: v != zero}
}

func addStack(w *wire.Writer, s Sample) wire.StackID {
	if s.Stack == "" {
		return 0
	}
	var frames []wire.Frame
	for text := range strings.SplitSeq(s.Stack, ";") {
		object, mode, prefix := wire.Object{Path: "/opt/demo/app"}, wire.ModeUser, ""
		if len(text) >= 2 && text[1] == '!' && strings.Contains("kjli", text[:1]) {
			prefix, text = text[:1], text[2:]
		}
		var lines []wire.Line
		if text != "" {
			lines = []wire.Line{{Function: w.AddFunction(wire.Function{Name: text})}}
		}
		switch prefix {
		case "i":
			outer := &frames[len(frames)-1]
			outer.Lines = append(lines, outer.Lines...)
			continue
		case "k":
			object, mode = wire.Object{Path: wire.KernelPath, Kind: wire.ObjectKernel}, wire.ModeKernel
		case "j":
			object = wire.Object{Path: "/tmp/perf-7.map", Kind: wire.ObjectJIT}
		case "l":
			object.Path = "/usr/lib/libc.so.6"
		}
		frames = append(frames, wire.Frame{Mapping: w.AddMapping(wire.Mapping{Object: w.AddObject(object)}), Mode: mode, Lines: lines})
	}
	frames[len(frames)-1].Address = unlessZero(s.Address)
	var ids []wire.FrameID
	for _, f := range slices.Backward(frames) {
		ids = append(ids, w.AddFrame(f))
	}
	return w.AddStack(ids)
}

// Result is what a writer did.
type Result struct {
	Out, Log string
	Err      error
}

// Run runs a writer on a stream. The job needs only its options and terminal.
func Run(stream []byte, job render.Job, write func(*render.Job) error) Result {
	var out, log strings.Builder
	job.In, job.Out, job.Log = wire.NewReader(bytes.NewReader(stream)), bufio.NewWriter(&out), diag.New(&log, "prof-write", false)
	job.Memory = cmp.Or(job.Memory, 128*spill.MiB)
	err := write(&job)
	err = cmp.Or(err, job.Out.Flush())
	return Result{out.String(), log.String(), err}
}

// Output returns what a writer, which must succeed, makes of the recording.
func (r Recording) Output(t testing.TB, options render.Options, write func(*render.Job) error) string {
	t.Helper()
	result := Run(r.Stream(t), render.Job{Options: options}, write)
	if result.Err != nil {
		t.Fatal(result.Err)
	}
	return result.Out
}
