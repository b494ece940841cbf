package flamegraph

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/testkit/browsertest"
)

// page is a flame graph as its user meets it. Places in the graph are given as
// a fraction of its width, and a row.
type page struct {
	*browsertest.Tab
	t       *testing.T
	address string
}

// open shows a page, which until the test ends must log no error and request nothing.
func open(t *testing.T, tab *browsertest.Tab, html string) *page {
	t.Helper()
	path := filepath.Join(t.TempDir(), "flame.html")
	if err := os.WriteFile(path, []byte(html), 0o666); err != nil {
		t.Fatal(err)
	}
	tab.Hover(browsertest.Point{})
	p := &page{tab, t, "file://" + path}
	return p.reopen(p.address)
}

func (p *page) reopen(address string) *page {
	p.t.Helper()
	p.Open(address)
	return p.settle()
}

// settle waits until the search is answered, and the graph is painted and at rest.
func (p *page) settle() *page {
	p.t.Helper()
	isAtRest := browsertest.Eval[bool](p.Tab, `new Promise(resolve => {
		const isBusy = () => document.querySelectorAll(':is(#graph, #search)[aria-busy=false]').length < 2;
		const deadline = performance.now() + 30000;
		const look = () => (isBusy() && performance.now() < deadline ? requestAnimationFrame(look) : resolve(!isBusy()));
		requestAnimationFrame(look);
	})`)
	problems, requests := p.Activity()
	isForeign := func(address string) bool { return !strings.HasPrefix(address, p.address) }
	if !isAtRest || len(problems) > 0 || slices.ContainsFunc(requests, isForeign) {
		p.t.Fatalf("at rest: %v; the console has %q, and the requests were %q", isAtRest, problems, requests)
	}
	return p
}

func (p *page) run(script string) {
	p.t.Helper()
	browsertest.Eval[bool](p.Tab, "Promise.resolve("+script+").then(() => true)")
	p.settle()
}

func (p *page) pointAt(fraction float64, row int) browsertest.Point {
	p.t.Helper()
	return browsertest.Eval[browsertest.Point](p.Tab, fmt.Sprintf(`{
		const box = document.querySelector('#graph-extent').getBoundingClientRect();
		const height = matchMedia('(pointer: coarse)').matches ? 26 : 20;
		({ X: box.left + box.width * %v, Y: box.top + height * %d + 3 });
	}`, fraction, row))
}

// pointIn returns a place in an element, at a fraction of its width.
func (p *page) pointIn(selector string, fraction float64) browsertest.Point {
	p.t.Helper()
	return browsertest.Eval[browsertest.Point](p.Tab, fmt.Sprintf(`{
		const found = document.querySelector(%q);
		found.scrollIntoView({ block: 'nearest', inline: 'nearest' });
		const box = found.getBoundingClientRect();
		({ X: box.left + box.width * %v, Y: box.top + Math.min(box.height / 2, 15) });
	}`, selector, fraction))
}

func (p *page) hover(fraction float64, row int) *page {
	p.t.Helper()
	p.Hover(p.pointAt(fraction, row))
	return p
}

func (p *page) clickAt(fraction float64, row int) *page {
	p.t.Helper()
	p.Drag(p.pointAt(fraction, row))
	return p.settle()
}

func (p *page) click(selector string) *page {
	p.t.Helper()
	p.Drag(p.pointIn(selector, 0.5))
	return p.settle()
}

// drag drags across the time strip, between two fractions of its width.
func (p *page) drag(from, to float64) *page {
	p.t.Helper()
	p.Drag(p.pointIn("#lane-plot", from), p.pointIn("#lane-plot", (from+to)/2), p.pointIn("#lane-plot", to))
	return p.settle()
}

func (p *page) press(keys string) *page {
	p.t.Helper()
	p.Press(keys)
	return p.settle()
}

// search pastes a query, which is quicker than typing it.
func (p *page) search(query string) *page {
	p.t.Helper()
	p.run("document.activeElement.blur()")
	p.Press("/")
	p.run(fmt.Sprintf("document.execCommand('insertText', false, %q)", query))
	return p
}

// back goes back in the history, to another address.
func (p *page) back() *page {
	p.t.Helper()
	p.run(`new Promise(resolve => { addEventListener('popstate', () => resolve()); history.back(); })`)
	return p
}

func (p *page) location() string { return browsertest.Eval[string](p.Tab, "location.href") }

type rgb struct{ R, G, B int }

func (p *page) colourAt(fraction float64, row int) rgb {
	p.t.Helper()
	p.settle()
	pixel := browsertest.Eval[[3]int](p.Tab, fmt.Sprintf(`{
		const canvas = document.querySelector('#canvas');
		const copy = new OffscreenCanvas(1, 1).getContext('2d');
		copy.drawImage(canvas, -Math.round(canvas.width * %v), -(20 * %d + 3));
		[...copy.getImageData(0, 0, 1, 1).data.slice(0, 3)];
	}`, fraction, row))
	return rgb{pixel[0], pixel[1], pixel[2]}
}

// text returns the pieces of text in the visible elements that match, with one space between.
func (p *page) text(selector string) string {
	p.t.Helper()
	return browsertest.Eval[string](p.Tab, fmt.Sprintf(`{
		const pieces = node => node.nodeType === Node.TEXT_NODE ? [node.data.trim()] : [...node.childNodes].flatMap(pieces);
		const found = [...document.querySelectorAll(%q)];
		found.length ? found.filter(e => e.checkVisibility()).flatMap(pieces).filter(Boolean).join(' ') : 'no such element';
	}`, selector))
}

func (p *page) want(selector, want string) {
	p.t.Helper()
	if got := p.settle().text(selector); got != want {
		p.t.Errorf("%s:\n got %q\nwant %q", selector, got, want)
	}
}

var percentage = regexp.MustCompile(`([0-9.]+)%`)

// wantShare checks the first percentage in an element, which must also hold a phrase.
func (p *page) wantShare(selector, phrase string, want, points float64) {
	p.t.Helper()
	text := p.settle().text(selector)
	got := math.NaN()
	if found := percentage.FindStringSubmatch(text); found != nil {
		got, _ = strconv.ParseFloat(found[1], 64)
	}
	if !(math.Abs(got-want) <= points) || !strings.Contains(text, phrase) {
		p.t.Errorf("%s is %q; want %q, and %.2f%% within %v", selector, text, phrase, want, points)
	}
}

func (p *page) atEachWidth(check func()) {
	p.t.Helper()
	defer p.Resize(1366, 768)
	for _, width := range []int{400, 800, 1400} {
		p.Resize(width, 900)
		p.settle()
		check()
	}
}

// wantNothingCut checks that no text of the header, the toolbars, the status line or a figure is cut off at its side.
func (p *page) wantNothingCut() {
	p.t.Helper()
	cut := browsertest.Eval[[]string](p.Tab, `[...document.querySelectorAll(
		'html, :is(header, #toolbar, #time-bar, #status, footer) :not(svg, svg *, input, option), td + td span'
	)].filter(e => e.checkVisibility() && (e.scrollWidth > e.clientWidth + 1 && e.clientWidth > 0 ||
		e.getBoundingClientRect().right > (e.closest('section') ?? document.documentElement).getBoundingClientRect().right + 1)
	).map(e => innerWidth + 'px: ' + e.outerHTML.slice(0, 80))`)
	if len(cut) > 0 {
		p.t.Errorf("cut off: %q", cut)
	}
}
