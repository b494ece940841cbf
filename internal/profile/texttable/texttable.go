// Package texttable lays out aligned columns for people to read. It escapes
// every cell, so text from a profile cannot act on the terminal.
package texttable

import (
	"bufio"
	"strings"

	"github.com/profpipe/profpipe/internal/diag/safetext"
)

// Style is a way to show a cell on a terminal that takes colours.
type Style string

// The styles, as SGR parameters.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Faint  Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
)

// Column describes a column.
type Column struct {
	Title   string
	Right   bool // aligned to the right, as numbers are
	Shrink  bool // its cells may be cut to fit a terminal; they never are elsewhere
	KeepEnd bool // cut a cell's beginning, as suits a path
}

const (
	gap = "  "
	// maxPadding keeps one long name from pushing the rest of every row aside.
	maxPadding   = 60
	minShrunken  = 8
	shrunkenMark = "…"
)

// Layout writes rows that need not be in memory together: Measure each, then write them.
type Layout struct {
	columns  []Column
	widths   []int
	terminal *Terminal
	fitted   bool
}

// NewLayout returns a Layout for output that goes to terminal, or elsewhere if that is nil.
func NewLayout(terminal *Terminal, columns ...Column) *Layout {
	l := &Layout{columns: columns, widths: make([]int, len(columns)), terminal: terminal}
	l.Measure(l.titles())
	return l
}

func (l *Layout) titles() []string {
	titles := make([]string, len(l.columns))
	for i, c := range l.columns {
		titles[i] = c.Title
	}
	return titles
}

// Measure makes room for a row.
func (l *Layout) Measure(cells []string) {
	for i, cell := range cells {
		l.widths[i] = max(l.widths[i], Width(safetext.Line(cell)))
	}
}

// fit narrows the widest columns that may shrink, until a row fits the terminal.
func (l *Layout) fit() {
	l.fitted = true
	total := len(gap) * (len(l.widths) - 1)
	for i := range l.widths {
		if l.terminal == nil {
			l.widths[i] = min(l.widths[i], maxPadding)
		} else if l.columns[i].Shrink {
			l.widths[i] = min(l.widths[i], l.terminal.Width)
		}
		total += l.widths[i]
	}
	for ; l.terminal != nil && total > l.terminal.Width; total-- {
		widest, most := -1, 0
		for i, c := range l.columns {
			claim := l.widths[i]
			if i < len(l.columns)-1 {
				claim *= 2 // the last column is the one that people read
			}
			if c.Shrink && l.widths[i] > minShrunken && claim > most {
				widest, most = i, claim
			}
		}
		if widest < 0 {
			return
		}
		l.widths[widest]--
	}
}

// WriteTitles writes the heading row.
func (l *Layout) WriteTitles(out *bufio.Writer) {
	styles := make([]Style, len(l.columns))
	for i := range styles {
		styles[i] = Bold
	}
	l.WriteRow(out, l.titles(), styles...)
}

// WriteRow writes a row, with styles for its first cells.
func (l *Layout) WriteRow(out *bufio.Writer, cells []string, styles ...Style) {
	if !l.fitted {
		l.fit()
	}
	pending := 0 // spaces, which the end of a line does without
	for i, cell := range cells {
		cell = safetext.Line(cell)
		switch {
		case l.terminal == nil || !l.columns[i].Shrink:
		case l.columns[i].KeepEnd:
			cell = reversed(Truncate(reversed(cell), l.widths[i]))
		default:
			cell = Truncate(cell, l.widths[i])
		}
		padding := max(l.widths[i]-Width(cell), 0)
		if l.columns[i].Right {
			pending, padding = pending+padding, 0
		}
		if cell != "" {
			if i < len(styles) {
				cell = styles[i].Apply(cell, l.terminal)
			}
			out.WriteString(strings.Repeat(" ", pending))
			out.WriteString(cell)
			pending = 0
		}
		pending += padding + len(gap)
	}
	out.WriteByte('\n')
}

// Apply returns text, which must be safe already, in the style if the terminal takes colours.
func (s Style) Apply(text string, terminal *Terminal) string {
	if s == Plain || terminal == nil || !terminal.Color {
		return text
	}
	return "\x1b[" + string(s) + "m" + text + "\x1b[0m"
}

// Write writes a small table: its titles, unless all are empty, and its rows.
func Write(out *bufio.Writer, terminal *Terminal, columns []Column, rows [][]string) {
	l := NewLayout(terminal, columns...)
	for _, row := range rows {
		l.Measure(row)
	}
	if strings.Join(l.titles(), "") != "" {
		l.WriteTitles(out)
	}
	for _, row := range rows {
		l.WriteRow(out, row)
	}
}
