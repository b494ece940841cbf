package flamegraph

import (
	"encoding/csv"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/testkit/browsertest"
	"github.com/profpipe/profpipe/internal/testkit/rendertest"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
	"github.com/profpipe/profpipe/wire"
)

const millisecond = 1_000_000

// twoPhases lasts a second. Its main thread parses and then renders, and a helper runs a quarter as much.
func twoPhases() (recording rendertest.Recording) {
	for i := range wire.Nanos(100) {
		sample := rendertest.Sample{Comm: "app", PID: 7, TID: 7, Time: 5e9 + i*10*millisecond, Weight: 4 * millisecond, Stack: "main;parse"}
		if i >= 50 {
			sample.Stack = "main;render"
		}
		helper := rendertest.Sample{Comm: "gc", PID: 7, TID: 8, Time: sample.Time, Weight: millisecond, Stack: "sweep"}
		recording.Samples = append(recording.Samples, sample, helper)
	}
	return recording
}

func testTime(t *testing.T, tab *browsertest.Tab) {
	const totals = "#rows .function, #rows td:last-child div:first-child"
	openService(t, tab, render.Options{}).want("#time-pane", "")

	p := open(t, tab, twoPhases().Output(t, render.Options{}, WritePage))
	p.clickAt(0.3, 2).drag(0.901, 0.598).want(totals, "render 80.00% sweep 20.00% main 80.00%")
	p.want("#crumbs", "all › app › main") // the zoom stays
	p.wantShare("#selection", "150.00 ms", 30, 0)
	p.press(kb.Escape).want(totals, "parse 40.00% render 40.00% sweep 20.00% main 80.00%")
	p.press(kb.ArrowRight+kb.ArrowRight).want("#selection b", "0.05 s to 0.1 s")

	p.reopen(p.address+"#time=0.4s..0.51s").want(totals, "parse 72.73% sweep 20.00% render 7.27% main 80.00%")
	p.click("#lanes [value=threads]").want("#lane-names", "app 7 gc 8")
	p.click("#lane-names :last-child").want("#selection", "0.4 s to 0.51 s · 1 thread · 11.00 ms, 2.20% of the whole")
	p.press("i").want(totals, "sweep 100.00%")
	p.back().back().press("f").want("#status", "parse Total 40.00 ms 72.73% Self 40.00 ms 72.73%")
	p.click("#strip-zoom").want("#axis :first-child", "0.4 s")
	p.click("#clear-selection").want("#table-note", "4 functions, over the whole profile")
}

// withWaits has a thread that runs for a tenth of a second, and then waits for three.
func withWaits() rendertest.Recording {
	running := wire.Event{Name: "wall", Unit: wire.UnitNanoseconds, RunningTime: true}
	waiting := wire.Event{Name: "wall", Unit: wire.UnitNanoseconds, WaitingTime: true}
	return rendertest.Recording{Samples: []rendertest.Sample{
		{Event: running, Time: 1e9, Weight: 100 * millisecond, Stack: "main;work"},
		{Event: waiting, Time: 1.1e9, Weight: 300 * millisecond, Stack: "main;lock"},
	}}
}

func testWaiting(t *testing.T, tab *browsertest.Tab) {
	p := open(t, tab, withWaits().Output(t, render.Options{}, WritePage))
	p.want("#lane-names", "Running Waiting")
	p.want("#legend", "user waiting")
	isTeal := func(c rgb) bool { return c.G > c.R+50 && c.B > c.R+50 }
	got := []bool{isTeal(p.colourAt(0.2, 1)), isTeal(p.colourAt(0.3, 1)), isTeal(p.colourAt(0.2, 2)), isTeal(p.colourAt(0.9, 2))}
	if !slices.Equal(got, []bool{false, true, true, false}) {
		t.Errorf("want the last three quarters of main and all of lock to be teal: %v", got)
	}
	// A wait that began before the selection counts for its part within it.
	p.reopen(p.address+"#time=0.2s..0.25s").hover(0.5, 2)
	p.want("#tooltip", "lock user · app Total 50.00 ms 100.00% Self 50.00 ms 100.00% Waiting 50.00 ms 100.00%")
}

func testRecordedPhases(t *testing.T, tab *browsertest.Tab) {
	testenv.NeedRecording(t)
	testenv.Need(t, "gcc")
	sh := testenv.NewShell(t)
	html := sh.OK(`gcc -O1 -g -fno-omit-frame-pointer -o phases "$TESTDATA/phases.c"
		perf record -q -N -o perf.data -e cpu-clock -F 2000 -g ./phases
		prof-read -q perf.data -o run.prof
		prof-write run.prof --format flamegraph`)
	p := open(t, tab, html)
	p.want("#title", "./phases")
	for function, drag := range map[string][2]float64{"compress": {0.01, 0.58}, "encrypt": {0.42, 0.99}} {
		p.drag(drag[0], drag[1]).want(`[data-row="0"] .function`, function)
		_, span, _ := strings.Cut(p.location(), "time=")
		report := sh.OK("prof-filter run.prof --time " + span + " | prof-write --format csv --top 1")
		rows, err := csv.NewReader(strings.NewReader(report)).ReadAll()
		if err != nil || !slices.Contains(rows[1], function) {
			t.Fatalf("%v: %s", err, report)
		}
		share, _ := strconv.ParseFloat(rows[1][slices.Index(rows[0], "self_percent")], 64)
		p.wantShare(`[data-row="0"] td:nth-child(2)`, "", share, 0.01)
	}
}
