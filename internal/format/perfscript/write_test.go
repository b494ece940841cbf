package perfscript_test

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/internal/machine/perfpath"
	"github.com/profpipe/profpipe/internal/testkit/formattest"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
	"github.com/profpipe/profpipe/wire"
	"pgregory.net/rapid"
)

// sample is a row with its definitions in place, as far as the text holds them.
type sample struct {
	Event, Unit string
	Comm        wire.Opt[string]
	PID, TID    wire.Opt[wire.PID]
	CPU         wire.Opt[uint32]
	Time        wire.Opt[wire.Nanos]
	Count       wire.Opt[uint64]
	Weight      string
	Stack       []frame
	Branches    []branch
}

type frame struct {
	Path            string
	Address, Offset wire.Opt[uint64]
	Lines           []line
}

type line struct {
	Name, File          string
	Line, Discriminator uint32
}

type branch struct {
	From, To frame
	Flags    wire.BranchFlags
	Cycles   uint16
}

func profileOf(t streamtest.T, samples ...sample) formattest.Profile {
	var stream bytes.Buffer
	w, err := wire.NewWriterLevel(&stream, wire.NoCompression)
	if err != nil {
		t.Fatalf("%v", err)
	}
	addFrame := func(f frame) wire.FrameID {
		v := wire.Frame{Mapping: w.AddMapping(wire.Mapping{Object: w.AddObject(wire.Object{Path: f.Path})}), Address: f.Address, Offset: f.Offset}
		for _, l := range f.Lines {
			v.Lines = append(v.Lines, wire.Line{Function: w.AddFunction(wire.Function{Name: l.Name, File: l.File}), Line: l.Line, Discriminator: l.Discriminator})
		}
		return w.AddFrame(v)
	}
	for _, s := range samples {
		row := wire.Sample{
			Event:  w.AddEvent(wire.Event{Name: s.Event, Unit: s.Unit}),
			Thread: w.AddThread(wire.Thread{Comm: s.Comm, PID: s.PID, TID: s.TID}),
			CPU:    s.CPU, Time: s.Time, Count: s.Count,
		}
		var frames []wire.FrameID
		for _, f := range s.Stack {
			frames = append(frames, addFrame(f))
		}
		for _, b := range s.Branches {
			row.Branches = append(row.Branches, wire.Branch{From: addFrame(b.From), To: addFrame(b.To), Flags: b.Flags, Cycles: b.Cycles})
		}
		row.Stack = w.AddStack(frames)
		row.Weight, err = wire.ParseWeight(s.Weight)
		if err != nil || w.Write(&row) != nil {
			t.Fatalf("cannot write %+v", s)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatalf("%v", err)
	}
	return formattest.Profile{Stream: stream.Bytes()}
}

func samplesOf(t streamtest.T, p formattest.Profile) (samples []sample) {
	r := wire.NewReader(bytes.NewReader(p.Stream))
	tables := r.Tables()
	frameOf := func(id wire.FrameID) frame {
		v := tables.Frame(id)
		f := frame{Path: tables.MappedObject(v.Mapping).Path, Address: v.Address, Offset: v.Offset}
		for _, l := range v.Lines {
			function := tables.Function(l.Function)
			f.Lines = append(f.Lines, line{function.Name, function.File, l.Line, l.Discriminator})
		}
		return f
	}
	err := r.Each(func(row *wire.Sample) error {
		event, thread := tables.Event(row.Event), tables.Thread(row.Thread)
		s := sample{event.Name, event.Unit, thread.Comm, thread.PID, thread.TID, row.CPU, row.Time, row.Count, row.Weight.String(), nil, nil}
		for _, id := range tables.Stack(row.Stack) {
			s.Stack = append(s.Stack, frameOf(id))
		}
		for _, b := range row.Branches {
			s.Branches = append(s.Branches, branch{frameOf(b.From), frameOf(b.To), b.Flags, b.Cycles})
		}
		samples = append(samples, s)
		return nil
	})
	if err != nil {
		t.Fatalf("%v", err)
	}
	return samples
}

// hostileText joins the pieces to which the reader, or a terminal, gives a meaning.
func hostileText(least int) *rapid.Generator[string] {
	pieces := rapid.SampledFrom([]string{
		"a", "cafe", "7", "12345", " ", "  ", "\t", "\n", "\r", "(", ")", " (", "[", "]", "/", ":", ": ", "#", "# ", "+0x10", "0x1", "/0x2",
		"1/1", "[001]", "1.000000:", "K     ", "raw", "metric", "metric: ", "[unknown]", "unknown", "inlined", " (inlined)", " (/x)", `\`, `\x41`, "\x1b[2J", "\xff", "\x00", "é", "\u202e", "\ufeff",
		"PERF_RECORD_", "Warning:", "VM:  123 ", "/P/-/-/0", " ABI:", " ilen: ", " 4K", "??", ";", "|1", "captured on", "-1", " (discriminator 1)",
	})
	joined := rapid.Map(rapid.SliceOfN(pieces, least, 5), func(p []string) string { return strings.Join(p, "") })
	return joined.Filter(func(s string) bool { return s != "[unknown]" }) // which is read as what it says
}

func maybe[V comparable](t *rapid.T, g *rapid.Generator[V]) wire.Opt[V] {
	if rapid.Bool().Draw(t, "known") {
		return wire.Some(g.Draw(t, "value"))
	}
	return wire.Opt[V]{}
}

func anyFrame(t *rapid.T) frame {
	var f frame
	number := wire.Some(rapid.Uint64Range(1, 1<<47).Draw(t, "number"))
	f.Path = hostileText(0).Draw(t, "path")
	if perfpath.IsFile(f.Path) && rapid.Bool().Draw(t, "in a file") {
		f.Offset = number
	} else {
		f.Address = number
	}
	return f
}

func anyNamedFrame(t *rapid.T) frame {
	f := anyFrame(t)
	for range rapid.IntRange(0, 3).Draw(t, "functions") {
		l := line{Name: hostileText(1).Draw(t, "name")}
		if rapid.Bool().Draw(t, "has source") {
			l.File, l.Line, l.Discriminator = hostileText(1).Draw(t, "file"), rapid.Uint32().Draw(t, "line"), rapid.Uint32Max(2).Draw(t, "discriminator")
		}
		f.Lines = append(f.Lines, l)
	}
	if len(f.Lines) > 0 && rapid.IntRange(0, 4).Draw(t, "only a name") == 0 {
		f.Address, f.Offset = wire.Opt[uint64]{}, wire.Opt[uint64]{}
	}
	return f
}

func anyBranch(t *rapid.T) branch {
	b := branch{From: anyFrame(t), To: anyFrame(t), Cycles: rapid.Uint16().Draw(t, "cycles")}
	b.Flags = wire.BranchFlags(rapid.IntRange(0, 2).Draw(t, "prediction") | rapid.IntRange(0, 3).Draw(t, "transaction")<<2)
	return b
}

func anySample(t *rapid.T) sample {
	id := rapid.Map(rapid.Int32Range(-1, math.MaxInt32), func(n int32) wire.PID { return wire.PID(n) })
	return sample{
		Event: rapid.OneOf(hostileText(0), rapid.SampledFrom([]string{"cpu-clock", "sched:sched_switch"})).Draw(t, "event"),
		Unit:  rapid.OneOf(hostileText(0), rapid.SampledFrom([]string{wire.UnitCount, wire.UnitNanoseconds, wire.UnitSamples})).Draw(t, "unit"),
		Comm:  maybe(t, hostileText(0)), PID: maybe(t, id), TID: maybe(t, id), CPU: maybe(t, rapid.Uint32()),
		Time:     maybe(t, rapid.Map(rapid.Int64Min(0), func(n int64) wire.Nanos { return wire.Nanos(n) })),
		Count:    maybe(t, rapid.Just[uint64](1)),
		Weight:   rapid.SampledFrom([]string{"0", "1", "250000", "18446744073709551615", "98446744073709551615", "2.5", "-3"}).Draw(t, "weight"),
		Stack:    rapid.SliceOfN(rapid.Custom(anyNamedFrame), 0, 3).Draw(t, "stack"),
		Branches: rapid.SliceOfN(rapid.Custom(anyBranch), 0, 2).Draw(t, "branches"),
	}
}

// What a FlameGraph-like importer asks of each line.
var (
	importedHeader = regexp.MustCompile(`^[^\s#].* +-?\d+(/-?\d+)? +(\[\d+\] +)?\d+\.\d+: +([-.\d]+ )?\S+: $`)
	importedFrame  = regexp.MustCompile(`^\t *[0-9a-f]+ .+ \(.+\)$`)
)

func TestAnySamplesReadBackUnchanged(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.SliceOfN(rapid.Custom(anySample), 0, 4).Draw(t, "samples")
		text := profileOf(t, want...).Write(t, "perf-script")
		for l := range strings.SplitSeq(text, "\n") {
			if plain := strings.TrimPrefix(l, "\t"); safetext.Line(plain) != plain {
				t.Fatalf("%q is not safe for a terminal", l)
			}
			if l != "" && l[0] != '#' && !strings.HasPrefix(l, " 0x") && !importedHeader.MatchString(l) && !importedFrame.MatchString(l) {
				t.Fatalf("other tools cannot read %q", l)
			}
		}
		back := formattest.Read(t, text)
		if diff := cmp.Diff(want, samplesOf(t, back), cmpopts.EquateEmpty()); diff != "" || back.Messages != "" {
			t.Fatalf("%s\n%s%s", text, diff, back.Messages)
		}
	})
}

func TestOrdinarySamplesAreWrittenAsByPerf(t *testing.T) {
	const text = "slab pool 7  4100/4102  [003]  7301.205119001:     250000 cycles:u: \n" +
		"\tffffffff81000010 clear_page ([kernel.kallsyms])\n" +
		"\t            1248 weigh (inlined)\n" +
		"\t            1248 sort+0x8 (/opt/app)\n" +
		"\t    7f0000001010 [unknown] ([unknown])\n" +
		"\t            1100 main (/opt/app)\n\n" +
		"app  4103  7301.205120000: sched:sched_switch: \n\n"
	if got := formattest.Read(t, text).Write(t, "perf-script"); got != text {
		t.Errorf("got:\n%s\nwant:\n%s", got, text)
	}
}

func TestMergedRowsAreSpreadOverTheirSamples(t *testing.T) {
	for weight, want := range map[string][]string{
		"11": {"4", "4", "3"}, "2": {"1", "1", "0"}, "-1": {"-0.333334", "-0.333333", "-0.333333"},
		"55340232221128654848": {"18446744073709551616", "18446744073709551616", "18446744073709551616"},
	} {
		row := sample{Event: "cycles", Unit: wire.UnitCount, Count: wire.Some[uint64](3), Weight: weight}
		var got []string
		for _, s := range samplesOf(t, formattest.Read(t, profileOf(t, row).Write(t, "perf-script"))) {
			got = append(got, s.Weight)
			if s.Count.Value != 1 || s.Time.Known {
				t.Errorf("got %+v", s)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s became %v, want %v", weight, got, want)
		}
	}
}

func TestFoldedInputGetsWhatOtherToolsNeed(t *testing.T) {
	p := formattest.Read(t, "main;load 12\nmain 3\n")
	want := "# ========\n# profpipe : no-comm no-tid no-time no-count unit=samples\n# ========\n#\n" +
		"[unknown]     0     0.000000000:         12 samples: \n" +
		"\t               0 load ([unknown])\n\t               0 main ([unknown])\n\n" +
		"[unknown]     0     0.012000000:          3 samples: \n" +
		"\t               0 main ([unknown])\n\n# profpipe :\n"
	text := p.Write(t, "perf-script")
	if text != want {
		t.Errorf("got:\n%s\nwant:\n%s", text, want)
	}
	if got, want := formattest.Read(t, text).Write(t, "jsonl"), p.Write(t, "jsonl"); got != want {
		t.Errorf("read back as:\n%s\nwant:\n%s", got, want)
	}
	plain := formattest.File(t, "testdata/cases/java-js-jit.txt")
	if got, want := formattest.Read(t, text+plain).Write(t, "jsonl"), p.Write(t, "jsonl")+formattest.Read(t, plain).Write(t, "jsonl"); got != want {
		t.Errorf("perf's own text after it reads as:\n%s", got)
	}
}

func TestWriterMessages(t *testing.T) {
	sh := testenv.NewShell(t)
	sh.Expect(`echo 'main;mix 2.5' | prof-read | prof-write -o out.perf`, 0, "such as 2.5, are not whole")
	sh.Write("huge.prof", string(profileOf(t, sample{Event: "cycles", Count: wire.Some[uint64](1 << 40), Weight: "1"}).Stream))
	sh.Expect(`prof-write --format perf-script huge.prof`, 1, fmt.Sprint(1<<40, " samples, which is over the limit"))
	sh.Prints(`prof-read -q $TESTDATA/cases/tracepoint-payload.txt | prof-write --format perf-script --event sched:sched_switch | grep -c '^[a-z]'`, "2\n")
}
