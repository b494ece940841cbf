package report_test

import (
	"bufio"
	"encoding/csv"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/format/report"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/internal/profile/texttable"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/wire"
)

func example(t *testing.T, hottest string) []byte {
	in := func(path string, mode wire.Mode, names ...string) streamtest.Frame {
		f := streamtest.Named(names...)
		f.Object.Path, f.Mode = path, mode
		for i := range f.Lines {
			f.Lines[i].Function.File, f.Lines[i].Line = "src/a.c", uint32(len(names[i]))
		}
		return f
	}
	row := func(pid wire.PID, count uint64, stack ...streamtest.Frame) streamtest.Row {
		return streamtest.Row{
			Event: wire.Event{Name: "cpu-clock", Unit: wire.UnitNanoseconds}, Thread: wire.Thread{PID: wire.Some(pid)},
			Stack: stack, Count: wire.Some(count), Weight: wire.WeightOf(count * 1e6),
		}
	}
	main, walk := in("/opt/app", wire.ModeUser, "main"), in("/opt/app", wire.ModeUser, hottest, "descend")
	return streamtest.Stream{Accounts: []wire.Account{{Lost: 2}}, Rows: []streamtest.Row{
		row(7, 5, walk, walk, main), row(7, 3, in(wire.KernelPath, wire.ModeKernel, "read"), walk, main), row(12, 2, in("/lib/libc.so.6", wire.ModeUser)),
	}}.Bytes(t)
}

func TestRecursionCountsOnce(t *testing.T) {
	streamtest.Equal(t, streamtest.Render(t, report.Options{}.Write, render.Options{Memory: spill.MiB}, example(t, "weigh")), `cpu-clock: 10 samples, 10.00 ms

  Self   Total  Samples  Object             Function
50.00%  80.00%        5  app                [.] weigh
30.00%  30.00%        3  [kernel.kallsyms]  [k] read
20.00%  20.00%        2  libc.so.6          [.] [libc.so.6]
 0.00%  80.00%        0  app                [.] descend
 0.00%  80.00%        0  app                [.] main

Incomplete: 2 samples lost by the kernel
`)
}

func TestKeysOrderAndTop(t *testing.T) {
	const head = "event,unit,self,total,self_percent,total_percent,samples,"
	for want, o := range map[string]report.Options{
		"pid\n8,8,80.00,80.00,8,7\n2,2,20.00,20.00,2,12\n":                                        {By: []rowkey.Field{rowkey.PID}},
		"pid,dso\n5,8,50.00,80.00,5,7,app\n":                                                      {By: []rowkey.Field{rowkey.DSO, rowkey.PID}},
		"line\n5,8,50.00,80.00,5,src/a.c:5\n3,8,30.00,80.00,3,src/a.c:4\n":                        {By: []rowkey.Field{rowkey.Line}},
		"label:host\n10,10,100.00,100.00,10,[unknown]\n":                                          {By: []rowkey.Field{rowkey.Label("host")}},
		"dso,level,function\n5,8,50.00,80.00,5,app,[.],weigh\n0,8,0.00,80.00,0,app,[.],descend\n": {SortTotal: true},
	} {
		shared := render.Options{Measure: cost.ByCount, Top: strings.Count(want, "\n") - 1}
		got := streamtest.Render(t, o.WriteCSV, shared, example(t, "weigh"))
		streamtest.Equal(t, strings.ReplaceAll(got, "cpu-clock,samples,", ""), head+want)
	}
}

func TestTheBudgetChangesNothing(t *testing.T) {
	for seed, by := range [][]rowkey.Field{nil, {rowkey.Comm, rowkey.Line, rowkey.CPU}, {rowkey.TID, rowkey.Label("host")}} {
		streams := [][]byte{streamtest.Random(uint64(seed), 500).Bytes(t), streamtest.Random(9, 500).Bytes(t)}
		streamtest.Equal(t, streamtest.Render(t, report.Options{By: by}.Write, render.Options{Memory: 40 * spill.KiB}, streams...),
			streamtest.Render(t, report.Options{By: by}.Write, render.Options{Memory: spill.GiB}, streams...))
	}
}

func TestNamesStayText(t *testing.T) {
	stream := example(t, "=HYPERLINK(\"x\",1)\n\x1b[2J")
	const escaped = `=HYPERLINK("x",1)\n\x1b[2J`
	if got := streamtest.Render(t, report.Options{}.Write, render.Options{}, stream); !strings.Contains(got, escaped+"\n") {
		t.Errorf("the report is:\n%s", got)
	}
	records, err := csv.NewReader(strings.NewReader(streamtest.Render(t, report.Options{}.WriteCSV, render.Options{}, stream))).ReadAll()
	if err != nil || records[1][9] != "'"+escaped {
		t.Errorf("got %q, %v", records, err)
	}
}

func TestFitsTheTerminal(t *testing.T) {
	for _, terminal := range []texttable.Terminal{{Width: 60}, {Width: 100}, {Width: 100, Color: true}} {
		var b strings.Builder
		j := render.Job{In: streamtest.NewReader(example(t, strings.Repeat("関数", 90))), Out: bufio.NewWriter(&b), Log: diag.Discard(), Terminal: &terminal}
		if err := (report.Options{}).Write(&j); err != nil || j.Out.Flush() != nil {
			t.Fatal(err)
		}
		if strings.Contains(b.String(), "\x1b[31m50.00%") != terminal.Color || !strings.Contains(b.String(), "…\n") {
			t.Errorf("%+v shows:\n%s", terminal, &b)
		}
		for line := range strings.SplitSeq(b.String(), "\n") {
			if !terminal.Color && texttable.Width(line) > terminal.Width {
				t.Errorf("wider than %d: %s", terminal.Width, line)
			}
		}
	}
}

func TestSharesOfADifference(t *testing.T) {
	row := func(name string, weight int64) streamtest.Row {
		return streamtest.Row{Stack: []streamtest.Frame{streamtest.Named(name)}, Weight: wire.WeightOfInt(weight)}
	}
	got := streamtest.Render(t, report.Options{}.WriteCSV, render.Options{}, streamtest.Stream{Rows: []streamtest.Row{row("grew", 10), row("shrank", -30)}}.Bytes(t))
	if !strings.Contains(got, ",10,10,25.00,25.00,") || !strings.Contains(got, ",-30,-30,-75.00,-75.00,") {
		t.Errorf("got:\n%s", got)
	}
}

func TestWeightsAreNotCalledSamples(t *testing.T) {
	heap := streamtest.Stream{Rows: []streamtest.Row{{Event: wire.Event{Name: "inuse_space", Unit: "bytes"}, Weight: wire.WeightOf(4096)}}}
	if got := streamtest.Render(t, report.Options{}.WriteCSV, render.Options{Measure: cost.ByCount}, heap.Bytes(t)); !strings.Contains(got, "inuse_space,bytes,4096") {
		t.Errorf("got:\n%s", got)
	}
}
