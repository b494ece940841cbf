package flamegraph

import (
	"encoding/xml"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/internal/testkit/rendertest"
	"github.com/profpipe/profpipe/wire"
)

type picture struct {
	Title  string   `xml:"title"`
	Texts  []string `xml:"text"`
	Frames []struct {
		Title string `xml:"title"`
		Label string `xml:"text"`
		Box   struct {
			X     float64 `xml:"x,attr"`
			Y     int     `xml:"y,attr"`
			Width float64 `xml:"width,attr"`
		} `xml:"rect"`
	} `xml:"g>g"`
}

func pictureOf(t *testing.T, recording rendertest.Recording, options render.Options) (p picture) {
	t.Helper()
	if err := xml.Unmarshal([]byte(recording.Output(t, options, WriteSVG)), &p); err != nil {
		t.Fatal(err)
	}
	return p
}

func TestPicturePlacesFrames(t *testing.T) {
	p := pictureOf(t, service(), render.Options{Root: callpath.RootNone, MinShare: wire.Some(0.2)})
	var got []string
	root := p.Frames[0].Box
	for _, f := range p.Frames {
		left, width := (f.Box.X-root.X)/root.Width, f.Box.Width/root.Width
		got = append(got, fmt.Sprintf("row %d, %.2f+%.2f: %s", (f.Box.Y-root.Y)/18, left, width, strings.ReplaceAll(f.Title, "\n", " ")))
	}
	want := []string{
		"row 0, 0.00+1.00: all total 1.00 s (100.00%), self 0 ns",
		"row 1, 0.00+1.00: main total 1.00 s (100.00%), self 0 ns",
		"row 2, 0.00+0.60: parse total 600.00 ms (60.00%), self 100.00 ms",
		"row 3, 0.00+0.40: hash total 400.00 ms (40.00%), self 400.00 ms",
		"row 2, 0.60+0.30: load total 300.00 ms (30.00%), self 0 ns",
		"row 3, 0.60+0.30: read total 300.00 ms (30.00%), self 300.00 ms",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	texts := strings.Join(p.Texts, "|")
	for _, phrase := range []string{"./app --serve", "web1", "12 samples lost", "user|kernel|inlined", "Frames below 20% are folded"} {
		if !strings.Contains(texts, phrase) {
			t.Errorf("%q lacks %q", texts, phrase)
		}
	}
	if callers := pictureOf(t, service(), render.Options{Callers: true}); callers.Frames[1].Label != "hash" || callers.Frames[2].Label != "parse" {
		t.Errorf("the callers are %+v", callers.Frames)
	}
}

func TestPictureKeepsNamesText(t *testing.T) {
	names := rendertest.HostileNames()
	all := strings.Join(names, "")
	p := pictureOf(t, rendertest.Recording{
		Source:  wire.Source{Command: all, Host: all},
		Samples: []rendertest.Sample{{Event: wire.Event{Name: all, Unit: all}, Stack: strings.Join(names, ";") + ";\uffff", Weight: 1}},
	}, render.Options{})
	if p.Title != safetext.Line(all) {
		t.Errorf("the title is %q", p.Title)
	}
	for i, name := range names {
		if f := p.Frames[i+1]; f.Label != safetext.Line(name) || !strings.HasPrefix(f.Title, f.Label+"\n") {
			t.Errorf("%q became %+v", name, f)
		}
	}
}

func TestPictureOfNothing(t *testing.T) {
	if p := pictureOf(t, rendertest.Recording{}, render.Options{}); p.Title != "Flame graph" || len(p.Frames) != 0 {
		t.Errorf("%+v", p)
	}
}

func TestPictureColoursWaitingApart(t *testing.T) {
	svg := withWaits().Output(t, render.Options{}, WriteSVG)
	for _, part := range []string{"self 0 ns, waiting 300.00 ms</title>", `<rect x="308.0" y="84" width="875.0"`, ">waiting</text>"} {
		if !strings.Contains(svg, part) {
			t.Errorf("the picture lacks %s:\n%s", part, svg)
		}
	}
}
