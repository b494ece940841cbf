package flamegraph

import (
	"bufio"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/profpipe/profpipe/internal/diag/safetext"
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
	tab := browsertest.Start(t)
	for _, c := range []struct {
		name string
		test func(*testing.T, *browsertest.Tab)
	}{
		{"figures", testFigures}, {"zoom", testZoom}, {"search", testSearch}, {"callers", testCallers}, {"table", testTable},
		{"keyboard", testKeyboard}, {"colours", testColours}, {"hostile names", testHostileNames}, {"folding", testFolding},
		{"huge", testHuge}, {"deep", testDeep}, {"comparison", testComparison}, {"odd weights", testOddWeights},
		{"short names", testShortNames}, {"phone", testPhone},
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
	p.hover(0.5, 3).want("#tooltip", "load user · app Total 1,500 page-faults 100% Self 1,500 page-faults 100%")
	p.Do(chromedp.SendKeys(chromedp.ID("event"), kb.ArrowUp))
	p.want("#status", "all Total 1.00 s 100% Self 0 0%")

	openService(t, tab, render.Options{Measure: cost.ByCount}).want("#status", "all Total 1,000 samples 100% Self 0 0%")
}

func testZoom(t *testing.T, tab *browsertest.Tab) {
	p := openService(t, tab, render.Options{})
	p.clickAt(0.7, 3).want("#crumbs", "all › app › main › load")
	p.hover(0.02, 4).want("#tooltip", "read kernel · [kernel.kallsyms] Total 300.00 ms 30.00% Self 300.00 ms 30.00%")
	p.click("#crumbs > button:nth-of-type(2)").want("#crumbs", "all › app › main")
	p.run("history.back()")
	p.WaitFor(`document.querySelector('#crumbs [aria-current]').textContent === 'load'`)

	p.search("rea")
	p.reopen(browsertest.Run(tab, chromedp.Location())).want("#crumbs", "all › app › main › load")
	p.want("#matched", "40.00% matched · 400.00 ms · 1 function")
	p.reopen(p.address+"#zoom=999&event=7&view=x&pick=1e9&sort=%").want("#status", "all Total 1.00 s 100% Self 0 0%")
}

func testSearch(t *testing.T, tab *browsertest.Tab) {
	p := openService(t, tab, render.Options{})
	for query, want := range map[string]string{
		"^(parse|read)$": "90.00% matched · 900.00 ms · 2 functions", // a stack with both counts once
		"HASH":           "No match",
		"script(int)":    "10.00% matched · 100.00 ms · 1 function",
		"t(":             "10.00% matched · 100.00 ms · 1 function",
		"all":            "No match",
	} {
		p.search(query).want("#matched", want)
		p.press(kb.Escape).want("#matched", "")
	}
	plain := p.colourAt(0.7, 4)
	p.search("read").want("#rows", "read [kernel.kallsyms] 40.00% 400.00 ms 40.00% 400.00 ms")
	if match := p.colourAt(0.7, 4); match == plain || match != p.colourAt(0.48, 4) || match == p.colourAt(0.3, 4) {
		t.Errorf("matches are not set off: %v", match)
	}
	p.press(kb.Enter).want("#crumbs", "all › app › main › load › read")
	p.press(kb.Enter).want("#crumbs", "all › app › main › parse › read")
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
	p.click("#picked-callers").want("#status", "read Self 400.00 ms 40.00%")
	p.click(`[data-row="4"]`).click("#picked-callees").want("#crumbs", "all › app › main › load")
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
		{"ns::Box::operator<<(int)", "ns:: Box::operator<<(int)"},
		{"unlink_chunk.constprop.0", "unlink_chunk.constprop.0"},
		{"io/netty/Channel:.read_[j]", "Channel:. read_[j]"},
		{"[libz.so.1]", "[libz.so.1]"},
		{"a<b", "a<b"},
	} {
		recording.Samples, want = append(recording.Samples, rendertest.Sample{Stack: c[0], Weight: int64(100 - i)}), append(want, c[1])
	}
	open(t, tab, recording.Output(t, render.Options{}, WritePage)).want("#rows .function", strings.Join(want, " "))
}

func testKeyboard(t *testing.T, tab *browsertest.Tab) {
	p := openService(t, tab, render.Options{})
	p.press(strings.Repeat(kb.ArrowDown, 3)+kb.ArrowRight).want("#status", "load Total 300.00 ms 30.00% Self 0 0%")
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
	prefer := func(scheme string) {
		browsertest.Call(tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		p.WaitFor(fmt.Sprintf("document.documentElement.dataset.theme === %q", scheme))
	}
	prefer("dark")
	dark := kinds()
	prefer("light")
	for _, fills := range [][]rgb{light, dark} {
		user, kernel, jit, inlined := fills[0], fills[1], fills[2], fills[3]
		if user.R <= user.B || kernel.B <= kernel.G || kernel.G <= kernel.R || jit.G <= max(jit.R, jit.B) || inlined.G >= min(inlined.R, inlined.B) {
			t.Errorf("want orange, blue, green and violet: %v", fills)
		}
	}
	if p.click("#theme"); slices.Equal(light, dark) || !slices.Equal(kinds(), dark) {
		t.Errorf("light %v, dark %v, by the button %v", light, dark, kinds())
	}
}

func testHostileNames(t *testing.T, tab *browsertest.Tab) {
	names := rendertest.HostileNames()
	all := strings.Join(names, "")
	event := wire.Event{Name: all, Unit: "constructor"}
	recording := rendertest.Recording{Source: wire.Source{Command: "</title>" + all, Host: all}, Samples: []rendertest.Sample{
		{Event: event, Comm: all, Stack: strings.Join(names, ";"), Weight: 1, Count: 2}, {Stack: "main", Weight: 1},
	}}
	p := open(t, tab, recording.Output(t, render.Options{}, WritePage))
	for i, name := range append([]string{all}, names...) {
		p.hover(0.5, i+1).want("#tooltip .name", safetext.Line(name))
		p.clickAt(0.5, i+1).want("#status .name", safetext.Line(name))
	}
	p.search("</script>").want("#matched", "100% matched · 1 constructor · 1 function")
	p.want("#title", "</title>"+safetext.Line(all))
	if title := browsertest.Run(tab, chromedp.Title()); title != "</title>"+safetext.Line(all) {
		t.Errorf("the title is %q", title)
	}
	if n := browsertest.Eval[int](tab, `document.querySelectorAll('script, img').length`); n != 2 {
		t.Errorf("%d scripts and images, want the page's own 2", n)
	}
}

// What is too small in one view may be large in another.
func testFolding(t *testing.T, tab *browsertest.Tab) {
	recording := rendertest.Recording{Samples: []rendertest.Sample{{Stack: "main;work", Weight: 600e6}}}
	for i := range 40 {
		recording.Samples = append(recording.Samples, rendertest.Sample{Stack: fmt.Sprintf("main;caller%d;lock;%s", i, []string{"spin", "wait"}[i%2]), Weight: 10e6})
	}
	p := open(t, tab, recording.Output(t, render.Options{MinShare: wire.Some(0.25)}, WritePage))
	p.want("#folded", "Frames below 250.00 ms (25%) are folded into their parent. Totals are exact.")
	p.hover(0.5, 1).want("#tooltip", "main user · app Total 1.00 s 100% Self 0 0% Folded in 400.00 ms 40.00%")
	p.hover(0.8, 2).want("#tooltip", "Small frames Folded into the frame above Total 400.00 ms 40.00%")
	p.want("#rows", "work app 60.00% 600.00 ms 60.00% 600.00 ms main app 0% 0 100% 1.00 s lock app 0% 0 40.00% 400.00 ms")
	p.want("#table-note", "3 functions of at least 250.00 ms, over the whole profile")
	p.search("spin").want("#matched", "No match among the frames kept")

	p = open(t, tab, recording.Output(t, render.Options{MinShare: wire.Some(0.1)}, WritePage))
	p.search("lock").want("#matched", "40.00% matched · 400.00 ms · 1 function")
	p.press(kb.Escape).search("spin|caller1").want("#matched", "at least 20.00% matched · 200.00 ms · 1 function")
	p.press(kb.Escape+"i").hover(0.7, 2).want("#tooltip", "lock user · app Through here 200.00 ms 20.00% Folded in 200.00 ms 20.00%")
}

func testHuge(t *testing.T, tab *browsertest.Tab) {
	r := rand.New(rand.NewPCG(1, 1))
	var recording rendertest.Recording
	var total, hot int64
	for range 20_000 {
		sample := rendertest.Sample{Stack: "main", Weight: 1 + r.Int64N(1e6)}
		for depth := range 12 {
			sample.Stack += fmt.Sprintf(";example.org/module/package.(*Type).Method%d", r.IntN(2<<depth))
		}
		if total += sample.Weight; strings.Contains(sample.Stack+";", "Method77;") {
			hot += sample.Weight
		}
		recording.Samples = append(recording.Samples, sample)
	}
	html := recording.Output(t, render.Options{}, WritePage)
	if len(html) > 5e6 {
		t.Errorf("the page has %d bytes", len(html))
	}
	p := open(t, tab, html)
	p.want("#status", "all Total "+cost.Amount(float64(total), wire.UnitNanoseconds)+" 100% Self 0 0%")
	if note := p.text("#folded"); !strings.Contains(note, "are folded into their parent") {
		t.Errorf("the note is %q", note)
	}
	p.search("d77$").want("#matched", fmt.Sprintf("%.2f%% matched · %s · 1 function", 100*float64(hot)/float64(total), cost.Amount(float64(hot), wire.UnitNanoseconds)))
	p.press(kb.Escape).click("[data-sort=total]").click("[data-sort=total]").run(`document.querySelector('#table-scroll').scrollTop = 1e9`)
	p.want("#rows tr:nth-last-child(2) div:first-child", "main 0% 100%")
}

func testDeep(t *testing.T, tab *browsertest.Tab) {
	recording := rendertest.Recording{Samples: []rendertest.Sample{{Stack: strings.Repeat("again;", 20_000) + "bottom", Weight: 5}}}
	p := open(t, tab, recording.Output(t, render.Options{}, WritePage))
	p.search("bottom").press(kb.Enter).hover(0.5, 20_001).want("#tooltip", "bottom user · app Total 5 ns 100% Self 5 ns 100%")
}

func testComparison(t *testing.T, tab *browsertest.Tab) {
	c := calltree.NewComparison(64 * spill.MiB)
	defer c.Close()
	main := c.Frame(calltree.Frame{Name: "main"})
	for name, cost := range map[string]calltree.Cost{"slower": {Base: 200e6, Value: 300e6}, "same": {Base: 150e6, Value: 150e6}, "gone": {Base: 200e6}} {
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
	if slower, same, gone := p.colourAt(0.4, 2), p.colourAt(0.7, 2), p.colourAt(0.95, 2); slower.R < slower.B+50 || same.R != same.G || gone.B < gone.R+50 {
		t.Errorf("want red, grey and blue: %v %v %v", slower, same, gone)
	}
	p.hover(0.9, 2).want("#tooltip .figure:first-child", "Total 200.00 ms → 0 −200.00 ms vanished")
	p.want("#rows tr[data-row] td:not(:last-child)", "slower user +100.00 ms +50.00% main user 0 0% same user 0 0% gone user −200.00 ms vanished")
	p.click("#width [value=new]").hover(0.6, 2).want("#tooltip .figure:first-child", "Total 200.00 ms → 300.00 ms +100.00 ms +50.00%")
	p.search("slower|gone").want("#matched", "−100.00 ms matched · 400.00 ms → 300.00 ms · 2 functions")
}

func testOddWeights(t *testing.T, tab *browsertest.Tab) {
	heap := wire.Event{Name: "inuse_space", Unit: "bytes"}
	signed := rendertest.Recording{Samples: []rendertest.Sample{{Event: heap, Stack: "a", Weight: -3072}, {Event: heap, Stack: "b", Weight: 1024}}}
	p := open(t, tab, signed.Output(t, render.Options{}, WritePage))
	p.hover(0.5, 1).want("#tooltip .figure:first-child", "Total −3.00 KiB 75.00%")
	p.want("#status .figure:nth-child(2)", "Total −2.00 KiB 100%")

	for _, nothing := range []rendertest.Recording{{}, {Samples: []rendertest.Sample{{Stack: "a"}}}} {
		p = open(t, tab, nothing.Output(t, render.Options{}, WritePage))
		p.press(kb.ArrowDown+kb.Enter+"i").search("a").press(kb.Enter).want("#empty", "There is nothing to draw: the profile has no samples, or they weigh nothing.")
	}
}

func testPhone(t *testing.T, tab *browsertest.Tab) {
	tab.Do(chromedp.EmulateViewport(360, 740, chromedp.EmulateMobile, chromedp.EmulateTouch, chromedp.EmulateScale(2)))
	p := openService(t, tab, render.Options{})
	p.want("#table-pane", "")
	p.Do(chromedp.TapXY(p.pointAt(0.7, 3)))
	p.WaitFor(`location.hash.includes('zoom')`)
	p.want("#status", "load Total 300.00 ms 30.00% Self 0 0%")
	p.click("#show-table").want("#table-note", "6 functions, over the whole profile")
	if width := browsertest.Eval[int](tab, "document.documentElement.scrollWidth"); width != 360 {
		t.Errorf("the page is %d pixels wide", width)
	}
}
