package jfr_test

import (
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/testkit/formattest"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
	"github.com/profpipe/profpipe/wire"
)

func TestCorpus(t *testing.T) {
	families := map[string]string{
		"jdk.ExecutionSample": "cpu", "profiler.WallClockSample": "cpu", "wall": "cpu",
		"jdk.ObjectAllocationSample": "alloc", "alloc-tlab": "alloc",
		"jdk.ObjectAllocationInNewTLAB": "alloc", "jdk.ObjectAllocationOutsideTLAB": "alloc",
		"jdk.NativeMethodSample": "native", "jdk.JavaMonitorEnter": "lock", "jdk.ThreadPark": "park",
		"profiler.LiveObject": "live", "profiler.Malloc": "malloc",
	}
	formattest.RuntimeCorpus{Kind: "jfr", Format: "jfr", Family: func(event string) string {
		if family, ok := families[event]; ok {
			return family
		}
		return event
	}}.Check(t)
}

func TestCorpusEventsStayApart(t *testing.T) {
	for name, want := range map[string]map[string]uint64{
		"asprof-cpu-and-wall.jfr.gz":  {"cpu": 110, "wall": 199551, "alloc": 17},
		"asprof-old-wall-live.jfr.gz": {"wall": 14723, "alloc": 4, "live": 4},
		"jdk21.jfr":                   {"cpu": 11, "native": 2903, "alloc": 255, "alloc-tlab": 335, "lock": 1, "park": 62},
	} {
		r := streamtest.NewReader(formattest.Read(t, formattest.File(t, testenv.Corpus(t)+"/jfr/"+name)).Stream)
		got := map[string]uint64{}
		streamtest.Must(t, r.Each(func(s *wire.Sample) error {
			got[r.Tables().Event(s.Event).Name] += s.Count.Value
			return nil
		}))
		streamtest.Equal(t, got, want)
	}
}

const cart = "[worker] com.shop.Cart.main;com.shop.Cart.suμ"

func example() string {
	lock := event(typeID("jdk.JavaMonitorEnter"), numbers(40, 3000, 1, cutStack, 3))
	return jdkChunk(process(7, 1), setting(0, "period", "20 ms"),
		sample(20, javaStack, stateRunning), sample(30, nativeStack, stateRunning), lock, constants())
}

func TestSamplesHaveThreadsTimesLinesAndKinds(t *testing.T) {
	p := formattest.Read(t, example())
	streamtest.Equal(t, p.Outline(t), []string{
		"cpu " + cart + " 1/20000000",
		"cpu [worker] com.shop.Cart.main;réad 1/20000000",
		"lock [worker] com.shop.Cart.suμ 1/1500",
	})
	got := p.Parse(t)
	java, native, lock := got.Rows[0], got.Rows[1], got.Rows[2]
	streamtest.Equal(t, java.Time.Value, 1e9+10)
	streamtest.Equal(t, []wire.PID{java.Thread.PID.Value, java.Thread.TID.Value}, []wire.PID{7, 77})
	streamtest.Equal(t, []uint32{java.Stack[0].Lines[0].Line, native.Stack[1].Lines[0].Line}, []uint32{12, 0})
	streamtest.Equal(t, []string{native.Stack[0].Object.Path, native.Stack[1].Object.Path}, []string{"libc.so.6", ""})
	streamtest.Equal(t, lock.Labels, []wire.Label{{Key: "class", Text: "int[][]"}})
	streamtest.Equal(t, []bool{java.Event.RunningTime, lock.Event.WaitingTime}, []bool{true, true})
	streamtest.Equal(t, got.Account, wire.Account{Elapsed: 5e9, CutStacks: 1})
	streamtest.Equal(t, got.Sources[0].Events.All()[0], wire.DeclaredEvent{Name: "cpu", Unit: "nanoseconds", Default: true})

	r := streamtest.NewReader(p.Stream)
	var kinds []wire.FrameKind
	var cut []bool
	streamtest.Must(t, r.Each(func(s *wire.Sample) error {
		kinds = append(kinds, r.Tables().Frame(r.Tables().Stack(s.Stack)[0]).Kind)
		cut = append(cut, s.Cut)
		return nil
	}))
	streamtest.Equal(t, kinds, []wire.FrameKind{wire.FrameInlined, wire.FrameNative, wire.FrameInterpreted})
	streamtest.Equal(t, cut, []bool{false, false, true})
}

func TestSettingsSayWhatASampleIs(t *testing.T) {
	samples := sample(10, javaStack, stateDefault) + sample(30, javaStack, stateAsleep) + constants()
	option := func(name, value string) encoded { return setting(0, name, value) }
	for _, c := range []struct{ file, first, second string }{
		{jdkChunk(samples), "cpu 1", "cpu 1"},
		{jdkChunk(setting(20, "period", "1 s"), option("period", "10 ms"), samples), "cpu 10000000", "cpu 1000000000"},
		{asyncProfilerChunk(option("event", "itimer"), option("interval", "0"), samples), "cpu 10000000", "cpu 10000000"},
		{asyncProfilerChunk(option("event", "wall"), option("interval", "0"), samples), "wall 50000000", "wall 50000000"},
		{asyncProfilerChunk(option("event", "cpu"), option("wall", "5"), samples), "cpu 10000000", "wall 5"},
		{asyncProfilerChunk(option("event", "faults"), option("interval", "9")) + asyncProfilerChunk(samples), "faults 9", "faults 9"},
	} {
		row := func(short string) string { return strings.Replace(short, " ", " "+cart+" 1/", 1) }
		streamtest.Equal(t, formattest.Read(t, c.file).Outline(t), []string{row(c.first), row(c.second)})
	}
}

func TestJoinedFilesGiveARecordingForEachJVM(t *testing.T) {
	run := func(start int) string { return jdkChunk(process(1, start), sample(1, javaStack, 0), constants()) }
	got := formattest.Read(t, run(5)+run(5)+run(6)).Parse(t)
	streamtest.Equal(t, got.Accounts[1:], []wire.Account{{Elapsed: 10e9}, {Elapsed: 5e9}})
}

func TestACutFileGivesWhatIsWhole(t *testing.T) {
	first := example()
	second := jdkChunk(constants(), sample(1, javaStack, 0), sample(2, 5, 0), pool("jdk.types.StackTrace", 5, numbers(0, 0)))
	rows := 3
	for length := 1; length < len(second); length++ {
		got := formattest.Read(t, first+second[:length]).Parse(t)
		if !got.Account.CutShort || len(got.Rows) < rows || !strings.Contains(got.Messages, "kept the samples that are whole") {
			t.Fatalf("cut at %d: %d rows, and %s", length, len(got.Rows), got.Messages)
		}
		rows = len(got.Rows)
	}
	streamtest.Equal(t, rows, 4) // and not the sample whose stack is lost

	unfinished := formattest.Read(t, first[:8]+strings.Repeat("\x00", 24)+first[32:]).Parse(t)
	if len(unfinished.Rows) != 3 || !strings.Contains(unfinished.Messages, "never finished") {
		t.Errorf("%d rows, and %s", len(unfinished.Rows), unfinished.Messages)
	}
}

func TestRefusals(t *testing.T) {
	body := example()[8:]
	for _, c := range []struct {
		file   string
		memory spill.Bytes
		want   string
	}{
		{"FLR\x00\x00\x00\x00\x09" + body, spill.MiB, "version 0.9 of the Java Flight Recorder format, from Oracle's JDK 7 or 8"},
		{"FLR\x00\x00\x01\x00\x00" + body, spill.MiB, "version 1.0"},
		{"FLR\x00\x00\x02\x00\x02" + body, spill.MiB, "version 2.2"},
		{"main;work 3\n", spill.MiB, "no Java Flight Recorder file"},
		{example(), 100, "raise --memory"},
	} {
		_, err := formattest.TryRead(strings.NewReader(c.file), "jfr", c.memory)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func FuzzRead(f *testing.F) {
	formattest.Fuzz(f, "jfr", example(),
		asyncProfilerChunk(setting(0, "event", "cpu"), setting(0, "wall", "5"), sample(1, cutStack, stateAsleep), constants()))
}
