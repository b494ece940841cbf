package flamegraph

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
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
	p := &page{tab, t, "file://" + path}
	return p.reopen(p.address)
}

func (p *page) reopen(address string) *page {
	p.t.Helper()
	p.Open(address)
	return p.settle()
}

// settle waits until the graph is painted and at rest.
func (p *page) settle() *page {
	p.t.Helper()
	browsertest.Eval[float64](p.Tab, "new Promise(requestAnimationFrame)")
	p.WaitFor(`document.querySelector('#graph[aria-busy=false]')`)
	if problems, requests := p.Activity(); len(problems) > 0 || len(requests) != 1 || !strings.HasPrefix(requests[0], p.address) {
		p.t.Fatalf("the console has %q, and the requests were %q", problems, requests)
	}
	return p
}

func (p *page) run(script string) {
	p.t.Helper()
	browsertest.Eval[bool](p.Tab, script+"; true")
	p.settle()
}

func (p *page) pointAt(fraction float64, row int) (x, y float64) {
	p.t.Helper()
	point := browsertest.Eval[[2]float64](p.Tab, fmt.Sprintf(`{
		const box = document.querySelector('#graph-extent').getBoundingClientRect();
		const height = matchMedia('(pointer: coarse)').matches ? 26 : 20;
		[box.left + box.width * %v, box.top + height * %d + 3];
	}`, fraction, row))
	return point[0], point[1]
}

func (p *page) hover(fraction float64, row int) *page {
	p.t.Helper()
	x, y := p.pointAt(fraction, row)
	p.Do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x, y))
	return p.settle()
}

func (p *page) clickAt(fraction float64, row int) *page {
	p.t.Helper()
	p.Do(chromedp.MouseClickXY(p.pointAt(fraction, row)))
	return p.settle()
}

func (p *page) click(selector string) *page {
	p.t.Helper()
	p.Do(chromedp.Click(chromedp.CSS(selector)))
	return p.settle()
}

func (p *page) press(keys string) *page {
	p.t.Helper()
	p.Do(chromedp.KeyEvent(keys))
	return p.settle()
}

// search sends "/" as a keyboard does; KeyEvent would type it even though the page has taken it.
func (p *page) search(query string) *page {
	p.t.Helper()
	browsertest.Call(p.Tab, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeKeyDown, Key: "/", Text: "/"})
	return p.press(query)
}

type rgb struct{ R, G, B int }

func (p *page) colourAt(fraction float64, row int) rgb {
	p.t.Helper()
	p.settle()
	pixel := browsertest.Eval[[3]int](p.Tab, fmt.Sprintf(`{
		const canvas = document.querySelector('canvas');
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
