package streamtest

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/profpipe/profpipe/wire"
)

// Random returns a stream of n rows that uses every field, with values that often
// repeat and are often extreme. Its sums do not overflow.
func Random(seed uint64, n int) Stream {
	g := generator{rand.New(rand.NewPCG(seed, 1))}
	s := Stream{Accounts: []wire.Account{g.account()}}
	for range 1 + g.IntN(3) {
		s.Accounts = append(s.Accounts, g.account())
		s.Sources = append(s.Sources, wire.Source{
			Format: g.text(), Host: g.text(), Kernel: g.text(), Arch: g.text(), Command: g.text(), Clock: g.text(),
			CPUs: uint32(g.number()), FirstTime: maybe(g, g.time()), WallTime: maybe(g, g.time()),
		})
	}
	frames, threads := make([]Frame, 2+n/4), make([]wire.Thread, 2+n/16)
	for i := range frames[1:] {
		frames[i+1] = g.frame()
	}
	for i := range threads[1:] {
		threads[i+1] = g.thread(len(s.Sources))
	}
	for range n {
		row := g.row(frames, threads)
		// Real stacks repeat, and share their roots.
		if earlier := len(s.Rows); earlier > 0 && row.Kind == wire.KindSample && g.IntN(3) > 0 {
			old := s.Rows[earlier-1-g.IntN(min(earlier, 12))].Stack
			row.Stack = slices.Concat(row.Stack[:min(g.IntN(2), len(row.Stack))], old[g.IntN(len(old)/2+1):])
		}
		s.Rows = append(s.Rows, row)
	}
	return s
}

type generator struct{ *rand.Rand }

func oneOf[T any](g generator, values ...T) T { return values[g.IntN(len(values))] }

func maybe[T comparable](g generator, v T) wire.Opt[T] {
	return oneOf(g, wire.Opt[T]{}, wire.Some(v), wire.Some(v))
}

func several[T any](g generator, limit int, one func() T) (list []T) {
	for range g.IntN(limit + 1) {
		list = append(list, one())
	}
	return list
}

func (g generator) flag() bool { return g.IntN(2) == 0 }

func (g generator) number() uint64 {
	return oneOf(g, 0, 1, 127, 128, g.Uint64N(1<<20), g.Uint64(), 1<<63, math.MaxUint64)
}

func (g generator) time() wire.Nanos { return wire.Nanos(g.number()) }

func (g generator) text() string {
	return oneOf(g, "", "a", "a b", "a;b", "a\x00", "a\x00\x01", "\xff\n", "std::map<int, é>",
		fmt.Sprint("f", g.IntN(1000)), fmt.Sprint("g", g.IntN(10)))
}

func (g generator) account() wire.Account {
	return wire.Account{
		Elapsed: wire.Nanos(g.Int64N(1e12)), Lost: g.Uint64N(3), Skipped: g.Uint64N(3), UnparsedLines: g.Uint64N(3),
		CutStacks: g.Uint64N(3),
		CutShort:  g.flag(), Interrupted: g.flag(),
	}
}

func (g generator) thread(sources int) wire.Thread {
	pid := func() wire.PID { return wire.PID(g.number()) }
	return wire.Thread{
		Source: wire.SourceID(g.IntN(sources + 1)), PID: maybe(g, pid()), TID: maybe(g, pid()),
		Comm:      maybe(g, g.text()),
		StartTime: maybe(g, g.time()), Ancestors: several(g, 2, pid),
	}
}

func (g generator) frame() Frame {
	f := Frame{
		Object: oneOf(g, wire.Object{}, wire.Object{Path: "/bin/app", BuildID: "ab01"},
			wire.Object{Path: "/opt/app", BuildID: "ab01"},
			wire.Object{Path: g.text()}, wire.Object{Path: wire.KernelPath, Kind: wire.ObjectKernel, Anchor: "_text"},
			wire.Object{Path: "[ext4]", Kind: wire.ObjectModule}, wire.Object{
				Path: "/tmp/perf-7.map", Kind: wire.ObjectJIT,
			}),
		Start: g.number(), Limit: g.number(), MapOffset: g.number(), Address: maybe(g, g.number()),
		Offset: maybe(g, g.number()),
		Mode:   wire.Mode(g.IntN(int(wire.ModeGuestKernel) + 1)), Return: g.flag(),
	}
	f.Lines = several(g, 3, func() Line {
		function := wire.Function{
			Name: g.text(), LinkageName: g.text(), File: g.text(), StartLine: uint32(g.number()),
			Start: maybe(g, g.number()),
		}
		return Line{function, uint32(g.number()), uint32(g.number()), uint32(g.number())}
	})
	return f
}

func (g generator) labels() []wire.Label {
	labels := several(g, oneOf(g, 0, 0, 3), func() wire.Label {
		return oneOf(g, wire.Label{Key: "host", Text: g.text()}, wire.Label{
			Key: g.text(), Number: wire.Some(int64(g.number())), Unit: g.text(),
		})
	})
	slices.SortStableFunc(labels, func(a, b wire.Label) int { return cmp.Compare(a.Key, b.Key) })
	return labels
}

func (g generator) row(frames []Frame, threads []wire.Thread) Row {
	frame := func() Frame { return oneOf(g, frames...) }
	branch := func() Branch { return Branch{frame(), frame(), wire.BranchFlags(g.IntN(16)), uint16(g.number())} }
	r := Row{
		Event: oneOf(g, wire.Event{Name: "cycles", Unit: wire.UnitCount, Period: 1000}, wire.Event{
			Name: "cycles", Unit: wire.UnitCount, Period: 1000,
		},
			wire.Event{Name: "cpu-clock", Unit: wire.UnitNanoseconds, Frequency: 99, RunningTime: true}, wire.Event{}),
		Thread: oneOf(g, threads...), Labels: g.labels(), CPU: maybe(g, uint32(g.number())),
		Time: maybe(g, g.time()), Duration: oneOf(g, wire.Opt[wire.Nanos]{}, maybe(g, g.time())),
		Count: maybe(g, g.Uint64N(1<<30)),
		Weight: oneOf(g, wire.WeightOf(1), wire.WeightOf(g.number()), wire.WeightOfInt(-g.Int64N(9)),
			wire.WeightFromBits(g.Int64N(1<<30)-1<<29, g.Uint64())),
	}
	if g.IntN(8) == 0 {
		r.Kind, r.Branches = oneOf(g, wire.KindBranch, wire.KindRange), []Branch{branch()}
	} else {
		r.Stack, r.Branches = several(g, 8, frame), several(g, oneOf(g, 0, 0, 4), branch)
	}
	return r
}

// WithLaterFields returns s with random values in the fields that version 1 of the stream lacked.
func (s Stream) WithLaterFields(seed uint64) Stream {
	g := generator{rand.New(rand.NewPCG(seed, 2))}
	for i := range s.Sources {
		s.Sources[i].Traits = wire.Traits(g.number())
		s.Sources[i].Events = wire.NewEventList(several(g, 2, func() wire.DeclaredEvent {
			return wire.DeclaredEvent{Name: g.text(), Unit: g.text(), Default: g.flag()}
		})...)
	}
	for i := range s.Rows {
		row := &s.Rows[i]
		row.Cut, row.Fields = g.flag(), several(g, 3, g.field)
		row.Event.WaitingTime, row.Event.Derived = g.flag(), g.flag()
		if len(row.Stack) > 0 {
			row.Stack = slices.Clone(row.Stack)
			leaf := &row.Stack[0]
			leaf.Kind, leaf.CallerInDoubt = wire.FrameKind(g.number()), g.flag()
			leaf.Object.File, leaf.Object.Displaced = wire.FileID{Device: g.number(), Inode: g.number()}, g.flag()
			leaf.Lines = []Line{{Function: wire.Function{Name: g.text(), Suffix: g.text()}}}
		}
	}
	return s
}

func (g generator) field() wire.Field {
	f := wire.Field{Name: oneOf(g, "fd", "count", ""), Type: wire.FieldType(g.IntN(int(wire.FieldBytes) + 1))}
	if f.Type.HasNumber() {
		f.Number = g.number()
	} else {
		f.Text = []byte("x" + g.text())
	}
	return f
}
