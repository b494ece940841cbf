package flamepage

import (
	"bufio"
	"embed"
	"fmt"
	"html"
	"strings"

	"github.com/profpipe/profpipe/internal/diag/safetext"
)

//go:embed assets
var assets embed.FS

// WriteHTML writes the page. In assets/page.html, {{NAME}} stands for the
// title, the data, or another file of that folder.
func (p *Page) WriteHTML(out *bufio.Writer) error {
	template, err := assets.ReadFile("assets/page.html")
	if err != nil {
		return err
	}
	for rest := string(template); ; {
		text, after, found := strings.Cut(rest, "{{")
		if _, err := out.WriteString(text); err != nil || !found {
			return err
		}
		var name string
		name, rest, _ = strings.Cut(after, "}}")
		if err := p.writePart(out, name); err != nil {
			return fmt.Errorf("the page's %s: %w", name, err)
		}
	}
}

func (p *Page) writePart(out *bufio.Writer, name string) error {
	switch name {
	case "title":
		out.WriteString(html.EscapeString(safetext.Line(p.Title)))
		return nil
	case "data":
		return p.writeData(out)
	}
	content, err := assets.ReadFile("assets/" + name)
	out.Write(content)
	return err
}
