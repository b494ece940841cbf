package flamegraph

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/profpipe/profpipe/internal/format/flamepage"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/calltree"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/testkit/browsertest"
	"github.com/profpipe/profpipe/internal/testkit/rendertest"
	"github.com/profpipe/profpipe/wire"
)

// service has, under all, app and main, these rows of a second's width:
//
//	[parse                ][load    ][script]
//	[hash         ][read]  [read    ]
func service() rendertest.Recording {
	faults := wire.Event{Name: "page-faults", Unit: wire.UnitCount}
	return rendertest.Recording{
		Source:  wire.Source{Command: "/usr/bin/perf record -g -- ./app --serve", Host: "web1"},
		Account: wire.Account{Elapsed: 2500e6, Lost: 12},
		Samples: []rendertest.Sample{
			{Comm: "app", Stack: "main;parse;i!hash", Weight: 400e6, Count: 400},
			{Comm: "app", Stack: "main;parse;k!read", Weight: 100e6, Count: 100},
			{Comm: "app", Stack: "main;parse", Weight: 100e6, Count: 100},
			{Comm: "app", Stack: "main;load;k!read", Weight: 300e6, Count: 300},
			{Comm: "app", Stack: "main;j!script(int)", Weight: 100e6, Count: 100},
			{Comm: "app", Stack: "main;load", Event: faults, Weight: 1500, Count: 3},
		},
	}
}

func TestPageInChromium(t *testing.T) {
	t.Parallel()
	tab := browsertest.Start(t)
	testPage(t, tab)
	t.Run("system theme", func(t *testing.T) { testSystemTheme(t, tab.For(t)) })
	t.Run("phone", func(t *testing.T) { testPhone(t, tab.For(t)) })
}

func TestPageInFirefox(t *testing.T) {
	t.Parallel()
	testPage(t, browsertest.StartFirefox(t))
}

func testPage(t *testing.T, tab *browsertest.Tab) {
	for _, c := range []struct {
		name string
		test func(*testing.T, *browsertest.Tab)
	}{
		{"figures", testFigures}, {"zoom", testZoom}, {"search", testSearch}, {"callers", testCallers},
		{"table", testTable}, {"keyboard", testKeyboard}, {"colours", testColours}, {"folding", testFolding},
		{"huge", testHuge}, {"deep", testDeep}, {"comparison", testComparison}, {"odd weights", testOddWeights},
		{"short names", testShortNames}, {"rounding", testRounding}, {"back", testBack}, {"focus", testFocus},
		{"time", testTime}, {"waiting", testWaiting}, {"recorded phases", testRecordedPhases}, {"widths", testWidths},
	} {
		t.Run(c.name, func(t *testing.T) { c.test(t, tab.For(t)) })
	}
}

func openService(t *testing.T, tab *browsertest.Tab, options render.Options) *page {
	t.Helper()
	return open(t, tab, service().Output(t, options, WritePage))
}

func testFigures(t *testing.T, tab *browsertest.Tab) {
	p := openService(t, tab, render.Options{})
	p.want("#title", "./app --serve")
	p.want("#facts", "Host web1 Duration 2.50 s Event cpu-clock Samples 1,000")
	p.want("#warnings", "Incomplete: 12 samples lost by the kernel")
	p.want("#folded", "")
	p.hover(0.3, 3).want("#tooltip", "parse user · app Total 600.00 ms 60.00% Self 100.00 ms 10.00%")
	p.hover(0.3, 4).want("#tooltip", "hash user · inlined · app Total 400.00 ms 40.00% Self 400.00 ms 40.00%")
	p.hover(0.55, 4).want("#tooltip", "")
	p.press("e").want("#facts", "Host web1 Duration 2.50 s Event page-faults Samples 3")
	p.hover(0.5, 3).want("#tooltip", "load user · app Total 1,500 page-faults 100.00% Self 1,500 page-faults 100.00%")
	p.run(`document.querySelector("#event").focus()`)
	p.press(kb.ArrowUp)
	p.want("#status", "all Total 1.00 s 100.00% Self 0 0.00%")

	openService(t, tab, render.Options{Measure: cost.ByCount}).want("#status", "all Total 1,000 samples 100.00% Self 0 0.00%")
}

func testZoom(t *testing.T, tab *browsertest.Tab) {
	p := openService(t, tab, render.Options{})
	p.clickAt(0.7, 3).want("#crumbs", "all › app › main › load")
	p.hover(0.02, 4).want("#tooltip", "read kernel · [kernel.kallsyms] Total 300.00 ms 30.00% Self 300.00 ms 30.00%")
	p.click("#crumbs > button:nth-of-type(2)").want("#crumbs", "all › app › main")
	p.back().want("#crumbs", "all › app › main › load")

	p.search("rea")
	p.reopen(p.location()).want("#crumbs", "all › app › main › load")
	p.want("#matched", "40.00% matched · 400.00 ms · 1 function")
	p.reopen(p.address+"#zoom=999&event=7&view=x&pick=1e9&sort=%&time=2s..1s&threads=9.x&focus=99").want("#status", "all Total 1.00 s 100.00% Self 0 0.00%")
}

func testSearch(t *testing.T, tab *browsertest.Tab) {
	p := openService(t, tab, render.Options{})
	for query, want := range map[string]string{
		"^(parse|read)$": "90.00% matched · 900.00 ms · 2 functions", // a stack with both counts once
		"HASH":           "No match",
		"script(int)":    "10.00% matched · 100.00 ms · 1 function",
		"t(":             "10.00% matched · 100.00 ms · 1 function · as plain text",
		"scri…":          "10.00% matched · 100.00 ms · 1 function",
		"all":            "No match",
	} {
		p.search(query).want("#matched", want)
		p.press(kb.Escape).want("#matched", "")
	}
	if got := p.search("(parse|read").text("#matched"); !strings.HasPrefix(got, "Not a regular expression: unterminated") {
		t.Errorf("a broken pattern gives %q", got)
	}
	plain := p.press(kb.Escape).colourAt(0.7, 4)
	p.search("read").want("#rows", "read [kernel.kallsyms] 40.00% 400.00 ms 40.00% 400.00 ms")
	if match := p.colourAt(0.7, 4); match == plain || match != p.colourAt(0.48, 4) || match == p.colourAt(0.3, 4) {
		t.Errorf("matches are not set off: %v", match)
	}
	p.press(kb.Enter).want("#crumbs", "all › app › main › load › read")
	p.press(kb.Enter).want("#crumbs", "all › app › main › parse › read")

	long := rendertest.Recording{Samples: []rendertest.Sample{{Stack: strings.Repeat("a", 60) + "!", Weight: 1}}}
	p = open(t, tab, long.Output(t, render.Options{}, WritePage))
	if got := p.search("(a|aa)+$").text("#matched"); got != "The regular expression is too slow" {
		t.Errorf("a slow pattern gives %q", got)
	}
	p.search("a+!").want("#matched b", "100.00%")
}

func testCallers(t *testing.T, tab *browsertest.Tab) {
	p := openService(t, tab, render.Options{})
	p.click(`#view [value=callers]`).hover(0.5, 1).want("#tooltip", "read kernel · [kernel.kallsyms] Self 400.00 ms 40.00%")
	p.clickAt(0.5, 2).want("#status", "load Through here 300.00 ms 30.00%")
	p.want("#crumbs", "all › read ‹ load")
	openService(t, tab, render.Options{Callers: true}).want("#view [aria-pressed=true]", "Callers")
}

func testTable(t *testing.T, tab *browsertest.Tab) {
	const names = "#rows td:first-child div:first-child"
	p := openService(t, tab, render.Options{})
	p.want(names, "hash read parse script main load")
	p.click("[data-sort=total]").want(names, "main parse hash read load script")
	p.click("[data-sort=name]").click("[data-sort=name]").want(names, "script read parse main load hash")
	p.hover(0.3, 3).want("#rows .related", "parse app 10.00% 100.00 ms 60.00% 600.00 ms")
	p.click(`[data-row="1"]`).want("#picked-name", "read")
	if p.colourAt(0.7, 4) == p.colourAt(0.7, 3) || p.colourAt(0.3, 4) != p.colourAt(0.7, 3) {
		t.Error("the picked function is not set off")
	}
	p.click("#picked-zoom").want("#crumbs", "all › app › main › load › read")
	p.press(kb.ArrowUp+kb.Enter).want("#crumbs", "all › app › main › load") // the keyboard is not left on a hidden button
	p.click("[data-sort=self]").press(kb.ArrowDown+kb.ArrowDown).want("#picked-name", "read")
	p.press("t").want("#table-pane", "")
}

// The table sets the qualifier apart from the name, as a narrow frame drops it.
func testShortNames(t *testing.T, tab *browsertest.Tab) {
	var recording rendertest.Recording
	var want []string
	for i, c := range [][2]string{
		{"net/http.(*conn).serve", "http.(*conn). serve"},
		{"encoding/json.appendString[go.shape.string]", "json. appendString"},
		{"main.run.func1.2", "main. run.func1.2"},
		{"std::map<int, std::pair<int, int> >::find(int const&) const", "std::map:: find"},
		{"ns::Box::operator<<(int)", "ns:: Box::operator<<"},
		{"std::less<ns::all>::operator()(ns::all const&) const", "std:: less::operator()"},
		{"operator<<(std::ostream&, ns::all)", "operator<<"},
		{"bool ns::operator< <int>(ns::all<int>)", "bool ns::operator<"},
		{"ns::Box::operator ns::all() const", "ns:: Box::operator ns::all"},
		{"ns::Ptr<int>::operator->() const", "ns:: Ptr::operator->"},
		{"operator new[](unsigned long)", "operator new[]"},
		{"<ns::T as core::fmt::Debug>::fmt", "<ns::T as core::fmt::Debug>:: fmt"},
		{"process (app/worker.py:42)", "process"},
		{"JS:*render /opt/demo/view.js:12:3", "JS:*render"},
		{"py::Pool.run:/opt/demo/pool.py", "py::Pool. run"},
		{"unlink_chunk.constprop.0", "unlink_chunk.constprop.0"},
		{"io/netty/Channel:.read_[j]", "Channel:. read_[j]"},
		{"[libz.so.1]", "[libz.so.1]"},
		{"a<b", "a<b"},
	} {
		recording.Samples, want = append(recording.Samples, rendertest.Sample{Stack: c[0], Weight: int64(100 - i)}), append(want, c[1])
	}
	p := open(t, tab, recording.Output(t, render.Options{}, WritePage))
	p.want("#rows .function", strings.Join(want, " "))
	p.search("std::map::find").want("#rows .function", "std::map:: find")
}

func testKeyboard(t *testing.T, tab *browsertest.Tab) {
	p := openService(t, tab, render.Options{})
	p.press(strings.Repeat(kb.ArrowDown, 3)+kb.ArrowRight).want("#status", "load Total 300.00 ms 30.00% Self 0 0.00%")
	p.press(kb.ArrowDown+kb.ArrowLeft+kb.ArrowUp+kb.Enter).want("#crumbs", "all › app › main › parse")
	p.press(kb.Backspace).want("#crumbs", "all › app › main")
	p.press(kb.Escape).want("#crumbs button", "all")
	p.press("i").want("#view [aria-pressed=true]", "Callers")
	p.press("?").want("#help h2", "Reading the graph")
	p.press(kb.Escape).want("#help", "")
}

func testColours(t *testing.T, tab *browsertest.Tab) {
	p := openService(t, tab, render.Options{})
	p.want("#legend", "user kernel JIT process inlined")
	kinds := func() []rgb {
		return []rgb{p.colourAt(0.3, 3), p.colourAt(0.7, 4), p.colourAt(0.99, 3), p.colourAt(0.3, 4)}
	}
	light := kinds()
	p.click("#theme")
	dark := kinds()
	for _, fills := range [][]rgb{light, dark} {
		user, kernel, jit, inlined := fills[0], fills[1], fills[2], fills[3]
		if user.R <= user.B || kernel.B <= kernel.G || kernel.G <= kernel.R || jit.G <= max(jit.R, jit.B) || inlined.G >= min(inlined.R, inlined.B) {
			t.Errorf("want orange, blue, green and violet: %v", fills)
		}
	}
	if slices.Equal(light, dark) {
		t.Errorf("the dark theme has the same fills: %v", dark)
	}
}

func testSystemTheme(t *testing.T, tab *browsertest.Tab) {
	p := openService(t, tab, render.Options{})
	for _, scheme := range []string{"dark", "light"} {
		browsertest.Call(tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		p.WaitFor(fmt.Sprintf("document.documentElement.dataset.theme === %q", scheme))
	}
}

// A share that lies halfway between two figures goes to the even one, as in the text formats.
func testRounding(t *testing.T, tab *browsertest.Tab) {
	var recording rendertest.Recording
	var want []string
	for i, weight := range []int64{7_931_000_000, 50_000_000, 10_000_000, 7_875_000, 1_125_000} {
		recording.Samples = append(recording.Samples, rendertest.Sample{Stack: fmt.Sprint("f", i), Weight: weight})
		want = append(want, fmt.Sprintf("%.2f%% %s", 100*float64(weight)/8e9, cost.Amount(float64(weight), wire.UnitNanoseconds)))
	}
	open(t, tab, recording.Output(t, render.Options{}, WritePage)).want("#rows td:last-child", strings.Join(want, " "))
}

func testBack(t *testing.T, tab *browsertest.Tab) {
	p := openService(t, tab, render.Options{})
	p.clickAt(0.7, 3).click("#theme").click("[data-sort=name]").search("a").back()
	p.want("#crumbs button", "all")
	p.want("#rows .function", "hash load main parse read")
	if theme := browsertest.Eval[string](tab, "document.documentElement.dataset.theme"); theme != "dark" {
		t.Errorf("the theme is %s", theme)
	}
}

func testFocus(t *testing.T, tab *browsertest.Tab) {
	recording := rendertest.Recording{Samples: []rendertest.Sample{
		{Stack: "main;get;lock;spin", Weight: 300e6}, {Stack: "main;put;i!lock;spin", Weight: 100e6},
		{Stack: "main;put;lock;retry;lock", Weight: 100e6}, {Stack: "main;idle", Weight: 500e6},
	}}
	p := open(t, tab, recording.Output(t, render.Options{}, WritePage))
	// The rows are a blank one, main, get and put, lock, then its callees.
	p.hover(0.6, 3).press("f").want("#status", "lock Total 500.00 ms 50.00% Self 100.00 ms 10.00%")
	p.hover(0.3, 2).want("#tooltip", "get user · app Through here 300.00 ms 30.00%")
	p.hover(0.8, 2).want("#tooltip", "put user · app Through here 200.00 ms 20.00%")
	p.hover(0.3, 4).want("#tooltip", "spin user · app Total 400.00 ms 40.00% Self 400.00 ms 40.00%")
	p.press(kb.ArrowUp+kb.ArrowRight+kb.Enter).want("#status", "put Total 200.00 ms 20.00% Self 0 0.00%")
	p.click(`[data-row="0"]`).want("#crumbs button", "idle")
	p.back().want("#rows [aria-selected=true] .function", "put")
	p.press(kb.Escape).want("#view [aria-pressed=true]", "Top down")
}

// What is too small in one view may be large in another.
func testFolding(t *testing.T, tab *browsertest.Tab) {
	recording := rendertest.Recording{Samples: []rendertest.Sample{{Stack: "main;work", Weight: 600e6}}}
	for i := range 40 {
		recording.Samples = append(recording.Samples, rendertest.Sample{Stack: fmt.Sprintf("main;caller%d;lock;%s", i, []string{"spin", "wait"}[i%2]), Weight: 10e6})
	}
	p := open(t, tab, recording.Output(t, render.Options{MinShare: wire.Some(0.25)}, WritePage))
	p.want("#folded", "Frames below 250.00 ms (25%) are folded into their parent. Totals are exact.")
	p.hover(0.5, 1).want("#tooltip", "main user · app Total 1.00 s 100.00% Self 0 0.00% Folded in 400.00 ms 40.00%")
	p.hover(0.8, 2).want("#tooltip", "Small frames Folded into the frame above Total 400.00 ms 40.00%")
	p.want("#rows", "work app 60.00% 600.00 ms 60.00% 600.00 ms main app 0.00% 0 100.00% 1.00 s lock app 0.00% 0 40.00% 400.00 ms")
	p.want("#table-note", "3 functions of at least 250.00 ms, over the whole profile")
	p.search("spin").want("#matched b", "20.00%")

	p = open(t, tab, recording.Output(t, render.Options{MinShare: wire.Some(0.1)}, WritePage))
	p.search("lock").want("#matched", "40.00% matched · 400.00 ms · 1 function")
	p.press(kb.Escape).search("spin|caller1").want("#matched", "26.00% matched · 260.00 ms · 1 function")
	p.press(kb.Escape+"i").hover(0.7, 2).want("#tooltip", "lock user · app Through here 200.00 ms 20.00% Folded in 200.00 ms 20.00%")
}

// huge has more frames than a page keeps, and more samples. It returns the weights of all, of
// those with Method77, of those with any of Method70 to Method79, and of the first second.
var huge = sync.OnceValues(func() (recording rendertest.Recording, weights [4]float64) {
	r := rand.New(rand.NewPCG(1, 1))
	several := regexp.MustCompile(`Method7\d;`)
	for i := range 30_000 {
		sample := rendertest.Sample{Stack: "main", Weight: 1 + r.Int64N(1e6), Time: 1 + wire.Nanos(i)*1e5}
		for depth := range 10 {
			sample.Stack += fmt.Sprintf(";example.org/module/package.(*Type).Method%d", r.IntN(2<<depth))
		}
		isSeveral := several.MatchString(sample.Stack + ";")
		for j, counts := range []bool{true, strings.Contains(sample.Stack+";", "Method77;"), isSeveral, i < 10_000} {
			if counts {
				weights[j] += float64(sample.Weight)
			}
		}
		recording.Samples = append(recording.Samples, sample)
	}
	return recording, weights
})

func testHuge(t *testing.T, tab *browsertest.Tab) {
	recording, weights := huge()
	total, one, several, early := weights[0], weights[1], weights[2], weights[3]
	html := recording.Output(t, render.Options{Memory: 32 * spill.MiB}, WritePage)
	if len(html) > 5e6 {
		t.Errorf("the page has %d bytes", len(html))
	}
	p := open(t, tab, html)
	p.want("#status", "all Total "+cost.Amount(total, wire.UnitNanoseconds)+" 100.00% Self 0 0.00%")
	if note := p.text("#folded"); !strings.Contains(note, "are folded into their parent") {
		t.Errorf("the note is %q", note)
	}
	p.search("d77$").want("#matched", fmt.Sprintf("%.2f%% matched · %s · 1 function", 100*one/total, cost.Amount(one, wire.UnitNanoseconds)))
	p.search(`d7\d$`).wantShare("#matched", "about ", 100*several/total, 0.5)
	p.press(kb.Escape).click("[data-sort=total]").click("[data-sort=total]").run(`document.querySelector('#table-scroll').scrollTop = 1e9`)
	p.want("#rows tr:nth-last-child(2) div:first-child", "main 0.00% 100.00%")
	p.reopen(p.address+"#time=0s..1s").wantShare("#selection", "approximate", 100*early/total, 0.1)
}

func testDeep(t *testing.T, tab *browsertest.Tab) {
	recording := rendertest.Recording{Samples: []rendertest.Sample{{Stack: strings.Repeat("again;", 20_000) + "bottom", Weight: 5}}}
	p := open(t, tab, recording.Output(t, render.Options{}, WritePage))
	p.search("bottom").press(kb.Enter).hover(0.5, 20_001).want("#tooltip", "bottom user · app Total 5 ns 100.00% Self 5 ns 100.00%")
}

func testComparison(t *testing.T, tab *browsertest.Tab) {
	c := calltree.NewComparison(64 * spill.MiB)
	defer c.Close()
	main := c.Frame(calltree.Frame{Name: "main"})
	for name, cost := range map[string]calltree.Cost{"slower": {Base: 200e6, Value: 300e6}, "same": {Base: 150e6, Value: 150e6}, "gone": {Base: 100e6}, "less": {Base: 90e6, Value: 10e6}} {
		if err := c.Add([]calltree.FrameID{main, c.Frame(calltree.Frame{Name: name})}, cost); err != nil {
			t.Fatal(err)
		}
	}
	profile, err := c.Profile()
	if err != nil {
		t.Fatal(err)
	}
	var html strings.Builder
	out := bufio.NewWriter(&html)
	compared := flamepage.Page{Graphs: []flamepage.Graph{{Event: "cpu-clock", Unit: wire.UnitNanoseconds, Profile: profile}}}
	if err := compared.WriteHTML(out); err != nil || out.Flush() != nil {
		t.Fatal(err)
	}
	p := open(t, tab, html.String())
	slower, same, gone, less := p.colourAt(0.4, 2), p.colourAt(0.7, 2), p.colourAt(0.88, 2), p.colourAt(0.98, 2)
	if slower.R < slower.B+50 || same.R != same.G || less.B < less.R+50 || gone.R < gone.G || gone.B < gone.R {
		t.Errorf("want red, grey, violet and blue: %v %v %v %v", slower, same, gone, less)
	}
	p.hover(0.85, 2).want("#tooltip .figure:first-child", "Total 100.00 ms → 0 −100.00 ms vanished")
	p.want(`[data-row="0"] td:not(:last-child)`, "slower user +100.00 ms +50.00% 200.00 ms → 300.00 ms")
	p.click("#width [value=new]").hover(0.6, 2).want("#tooltip .figure:first-child", "Total 200.00 ms → 300.00 ms +100.00 ms +50.00%")
	p.search("slower|gone").want("#matched", "2 functions matched · 300.00 ms → 300.00 ms · unchanged")
	p.search("less").want("#matched", "1 function matched · 90.00 ms → 10.00 ms · −80.00 ms")
	p.atEachWidth(p.wantNothingCut)
}

func testOddWeights(t *testing.T, tab *browsertest.Tab) {
	heap := wire.Event{Name: "inuse_space", Unit: "bytes"}
	signed := rendertest.Recording{Samples: []rendertest.Sample{{Event: heap, Stack: "a", Weight: -3072}, {Event: heap, Stack: "b", Weight: 1024}}}
	p := open(t, tab, signed.Output(t, render.Options{}, WritePage))
	p.hover(0.5, 1).want("#tooltip .figure:first-child", "Total −3.00 KiB 75.00%")
	p.want("#status .figure:nth-child(2)", "Total −2.00 KiB 100.00%")

	for _, nothing := range []rendertest.Recording{{}, {Samples: []rendertest.Sample{{Stack: "a"}}}} {
		p = open(t, tab, nothing.Output(t, render.Options{}, WritePage))
		p.press(kb.ArrowDown+kb.Enter+"i").search("a").press(kb.Enter).want("#empty", "There is nothing to draw: the profile has no samples, or they weigh nothing.")
	}
}

func testPhone(t *testing.T, tab *browsertest.Tab) {
	tab.Do(chromedp.EmulateViewport(360, 740, chromedp.EmulateMobile, chromedp.EmulateTouch, chromedp.EmulateScale(2)))
	p := openService(t, tab, render.Options{})
	p.want("#table-pane", "")
	at := p.pointAt(0.7, 3)
	p.Do(chromedp.TapXY(at.X, at.Y))
	p.WaitFor(`location.hash.includes('zoom')`)
	p.want("#status", "load Total 300.00 ms 30.00% Self 0 0.00%")
	p.click("#show-table").want("#table-note", "6 functions, over the whole profile")
	if width := browsertest.Eval[int](tab, "document.documentElement.scrollWidth"); width != 360 {
		t.Errorf("the page is %d pixels wide", width)
	}
}
