package flamegraph

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/testkit/browsertest"
	"github.com/profpipe/profpipe/internal/testkit/rendertest"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/wire"
)

// hostileStream has one stack of hostile names. Its leaf is on each line of a file that has more of them.
func hostileStream(t *testing.T) (stream []byte, all string, lines []string) {
	names := rendertest.HostileNames()
	all = strings.Join(names, "")
	lines = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return strings.ContainsAny(name, "\n\x00") })
	file := filepath.Join(t.TempDir(), "<img src=x>.c")
	if err := os.WriteFile(file, []byte(strings.Join(lines, "\n")), 0o666); err != nil {
		t.Fatal(err)
	}
	recording := streamtest.Stream{
		Sources:  []wire.Source{{Command: "</title>" + all, Host: all}},
		Accounts: []wire.Account{1: {Lost: 1234, CutStacks: 5678, CutShort: true}},
	}
	for i := range lines {
		row := streamtest.Row{
			Event: wire.Event{Name: all, Unit: "constructor"}, Thread: wire.Thread{Source: 1, Comm: wire.Some(all)},
			Time: wire.Some(wire.Nanos(i) * 1e9), Count: wire.Some[uint64](1), Weight: wire.WeightOf(1),
		}
		for _, name := range slices.Backward(names) {
			row.Stack = append(row.Stack, streamtest.Named(name))
		}
		row.Stack[0].Lines[0].Function.File, row.Stack[0].Lines[0].Line = file, uint32(i+1)
		recording.Rows = append(recording.Rows, row)
	}
	return recording.Bytes(t), all, lines
}

func testWidths(t *testing.T, tab *browsertest.Tab) {
	stream, all, lines := hostileStream(t)
	names := rendertest.HostileNames()
	withSource := sourceOptions{wanted: true}
	p := open(t, tab, rendertest.Run(stream, render.Job{}, withSource.writePage).Out)
	for i, name := range append([]string{all}, names...) {
		if got := p.hover(0.5, i+1).text("#tooltip .name"); got != safetext.Line(name) {
			t.Errorf("%q is shown as %q", name, got)
		}
	}
	p.search("</script>").want("#matched", "100.00% matched · 11 constructor · 1 function")
	p.click("#lanes [value=names]").click("#lane-names button").click("#view [value=focus]")
	p.atEachWidth(func() {
		p.want("#title", "</title>"+safetext.Line(all))
		p.want("#lane-names", safetext.Line(all))
		p.want("#status .name", names[len(names)-1])
		p.want("#source-pane code", safetext.Line(strings.Join(lines, " ")))
		p.wantNothingCut()
	})
	if title := browsertest.Eval[string](tab, "document.title"); title != "</title>"+safetext.Line(all) {
		t.Errorf("the title is %q", title)
	}
	if n := browsertest.Eval[int](tab, `document.querySelectorAll('script, img').length`); n != 2 {
		t.Errorf("%d scripts and images, want the page's own 2", n)
	}
}

func TestPageHasSourceOnlyOnRequest(t *testing.T) {
	stream, _, _ := hostileStream(t)
	for _, wanted := range []bool{false, true} {
		options := sourceOptions{wanted: wanted}
		if html := rendertest.Run(stream, render.Job{}, options.writePage).Out; strings.Contains(html, `"text":`) != wanted {
			t.Errorf("--source=%v does not decide whether the page has source text", wanted)
		}
	}
}
