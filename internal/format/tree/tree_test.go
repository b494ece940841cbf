package tree

import (
	"strings"
	"testing"
	"unicode"

	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/texttable"
	"github.com/profpipe/profpipe/internal/testkit/rendertest"
	"github.com/profpipe/profpipe/wire"
)

func TestTree(t *testing.T) {
	recording := rendertest.Recording{Samples: []rendertest.Sample{
		{Comm: "app", PID: 7, TID: 8, Stack: "main;parse;i!hash", Weight: 600e6},
		{Comm: "app", PID: 7, TID: 8, Stack: "main;load;k!read", Weight: 297e6, Count: 3},
		{Comm: "app", PID: 7, TID: 8, Stack: "main;parse;k!read", Weight: 100e6},
		{Comm: "app", PID: 7, TID: 8, Stack: "main;tiny", Weight: 3e6, Count: 5},
	}}
	for name, c := range map[string]struct {
		options render.Options
		want    string
	}{
		"default": {render.Options{}, `
  Total    Self  cpu-clock  Function
100.00%   0.00%     1.00 s  all
100.00%   0.00%     1.00 s  └ app
100.00%   0.00%     1.00 s    └ main
 70.00%   0.00%  700.00 ms      ├ parse
 60.00%  60.00%  600.00 ms      │ ├ hash (inlined)
 10.00%  10.00%  100.00 ms      │ └ read [k]
 29.70%   0.00%  297.00 ms      └ load
 29.70%  29.70%  297.00 ms        └ read [k]

Frames below 0.5% are folded into their parent. Totals are exact.
`},
		"callers, with a frame just at the threshold": {render.Options{Callers: true, Root: callpath.RootNone, MinShare: wire.Some(0.1)}, `
  Share  cpu-clock  Function, then its callers
100.00%     1.00 s  all
 60.00%  600.00 ms  ├ hash (inlined)
 60.00%  600.00 ms  │ └ parse
 60.00%  600.00 ms  │   └ main
 39.70%  397.00 ms  └ read [k]
 29.70%  297.00 ms    ├ load
 29.70%  297.00 ms    │ └ main
 10.00%  100.00 ms    └ parse
 10.00%  100.00 ms      └ main

Frames below 10% are folded into their parent. Totals are exact.
`},
		"by count and thread": {render.Options{Measure: cost.ByCount, Root: callpath.RootTID, MinShare: wire.Some(0.5)}, `
  Total    Self  Samples  Function
100.00%   0.00%       10  all
100.00%   0.00%       10  └ app-7/8
100.00%   0.00%       10    └ main
 50.00%  50.00%        5      └ tiny

Frames below 50% are folded into their parent. Totals are exact.
`},
	} {
		if got := recording.Output(t, c.options, Write); got != c.want[1:] {
			t.Errorf("%s:\n%s\nwant:%s", name, got, c.want)
		}
	}
}

func TestHostileAndDeepStacksFitATerminal(t *testing.T) {
	names := append(rendertest.HostileNames(), strings.Repeat("long", 100))
	recording := rendertest.Recording{Samples: []rendertest.Sample{{Stack: strings.Join(names, ";") + strings.Repeat(";again", 3000), Weight: 1}}}
	r := rendertest.Run(recording.Stream(t), render.Job{Terminal: &texttable.Terminal{Width: 80}}, Write)
	lines := strings.Split(strings.TrimSuffix(r.Out, "\n"), "\n")
	if r.Err != nil || len(lines) != 2+len(names)+3000 || !strings.HasSuffix(r.Out, "[3014] again\n") {
		t.Fatalf("%d lines, the last %q; %v", len(lines), lines[len(lines)-1], r.Err)
	}
	for _, line := range lines {
		if texttable.Width(line) > 80 || strings.ContainsFunc(line, unicode.IsControl) {
			t.Fatalf("%q", line)
		}
	}
}

func TestNoSamples(t *testing.T) {
	r := rendertest.Run(rendertest.Recording{}.Stream(t), render.Job{}, Write)
	if r.Err != nil || r.Out != "" || !strings.Contains(r.Log, "no samples") {
		t.Errorf("%+v", r)
	}
}

func TestMinShareOfADifference(t *testing.T) {
	recording := rendertest.Recording{Samples: []rendertest.Sample{{Stack: "grew", Weight: 45}, {Stack: "shrank", Weight: -50}, {Stack: "small", Weight: 5}}}
	got := recording.Output(t, render.Options{MinShare: wire.Some(0.125)}, Write)
	if !strings.Contains(got, "-50.00%") || strings.Contains(got, "small") || !strings.Contains(got, "below 12.5% are") {
		t.Errorf("got:\n%s", got)
	}
}
