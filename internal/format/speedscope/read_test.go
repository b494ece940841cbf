package speedscope_test

import (
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/testkit/formattest"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/wire"
)

func TestReadCorpus(t *testing.T) {
	formattest.RuntimeCorpus{Kind: "speedscope", Format: "speedscope", Marker: "[self]"}.Check(t)
}

const (
	fromPySpy = `{"profiles":[{"type":"sampled","name":"Process 5 Thread 6 \"MainThread\"","unit":"seconds",
"samples":[[0,1,2],[0,1,3],[]],"weights":[0.01,1e-2,0.0033333333333333335]}],
"shared":{"frames":[{"name":"process 4:\"python a.py\"","file":"","line":0},{"name":"<module>","file":"a.py","line":9,"col":null},
{"name":"work","file":"a.py","line":2},{"name":"work","file":"a.py","line":3}]},"activeProfileIndex":null}`

	// Main is closed before its callee.
	fromDotnet = `{"shared":{"frames":[{"name":"Process64 app (41) Args: -v"},{"name":"(Non-Activities)"},{"name":"Threads"},
{"name":"Thread (42)"},{"name":"app!Main()"},{"name":"CPU_TIME"},{"name":"UNMANAGED_CODE_TIME"}]},
"profiles":[{"type":"evented","name":"Thread (42)","unit":"milliseconds","startValue":"1.5","endValue":"9","events":[
{"type":"O","frame":0,"at":1.5},{"type":"O","frame":1,"at":1.5},{"type":"O","frame":2,"at":1.5},{"type":"O","frame":3,"at":1.5},
{"type":"O","frame":4,"at":1.5},{"type":"O","frame":5,"at":1.5},{"type":"C","frame":5,"at":2},
{"type":"O","frame":6,"at":2},{"type":"C","frame":4,"at":9},{"type":"C","frame":6,"at":9}]}]}`

	fromRbspy = `{"exporter":"rbspy@0.45.0","shared":{"frames":[{"name":"a","file":"a.rb"}]},"profiles":[
{"type":"sampled","name":"rbspy profile - pid 1","unit":"seconds","samples":[[0],[0]],"weights":[0.009,0.001,0.01]},
{"type":"sampled","name":"rbspy profile - pid 2","unit":"seconds","samples":[[0]],"weights":[0.009,0.001,0.01]}]}`
)

func TestReadPySpy(t *testing.T) {
	p := formattest.Read(t, fromPySpy)
	streamtest.Equal(t, p.Outline(t), []string{
		"time [MainThread] <module>;work 1/10000000", "time [MainThread] <module>;work 1/10000000",
		"time [MainThread]  1/3333333",
	})
	rows := p.Parse(t).Rows
	streamtest.Equal(t, []wire.PID{rows[0].Thread.PID.Value, rows[0].Thread.TID.Value}, []wire.PID{5, 6})
	work := wire.Function{Name: "work", File: "a.py"}
	streamtest.Equal(t, rows[1].Stack[0].Lines, []streamtest.Line{{Function: work, Line: 3}})
}

func TestReadDotnetTrace(t *testing.T) {
	p := formattest.Read(t, fromDotnet)
	streamtest.Equal(t, p.Outline(t), []string{"time [] app!Main() -/500000", "time [] app!Main() -/7000000"})
	last := p.Parse(t).Rows[1]
	streamtest.Equal(t, last.Labels, []wire.Label{{Key: "state", Text: "unmanaged_code"}})
	streamtest.Equal(t, []wire.PID{last.Thread.PID.Value, last.Thread.TID.Value}, []wire.PID{41, 42})
	streamtest.Equal(t, last.Time.Value, 2e6)
}

func TestReadRbspyOfSeveralProcesses(t *testing.T) {
	const sample = "time [] a 1/10000000"
	streamtest.Equal(t, formattest.Read(t, fromRbspy).Outline(t), []string{sample, sample, sample})
}

func TestReadOurOwnOutput(t *testing.T) {
	const script = "web 1 3/4 1.000000: 1000000 cpu-clock:\n\tffffffff81000000 vfs_read ([kernel.kallsyms])\n" +
		"\t1000 [unknown] (/opt/demo/web)\n\t2000 main (/opt/demo/web)\n\n"
	for _, text := range []string{script, "main;a 2.5\nmain;b 7\n"} {
		original := formattest.Read(t, text)
		again := formattest.Read(t, original.Write(t, "speedscope"))
		streamtest.Equal(t, again.Write(t, "folded"), original.Write(t, "folded"))
		got, want := again.Parse(t).Rows[0], original.Parse(t).Rows[0]
		streamtest.Equal(t, got.Thread, want.Thread)
		streamtest.Equal(t, got.Count, want.Count)
	}
}

func TestReadACutFile(t *testing.T) {
	for file, rows := range map[string]int{
		fromPySpy[:strings.Index(fromPySpy, `"line":3`)]: 2, // the second sample's leaf is lost
		fromDotnet[:strings.Index(fromDotnet, `"at":9`)]: 1,
	} {
		got := formattest.Read(t, file).Parse(t)
		if len(got.Rows) != rows || !strings.Contains(got.Messages, "ends early") {
			t.Errorf("%d rows, want %d; %s", len(got.Rows), rows, got.Messages)
		}
	}
}

func TestReadRefusals(t *testing.T) {
	for _, c := range [][3]string{
		{`"sampled"`, `"traced"`, `its type is "traced"`},
		{`"seconds"`, `"joules"`, `the unit "joules"`},
		{`0.01,`, ``, "3 samples and 2 weights"},
		{`0.01,`, `1e30,`, wire.ErrOverflow.Error()},
	} {
		_, err := formattest.TryRead(strings.NewReader(strings.Replace(fromPySpy, c[0], c[1], 1)), "", spill.MiB)
		if err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("got %v, want %s", err, c[2])
		}
	}
}

func FuzzRead(f *testing.F) { formattest.Fuzz(f, "speedscope", fromPySpy, fromDotnet, fromRbspy) }
