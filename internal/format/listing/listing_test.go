package listing_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/profpipe/profpipe/internal/format/codec"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/format/source"
	"github.com/profpipe/profpipe/internal/profile/texttable"
	"github.com/profpipe/profpipe/internal/testkit/rendertest"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/wire"
)

// run writes a stream in a format, with flags given as names and values.
func run(t *testing.T, format *codec.Format, stream []byte, job render.Job, flags ...string) rendertest.Result {
	t.Helper()
	for i := 0; i < len(flags); i += 2 {
		for _, flag := range format.WriteFlags {
			if flag.Name() != flags[i] {
				continue
			}
			if err := flag.Set(flags[i+1]); err != nil {
				t.Fatal(err)
			}
		}
	}
	return rendertest.Run(stream, job, format.Write)
}

// walkStream has walk, which starts at line 2 of a.c. It runs on line 4, calls itself from line 20, and inlines step there.
func walkStream(t *testing.T) []byte {
	at := func(name string, line uint32) streamtest.Line {
		return streamtest.Line{Function: wire.Function{Name: name, File: "/opt/demo/a.c", StartLine: 2}, Line: line}
	}
	frame := func(lines ...streamtest.Line) streamtest.Frame { return streamtest.Frame{Lines: lines} }
	row := func(weight uint64, stack ...streamtest.Frame) streamtest.Row {
		return streamtest.Row{Event: rendertest.CPUClock(), Count: wire.Some[uint64](1), Weight: wire.WeightOf(weight), Stack: stack}
	}
	return streamtest.Stream{Rows: []streamtest.Row{
		row(10, frame(at("walk", 4)), frame(at("walk", 20)), frame(at("walk", 20))),
		row(60, frame(at("step", 21), at("walk", 20))),
		row(30, streamtest.Named("bare")),
	}}.Bytes(t)
}

func TestSourceListsLinesAroundTheCosts(t *testing.T) {
	dir := t.TempDir()
	var text strings.Builder
	for line := range 21 {
		fmt.Fprintf(&text, "\tline %d\x1b\n", line+1)
	}
	if err := os.WriteFile(dir+"/a.c", []byte(text.String()), 0o666); err != nil {
		t.Fatal(err)
	}
	got := run(t, source.Format(), walkStream(t), render.Job{}, "function", "wal", "source-dir", dir)
	want := "walk in " + dir + `/a.c
self 10 ns (10.00%), total 70 ns (70.00%) of cpu-clock

 Self  Total   Share  Line  Source
                         2      line 2\x1b
                         3      line 3\x1b
10 ns  10 ns  10.00%     4      line 4\x1b
                         5      line 5\x1b
                         6      line 6\x1b
                         7      line 7\x1b
                       ...  9 lines with no samples
                        17      line 17\x1b
                        18      line 18\x1b
                        19      line 19\x1b
       70 ns  70.00%    20      line 20\x1b
                        21      line 21\x1b
`
	if diff := cmp.Diff(rendertest.Result{Out: want}, got); diff != "" {
		t.Error(diff)
	}
}

func TestSourceOfJavaIsFoundByItsClass(t *testing.T) {
	dir := t.TempDir()
	streamtest.Must(t, os.WriteFile(dir+"/Cart.java", []byte("class Cart {\n  total++;\n}\n"), 0o666))
	line := streamtest.Line{Function: wire.Function{Name: "shop.Cart$Item.add"}, Line: 2}
	stream := streamtest.Stream{Rows: []streamtest.Row{
		{Event: rendertest.CPUClock(), Weight: wire.WeightOf(5), Stack: []streamtest.Frame{{Lines: []streamtest.Line{line}}}},
	}}.Bytes(t)
	if got := run(t, source.Format(), stream, render.Job{}); !strings.HasSuffix(got.Out, "100.00%     2\n") {
		t.Errorf("without the file: %+v", got)
	}
	if got := run(t, source.Format(), stream, render.Job{}, "source-dir", dir); !strings.Contains(got.Out, "100.00%     2    total++;") {
		t.Errorf("with the file: %+v", got)
	}
}

func TestSourceWithoutItsFile(t *testing.T) {
	stream := walkStream(t)
	got := run(t, source.Format(), stream, render.Job{})
	if !strings.HasPrefix(got.Out, "step in") || !strings.Contains(got.Out, "No source text: not found") ||
		!strings.HasSuffix(got.Out, "70 ns  70.00%    20\n") || !strings.Contains(got.Log, "no source lines for bare") {
		t.Errorf("%+v", got)
	}
	for pattern, want := range map[string]string{"bare": "put prof-sym before", "none": "no sampled function matches"} {
		if got := run(t, source.Format(), stream, render.Job{}, "function", pattern); !strings.Contains(fmt.Sprint(got.Err), want) {
			t.Errorf("%s: %+v", pattern, got)
		}
	}
	for _, color := range []bool{true, false} {
		got := run(t, source.Format(), stream, render.Job{Terminal: &texttable.Terminal{Width: 80, Color: color}})
		if strings.Contains(got.Out, "\x1b[31m70 ns") != color || strings.Contains(got.Out, "\x1b[33m10 ns") != color {
			t.Errorf("with colour %v: %q", color, got.Out)
		}
	}
}
