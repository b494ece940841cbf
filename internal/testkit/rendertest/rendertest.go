// Package rendertest runs a writer on samples that a test spells out.
package rendertest

import (
	"cmp"
	"slices"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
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
		`</script><script>document.title='run'</script>`, `<!--<script>`,
		`]]><img src=x onerror="document.title='run'">`,
		`"quoted" 'too' & \back`, "=1+1", "two\nlines", "\x1b[31mred", "not\xffUTF-8", "nul\x00", "\u202eright to left",
		"{{data}}", "__proto__", "日本語",
	}
}

// Stream encodes the recording.
func (r Recording) Stream(t testing.TB) []byte {
	t.Helper()
	stream := streamtest.Stream{Sources: []wire.Source{r.Source}, Accounts: []wire.Account{1: r.Account}}
	for _, s := range r.Samples {
		stream.Rows = append(stream.Rows, streamtest.Row{
			Event:  cmp.Or(s.Event, CPUClock()),
			Thread: wire.Thread{Source: 1, PID: unlessZero(s.PID), TID: unlessZero(s.TID), Comm: unlessZero(s.Comm)},
			Stack:  s.frames(), Time: unlessZero(s.Time), Count: wire.Some(max(s.Count, 1)),
			Weight: wire.WeightOfInt(s.Weight),
		})
	}
	return stream.Bytes(t)
}

func unlessZero[T comparable](v T) wire.Opt[T] {
	var zero T
	return wire.Opt[T]{Value: v, Known: v != zero}
}

// frames returns the sample's stack, from its leaf.
func (s Sample) frames() (frames []streamtest.Frame) {
	if s.Stack == "" {
		return nil
	}
	for text := range strings.SplitSeq(s.Stack, ";") {
		var f streamtest.Frame
		prefix := ""
		if len(text) >= 2 && text[1] == '!' && strings.Contains("kjli", text[:1]) {
			prefix, text = text[:1], text[2:]
		}
		if text != "" {
			f = streamtest.Named(text)
		}
		f.Object.Path, f.Mode = "/opt/demo/app", wire.ModeUser
		switch prefix {
		case "i":
			outer := &frames[len(frames)-1]
			outer.Lines = append(f.Lines, outer.Lines...)
			continue
		case "k":
			f.Object, f.Mode = wire.Object{Path: wire.KernelPath, Kind: wire.ObjectKernel}, wire.ModeKernel
		case "j":
			f.Object = wire.Object{Path: "/tmp/perf-7.map", Kind: wire.ObjectJIT}
		case "l":
			f.Object.Path = "/usr/lib/libc.so.6"
		}
		frames = append(frames, f)
	}
	slices.Reverse(frames)
	frames[0].Address = unlessZero(s.Address)
	return frames
}

const defaultMemory = 128 * spill.MiB

// Result is what a writer did.
type Result struct {
	Out, Log string
	Err      error
}

// Run runs a writer that may fail or warn. The job needs only its options and terminal.
func Run(stream []byte, job render.Job, write func(*render.Job) error) Result {
	job.Memory = cmp.Or(job.Memory, defaultMemory)
	out, log, err := streamtest.RunJob(write, job, stream)
	return Result{string(out), log, err}
}

// Output returns what a writer, which must succeed, makes of the recording.
func (r Recording) Output(t testing.TB, options render.Options, write func(*render.Job) error) string {
	t.Helper()
	options.Memory = cmp.Or(options.Memory, defaultMemory)
	return streamtest.Render(t, write, options, r.Stream(t))
}
