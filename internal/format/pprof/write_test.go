package pprof

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/pprof/profile"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/wire"
)

var roomy = render.Options{Memory: 64 * spill.MiB}

// written returns what the pprof library reads in our output.
func written(t *testing.T, options render.Options, rows ...streamtest.Row) (*profile.Profile, string) {
	t.Helper()
	data, said, err := streamtest.WriteRows(Write, rows, options)
	streamtest.Must(t, err)
	p, err := profile.ParseData(data)
	streamtest.Must(t, err)
	return p, said
}

func named(names ...string) (stack []streamtest.Frame) {
	for _, name := range names {
		stack = append(stack, streamtest.Frame{Lines: []streamtest.Line{{Function: wire.Function{Name: name}}}})
	}
	return stack
}

func counted(event string, count uint64, weight int64, stack []streamtest.Frame) streamtest.Row {
	return streamtest.Row{Event: wire.Event{Name: event, Unit: wire.UnitCount}, Count: wire.Some(count), Weight: wire.WeightOfInt(weight), Stack: stack}
}

// content sums a profile's values by all that describes them, so that IDs and order do not count.
func content(p *profile.Profile) map[string]int64 {
	sums := map[string]int64{}
	for _, s := range p.Sample {
		var key strings.Builder
		fmt.Fprint(&key, s.Label, s.NumLabel, s.NumUnit)
		for _, l := range s.Location {
			fmt.Fprintf(&key, " | %#x", l.Address)
			if m := l.Mapping; m != nil && (m.File != "" || m.Limit != 0) {
				fmt.Fprintf(&key, " %x-%x+%x %s %s", m.Start, m.Limit, m.Offset, m.File, m.BuildID)
			}
			for _, line := range l.Line {
				f := line.Function
				fmt.Fprintf(&key, " %s %s:%d:%d from %d", f.Name, f.Filename, line.Line, line.Column, f.StartLine)
			}
		}
		for i, v := range s.Value {
			sums[p.SampleType[i].Type+"/"+p.SampleType[i].Unit+" "+key.String()] += v
		}
	}
	maps.DeleteFunc(sums, func(_ string, v int64) bool { return v == 0 })
	return sums
}

func randomProfile(random *rand.Rand, samples int) *profile.Profile {
	layouts := []string{"samples/count cpu/nanoseconds", "alloc_objects/count alloc_space/bytes inuse_space/bytes", "samples/count", "samples/count a/count b_samples/count b/count"}
	p := &profile.Profile{SampleType: typesOf(layouts[random.IntN(len(layouts))])}
	for i, file := range []string{"/lib/libc.so.6", "/opt/demo/app", "[kernel.kallsyms]_text"} {
		id := uint64(i + 1)
		p.Mapping = append(p.Mapping, &profile.Mapping{ID: id, Start: id << 20, Limit: (id + 1) << 20, Offset: random.Uint64N(4) << 12, File: file, BuildID: fmt.Sprintf("%04x", id)})
	}
	for id := range uint64(6) {
		name := fmt.Sprint("f", id%4)
		p.Function = append(p.Function, &profile.Function{ID: id + 1, Name: name, SystemName: name, Filename: fmt.Sprint(id, ".c"), StartLine: random.Int64N(9)})
	}
	for id := range uint64(200) {
		m := p.Mapping[random.IntN(3)]
		l := &profile.Location{ID: id + 1, Mapping: m, Address: m.Start + random.Uint64N(99)}
		for range random.IntN(3) {
			l.Line = append(l.Line, profile.Line{Function: p.Function[random.IntN(6)], Line: random.Int64N(99), Column: random.Int64N(2)})
		}
		p.Location = append(p.Location, l)
	}
	for range samples {
		s, sign := &profile.Sample{}, 1-2*random.Int64N(2)
		for range random.IntN(4) {
			s.Location = append(s.Location, p.Location[random.IntN(1+random.IntN(200))])
		}
		for i := range p.SampleType {
			// The first event must have the most samples, to stay the first.
			s.Value = append(s.Value, sign*(1+random.Int64N(1<<(60-10*i)/int64(samples))))
		}
		if random.IntN(2) == 0 {
			s.Label = map[string][]string{"comm": {"app"}, "user": []string{"x", "y"}[random.IntN(2):]}
			s.NumLabel, s.NumUnit = map[string][]int64{"pid": {1 + random.Int64N(2)}, "size": {random.Int64N(2)}}, map[string][]string{"size": {"bytes"}}
		}
		p.Sample = append(p.Sample, s)
	}
	return p
}

func TestAnyProfileSurvivesAndTheBytesDoNotDependOnMemory(t *testing.T) {
	for seed := range uint64(24) {
		p := randomProfile(rand.New(rand.NewPCG(seed, 0)), 400)
		got, err := read(encode(p))
		streamtest.Must(t, err)
		data, said, err := streamtest.WriteRows(Write, got.Rows, roomy)
		streamtest.Must(t, err)
		back, err := profile.ParseData(data)
		streamtest.Must(t, err)
		if diff := cmp.Diff(content(p), content(back)); diff != "" || said != "" {
			t.Fatalf("seed %d: %s%.2000s", seed, said, diff)
		}
		if spilt, _, err := streamtest.WriteRows(Write, got.Rows, render.Options{Memory: 16 * spill.KiB}); err != nil || !bytes.Equal(spilt, data) {
			t.Fatalf("seed %d: the output differs with little memory (%v)", seed, err)
		}
	}
}

func TestEventsShareSamplesAndReadBack(t *testing.T) {
	rows := []streamtest.Row{counted("faults", 1, 7, named("a")), counted("cycles", 2, 100, named("a")), counted("cycles", 1, 50, named("b"))}
	p, _ := written(t, roomy, rows...)
	if !strings.Contains(p.String(), "samples/count cycles/count[dflt] faults_samples/count faults/count") || len(p.Sample) != 2 ||
		!cmp.Equal(p.Sample[0].Value, []int64{2, 100, 1, 7}) {
		t.Errorf("got\n%s", p)
	}
	if p, _ := written(t, render.Options{Events: []string{"faults"}, Measure: cost.ByCount}, rows...); !strings.Contains(p.String(), "\nsamples/count[dflt] faults/count\n") {
		t.Errorf("with --event and --weight, got\n%s", p)
	}
	data, _, err := streamtest.WriteRows(Write, rows, roomy)
	streamtest.Must(t, err)
	unpacked, err := gzip.NewReader(bytes.NewReader(data))
	streamtest.Must(t, err)
	back, err := streamtest.ReadAs("pprof", Read, ingest.NewInput("in", unpacked), ingest.Options{})
	streamtest.Must(t, err)
	var got []string
	for _, r := range back.Rows {
		got = append(got, fmt.Sprint(r.Event.Name, " ", r.Stack[0].Lines[0].Function.Name, " ", r.Count.Value, " ", r.Weight))
	}
	if want := []string{"cycles a 2 100", "faults a 1 7", "cycles b 1 50"}; !cmp.Equal(got, want) {
		t.Errorf("read back %q, want %q", got, want)
	}
}

func TestSamplesWithNoPeriodsShowAsCounts(t *testing.T) {
	row := counted("Timer", 2, 2, named("a"))
	row.Event.Unit = wire.UnitSamples
	if p, _ := written(t, roomy, row); !strings.Contains(p.String(), "\nsamples/count[dflt] Timer/samples\n") {
		t.Errorf("got\n%s", p)
	}
}

func TestABaseIsSubtractedAsPprofDoes(t *testing.T) {
	base := counted("cycles", 2, -20, named("a"))
	base.Labels = []wire.Label{{Key: "pprof::base", Text: "true"}}
	p, _ := written(t, roomy, counted("cycles", 3, 30, named("a")), base)
	if len(p.Sample) != 2 || p.Sample[0].DiffBaseSample() || !p.Sample[1].DiffBaseSample() || !cmp.Equal(p.Sample[1].Value, []int64{-2, -20}) {
		t.Errorf("got\n%s", p)
	}
}

func TestLabelsThatPprofWouldDropSurvive(t *testing.T) {
	row := counted("cycles", 1, 1, named("idle"))
	row.Thread, row.Labels = wire.Thread{PID: wire.Some[wire.PID](0), TID: wire.Some[wire.PID](-1)}, []wire.Label{{Key: "empty"}}
	p, _ := written(t, roomy, row)
	if s := p.Sample[0]; fmt.Sprintf("%v %q", s.NumLabel, s.Label) != `map[pid:[0] tid:[-1]] map["empty":[""]]` {
		t.Errorf("got\n%s", p)
	}
}

func TestLocations(t *testing.T) {
	library := wire.Object{Path: "/lib/libc.so.6", BuildID: "aa"}
	program := wire.Object{Path: "/opt/demo/app", BuildID: "bb"}
	p, _ := written(t, roomy, counted("cycles", 1, 1, []streamtest.Frame{
		{Object: library, Start: 0x7000, Limit: 0x8000, MapOffset: 0x1000, Address: wire.Some[uint64](0x7010)},
		{Object: library, Start: 0x7000, Limit: 0x8000, MapOffset: 0x1000, Address: wire.Some[uint64](0x7020), Return: true},
		{Object: program, Offset: wire.Some[uint64](0x1235), Return: true}, // as after merging across processes
		{},
	}))
	want := "cycles/count map[] map[] map[] | 0x7010 7000-8000+1000 /lib/libc.so.6 aa | 0x701f 7000-8000+1000 /lib/libc.so.6 aa | 0x1234 0-1236+0 /opt/demo/app bb | 0x0"
	if content(p)[want] != 1 || p.Mapping[0].File != "/opt/demo/app" || p.Mapping[0].HasFunctions {
		t.Errorf("got\n%s", p)
	}
}

func TestWeightsThatPprofCannotHold(t *testing.T) {
	half, _ := wire.ParseWeight("1.5")
	row := streamtest.Row{Event: wire.Event{Name: "samples", Unit: wire.UnitSamples}, Stack: named("a"), Weight: half}
	if p, said := written(t, roomy, row, row); p.Sample[0].Value[0] != 3 || said != "" {
		t.Errorf("two halves give %v; said %q", p.Sample[0].Value, said)
	}
	if _, said := written(t, roomy, row); !strings.Contains(said, "1 stack were rounded") {
		t.Errorf("said %q", said)
	}
	row.Weight = wire.WeightOf(1 << 63)
	if _, _, err := streamtest.WriteRows(Write, []streamtest.Row{row}, roomy); err == nil || !strings.Contains(err.Error(), "63 bits") {
		t.Error(err)
	}
}

func TestGoIsWarnedOfUselessProfiles(t *testing.T) {
	good := named("main.hot", "main.main")
	good[1].Lines[0].Function.StartLine = 5
	for want, row := range map[string]streamtest.Row{
		"":            counted("cycles", 1, 1, good),
		"prof-sym":    counted("cycles", 1, 1, named("main.hot", "main.main")),
		"no callers":  counted("cycles", 1, 1, good[1:]),
		"CPU profile": {Event: wire.Event{Name: "inuse_space", Unit: "bytes"}, Stack: good, Weight: wire.WeightOf(1)},
	} {
		if _, said, err := streamtest.WriteRows(WriteForGo, []streamtest.Row{row}, roomy); err != nil || !strings.Contains(said, want) || want == "" && said != "" {
			t.Errorf("said %q (%v), want %q", said, err, want)
		}
	}
}

func TestGoIsNotToldOfACallerInDoubt(t *testing.T) {
	stream, err := streamtest.Build(func(w *wire.Writer) error {
		var frames []wire.FrameID
		for _, name := range []string{"inner", "frameless", "main"} {
			lines := []wire.Line{{Function: w.AddFunction(wire.Function{Name: name})}}
			frames = append(frames, w.AddFrame(wire.Frame{Lines: lines, CallerInDoubt: name == "frameless"}))
		}
		return w.Write(&wire.Sample{Stack: w.AddStack(frames), Weight: wire.WeightOf(1)})
	})
	streamtest.Must(t, err)
	for depth, write := range map[int]func(*render.Job) error{2: WriteForGo, 3: Write} {
		p, err := profile.ParseData([]byte(streamtest.Render(t, write, roomy, stream)))
		streamtest.Must(t, err)
		streamtest.Equal(t, len(p.Sample[0].Location), depth)
	}
}
