package flamepage

import (
	"bufio"
	"encoding/xml"
	"fmt"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/internal/profile/calltree"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/texttable"
)

// Picture is a static flame graph. It has no script, and its own background, so
// it looks the same in any ticket or README.
type Picture struct {
	Heading
	Unit string
	Tree *calltree.Tree
}

// The measures of a picture, in pixels.
const (
	pictureWidth = 1200
	margin       = 16
	graphWidth   = pictureWidth - 2*margin
	rowHeight    = 18
	lineHeight   = 18
	// columnWidth is that of a character of the labels' 11-pixel monospace font.
	columnWidth = 6.65

	labelFont = "Menlo, 'DejaVu Sans Mono', Consolas, monospace"
	mutedFill = "#606978"
	smallFill = "#e9ebef"
)

// OnePixel is the share of the total that is about a pixel wide in a [Picture].
const OnePixel = 0.001

// WriteSVG writes the picture.
func (p *Picture) WriteSVG(out *bufio.Writer) error {
	var deepest int32
	for i := range p.Tree.Nodes {
		deepest = max(deepest, p.Tree.Nodes[i].Depth)
	}
	top := 66 + lineHeight*len(p.Warnings)
	bottom := top + (int(deepest)+2)*rowHeight
	height := bottom + 2*margin
	fmt.Fprintf(out, `<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img"
 font-family="Inter, 'Segoe UI', Helvetica, Arial, sans-serif" font-size="12" fill="#1b1f27">
<title>%[3]s</title>
<rect width="100%%" height="100%%" rx="10" fill="#fff"/>
`, pictureWidth, height, escape(p.Title))
	p.writeHeading(out)
	fmt.Fprintf(out, `<g font-family="%s" font-size="11" fill="#231c15">`+"\n", labelFont)
	p.writeFrames(out, top)
	out.WriteString("</g>\n")
	p.writeFooter(out, bottom+margin)
	_, err := out.WriteString("</svg>\n")
	return err
}

func (p *Picture) writeHeading(out *bufio.Writer) {
	fmt.Fprintf(out, `<text x="%d" y="32" font-size="16" font-weight="600">%s</text>`+"\n",
		margin, escape(texttable.Truncate(p.Title, 120)))
	fmt.Fprintf(out, `<text x="%d" y="52">`, margin)
	for i, f := range p.Facts {
		fmt.Fprintf(out, `<tspan dx="%d" fill="%s">%s</tspan> %s`,
			min(i, 1)*16, mutedFill, escape(f.Label), escape(texttable.Truncate(f.Value, 40)))
	}
	out.WriteString("</text>\n")
	for i, warning := range p.Warnings {
		fmt.Fprintf(out, `<text x="%d" y="%d" fill="#9a5b00">%s</text>`+"\n",
			margin, 52+(i+1)*lineHeight, escape(warning))
	}
}

func (p *Picture) writeFrames(out *bufio.Writer, top int) {
	whole := p.Tree.Total()
	if whole.Size() == 0 {
		return
	}
	colors, scale := lightPalette(), graphWidth/whole.Size()
	// For each frame of the latest path: where its next child starts, and where its calls end.
	type span struct{ next, end float64 }
	open := []span{{margin, margin}}
	closeBeyond := func(depth int) {
		for ; len(open) > depth+1; open = open[:len(open)-1] {
			if s := open[len(open)-1]; s.end-s.next >= 1 {
				writeBox(out, box{s.next, top + (len(open)-1)*rowHeight, s.end - s.next}, smallFill)
			}
		}
	}
	for i := range p.Tree.Nodes {
		n := &p.Tree.Nodes[i]
		closeBeyond(int(n.Depth))
		x, y, size := open[n.Depth].next, top+int(n.Depth)*rowHeight, n.Total.Size()*scale
		open[n.Depth].next += size
		open = append(open, span{x, x + size - n.Self.Size()*scale})

		p.writeFrame(out, &colors, n, box{x, y, size})
	}
	closeBeyond(0)
}

// box is the place of a frame.
type box struct {
	x     float64
	y     int
	width float64
}

func (p *Picture) writeFrame(out *bufio.Writer, colors *palette, n *calltree.Node, b box) {
	whole := p.Tree.Total()
	fill := colors.fillOf(n.Frame)
	if whole.Base > 0 {
		fill = colors.fillOfChange(n.Total)
	}
	fmt.Fprintf(out, "<g><title>%s\ntotal %s (%.2f%%), self %s", escape(n.Frame.Name),
		cost.Amount(n.Total.Net(), p.Unit), 100*n.Total.Size()/whole.Size(), cost.Amount(n.Self.Net(), p.Unit))
	if n.Total.Waiting > 0 {
		out.WriteString(", waiting " + cost.Amount(n.Total.Waiting, p.Unit))
	}
	out.WriteString("</title>")
	writeBox(out, b, fill)
	if n.Total.Waiting > 0 && n.Frame.Kind != calltree.Thread {
		waiting := b.width * n.Total.Waiting / n.Total.Size()
		writeBox(out, box{b.x + b.width - waiting, b.y, waiting}, colors.fillOfWaiting(n.Frame))
	}
	if columns := int((b.width - 7) / columnWidth); columns >= 3 {
		fmt.Fprintf(out, `<text x="%.1f" y="%d">%s</text>`, b.x+4, b.y+12, escape(label(n.Frame, columns)))
	}
	out.WriteString("</g>\n")
}

func writeBox(out *bufio.Writer, b box, fill string) {
	fmt.Fprintf(out, `<rect x="%.1f" y="%d" width="%.1f" height="%d" rx="%.1f" fill="%s"/>`,
		b.x, b.y, b.width-min(b.width/4, 1), rowHeight-1, min(b.width/8, 2), fill)
}

func (p *Picture) writeFooter(out *bufio.Writer, y int) {
	colors, x := lightPalette(), margin
	key := func(name, fill string) {
		fmt.Fprintf(out, `<rect x="%d" y="%d" width="10" height="10" rx="3" fill="%s"/>`, x, y-9, fill)
		fmt.Fprintf(out, `<text x="%d" y="%d" fill="%s">%s</text>`+"\n", x+15, y, mutedFill, name)
		x += 32 + 6*len(name)
	}
	has := func(is func(*calltree.Frame) bool) bool {
		return slices.ContainsFunc(p.Tree.Nodes[1:], func(n calltree.Node) bool { return is(n.Frame) })
	}
	if p.Tree.Total().Base > 0 {
		key("negative", colors.Change[0])
		key("positive", colors.Change[len(colors.Change)-1])
	} else {
		for kind, fills := range colors.Kinds {
			if has(func(f *calltree.Frame) bool { return int(f.Kind) == kind && !f.Inlined }) {
				key(calltree.Kind(kind).String(), fills[0])
			}
		}
		if has(func(f *calltree.Frame) bool { return f.Inlined }) {
			key("inlined", colors.Inlined[0])
		}
		if p.Tree.Total().Waiting > 0 {
			key("waiting", colors.Waiting[0])
		}
	}
	if note := p.Tree.FoldingNote(); note != "" {
		fmt.Fprintf(out, `<text x="%d" y="%d" text-anchor="end" fill="%s">%s</text>`+"\n",
			pictureWidth-margin, y, mutedFill, note)
	}
}

// label fits a name into so many columns, dropping the directories of its package first.
func label(f *calltree.Frame, columns int) string {
	name := f.Name
	if len(name) > columns && f.Kind != calltree.Thread {
		qualifier := name[:strings.IndexAny(name+" ", " (<[:")]
		if rest := name[strings.LastIndexByte(qualifier, '/')+1:]; strings.ContainsAny(rest, ".:") {
			name = rest
		}
	}
	return texttable.Truncate(name, columns)
}

func escape(text string) string {
	var b strings.Builder
	_ = xml.EscapeText(&b, []byte(safetext.Line(text))) // a Builder never fails
	return b.String()
}
