package v8_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/testkit/formattest"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/wire"
)

func TestCorpus(t *testing.T) {
	formattest.RuntimeCorpus{Kind: "cpuprofile", Format: "cpuprofile"}.Check(t)
	formattest.RuntimeCorpus{Kind: "heapprofile", Format: "heapprofile"}.Check(t)
	formattest.RuntimeCorpus{Kind: "chrometrace", Format: "chrome-trace"}.Check(t)
}

const (
	nodes = `"nodes":[{"id":7,"callFrame":{"functionName":"(root)"},"children":[3,20,9]},
{"id":3,"hitCount":5,"callFrame":{"functionName":"","url":"file:///opt/my%20app.js","lineNumber":4,"columnNumber":0}},
{"id":5,"parent":3,"callFrame":{"functionName":"work","url":"","lineNumber":-1}},
{"id":20,"callFrame":{"functionName":"(idle)"}},{"id":9,"callFrame":{"functionName":"(garbage collector)"}}]`
	// The third sample was taken before the second.
	samples    = `"samples":[3,5,20,9],"timeDeltas":[900,30,-10,40.5]`
	cpuProfile = `{` + nodes + `,"startTime":100,"endTime":2100,` + samples + `}`

	heapProfile = `{"head":{"callFrame":{"functionName":"(root)"},"selfSize":0,"children":[
{"children":[{"selfSize":64,"callFrame":{"functionName":"b"}}],"selfSize":8,"callFrame":{"functionName":"a"}}]},
"samples":[{"size":999,"nodeId":2}]}`

	traceEvents = `[{"name":"Layout","ph":"X","args":{"data":{"lines":["a"],"nodes":7,"startTime":"now"}}},
{"args":{"data":{"cpuProfile":{"samples":[20,9]},"timeDeltas":[-10,40.5]}},"id":1,"name":"ProfileChunk","pid":4,"tid":99,"ts":3},
{"name":"Profile","ph":"P","id":1,"pid":4,"tid":5,"ts":1,"args":{"data":{"startTime":100}}},
{"name":"Profile","id":1,"pid":8,"tid":8,"ts":1,"args":{"data":{"startTime":100}}},
{"name":"ProfileChunk","id":1,"pid":4,"tid":99,"ts":2,"args":{"data":{"cpuProfile":{` + nodes + `,"samples":[3,5]},
"timeDeltas":[900,30],"lines":[6,0]}}},
{"name":"thread_name","pid":4,"tid":5,"args":{"name":"main"}}`
)

func outline(thread string) []string {
	return []string{
		"cpu [" + thread + "] (anonymous) 1/20000",
		"cpu [" + thread + "] (idle) 1/10000",
		"cpu [" + thread + "] (anonymous);work 1/30500",
		"cpu [" + thread + "] (garbage collector) 1/20166",
	}
}

func TestASampleLastsUntilTheNextInTime(t *testing.T) {
	for _, file := range []string{
		"```json\n// saved\n" + cpuProfile + "\n```\n",
		cpuProfile, `{"profile":` + cpuProfile + `}`, `{` + samples + `,"startTime":1e2,` + nodes + `}`,
	} {
		p := formattest.Read(t, file)
		streamtest.Equal(t, p.Outline(t), outline(""))
		first := p.Parse(t).Rows[0]
		streamtest.Equal(t, first.Time.Value, 1_000_000)
		function := wire.Function{Name: "(anonymous)", File: "/opt/my app.js", StartLine: 5}
		streamtest.Equal(t, first.Stack[0].Lines, []streamtest.Line{{Function: function, Line: 5, Column: 1}})
	}
}

func TestSamplesAreDealtOutAmongTheLinesThatWereHit(t *testing.T) {
	p := formattest.Read(t, `{"nodes":[{"id":1,"callFrame":{"functionName":"work","url":"a.js","lineNumber":0},
"positionTicks":[{"line":8,"ticks":3},{"line":5,"ticks":1}]}],"samples":[1,1,1,1,1,1,1,1]}`)
	hits := map[uint32]int{}
	for _, row := range p.Parse(t).Rows {
		hits[row.Stack[0].Lines[0].Line]++
	}
	streamtest.Equal(t, hits, map[uint32]int{8: 6, 5: 2})
}

func TestPseudoFramesAreMarked(t *testing.T) {
	r := streamtest.NewReader(formattest.Read(t, cpuProfile).Stream)
	var kinds []wire.FrameKind
	streamtest.Must(t, r.Each(func(s *wire.Sample) error {
		kinds = append(kinds, r.Tables().Frame(r.Tables().Stack(s.Stack)[0]).Kind)
		return nil
	}))
	streamtest.Equal(t, kinds, []wire.FrameKind{wire.FrameJIT, wire.FrameIdle, wire.FrameNative, wire.FrameRuntime})
}

func TestNegativeDeltasDoNotDrift(t *testing.T) {
	const pairs = 10000 // more than are sorted at once
	file := `{` + nodes + `,"samples":[3` + strings.Repeat(",3,5", pairs) + `],"timeDeltas":[0` + strings.Repeat(",2,-1", pairs) + `]}`
	var total float64
	for _, r := range formattest.Read(t, file).Parse(t).Rows[:2*pairs] {
		total += r.Weight.Float64()
	}
	streamtest.Equal(t, total, (pairs+1)*1000)
}

func TestHitCountsServeOnlyWithoutSamples(t *testing.T) {
	p := formattest.Read(t, `{`+nodes+`,"startTime":0,"endTime":10}`)
	streamtest.Equal(t, p.Outline(t), []string{"cpu [] (anonymous) 5/10000"})
}

func TestHeapProfilesSumTheirNodes(t *testing.T) {
	streamtest.Equal(t, formattest.Read(t, heapProfile).Outline(t), []string{"heap [] a -/8", "heap [] a;b -/64"})
}

func TestTraceChunksJoinTheirProfile(t *testing.T) {
	for _, file := range []string{
		traceEvents + "]", traceEvents, traceEvents + ",\n", traceEvents + ",\n]", `{"traceEvents":` + traceEvents + `]}`,
	} {
		p := formattest.Read(t, file)
		streamtest.Equal(t, p.Outline(t), outline("main"))
		streamtest.Equal(t, p.Messages, "")
		first := p.Parse(t).Rows[0]
		streamtest.Equal(t, first.Thread.TID.Value, 5)
		streamtest.Equal(t, first.Stack[0].Lines[0].Line, 6)
	}
}

func TestJoinedFilesAreRecordingsOfTheirOwn(t *testing.T) {
	got := formattest.Read(t, cpuProfile+"\n"+cpuProfile).Parse(t)
	streamtest.Equal(t, got.Accounts[1:], []wire.Account{{Elapsed: 2e6}, {Elapsed: 2e6}})
}

func TestACutFileGivesWhatIsWhole(t *testing.T) {
	for file, want := range map[string][]string{
		strings.TrimSuffix(cpuProfile, "0.5]}"): append(outline("")[:2],
			"cpu [] (anonymous);work 1/535000", "cpu [] (garbage collector) 1/535000"),
		cpuProfile[:strings.LastIndex(cpuProfile, "0,9]")]: {"cpu [] (anonymous) 1/1", "cpu [] (anonymous);work 1/1"},
		traceEvents + `,{"name":"Prof`:                     outline("main"),
		strings.TrimSuffix(heapProfile, "]}"):              {"heap [] a -/8", "heap [] a;b -/64"},
	} {
		p := formattest.Read(t, file)
		streamtest.Equal(t, p.Outline(t), want)
		if !strings.Contains(p.Messages, "ends early") {
			t.Errorf("%s gave no warning but %q", file, p.Messages)
		}
	}
}

func TestRefusals(t *testing.T) {
	var many strings.Builder
	for i := range 10000 {
		fmt.Fprintf(&many, `{"id":%d,"callFrame":{"functionName":"f%[1]d"}},`, i)
	}
	for _, c := range []struct{ format, file, want string }{
		{"", `[{"ph":"X","name":"Source","ts":1,"dur":2}]`, "the trace has no CPU profile"},
		{"", `{"nodes":[{"id":1,"parent":1,"callFrame":{}}],"samples":[1]}`, "node 1 is its own caller"},
		{"", `{"nodes":[` + many.String() + `{}]}`, "raise --memory"},
		{"", `{"traceEvents":["` + strings.Repeat("x", 4<<20) + `"]}`, "raise --memory"},
		{"cpuprofile", heapProfile, "there is no CPU profile"},
		{"heapprofile", cpuProfile, "there is no heap profile"},
		{"cpuprofile", "main 3\n", "no JSON"},
	} {
		_, err := formattest.TryRead(strings.NewReader(c.file), c.format, spill.MiB)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func FuzzCPUProfile(f *testing.F) {
	old := `{"head":{"functionName":"a","hitCount":1,"id":1,"children":[{"id":2}]},"samples":[1,2],"timestamps":[4,5]}`
	formattest.Fuzz(f, "cpuprofile", cpuProfile, old)
}

func FuzzHeapProfile(f *testing.F) { formattest.Fuzz(f, "heapprofile", heapProfile) }

func FuzzTrace(f *testing.F) {
	formattest.Fuzz(f, "chrome-trace", traceEvents, `[{"name":"CpuProfile","args":{"data":{"cpuProfile":`+cpuProfile+`}}}]`)
}
