// Package listing holds what the formats of annotated code share: their flags,
// the choice of functions, and a table whose rows are coloured by their cost.
package listing

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"strings"

	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/annotate"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/texttable"
)

// Shared is the common flags that a listing honours.
const Shared = render.EventFlag | render.WeightFlag | render.TopFlag

// hottestFew is the number of functions that are shown when none is asked for.
const hottestFew = 5

// Printer prints the listings of one output.
type Printer struct {
	*annotate.Lister
	job     *render.Job
	group   *cost.Group
	printed bool
}

// Write reads the job's input, and has list print the chosen functions.
func Write(
	j *render.Job, o annotate.Options, grain annotate.Grain, list func(*Printer, []*annotate.Function) error,
) error {
	lister, err := annotate.NewLister(o, j.Log)
	if err != nil {
		return err
	}
	defer lister.Close()
	collector := lister.NewCollector(j.Query(), grain)
	defer collector.Close()
	group, err := collector.Read()
	if err != nil || group.Event.Name == "" {
		return err
	}
	limit := cmp.Or(j.Top, hottestFew)
	if j.Top < 0 || j.Top == 0 && len(o.Functions) > 0 {
		limit = math.MaxInt
	}
	choice, err := collector.Choose(group, limit)
	if err != nil {
		return err
	}
	if err := collector.Explain(choice); err != nil {
		return err
	}
	if err := list(&Printer{Lister: lister, job: j, group: group}, choice.Functions); err != nil {
		return err
	}
	if gaps := cost.Gaps(j.In.Tables().TotalAccount()); gaps != nil {
		j.Out.WriteString("\n" + texttable.Yellow.Apply("Incomplete: "+strings.Join(gaps, "; "), j.Terminal) + "\n")
	}
	return nil
}

// Heading starts the listing of a function. file may be empty.
func (p *Printer) Heading(f *annotate.Function, file string) {
	if p.printed {
		p.job.Out.WriteByte('\n')
	}
	p.printed = true
	title := f.Name
	if file != "" {
		title += " in " + file
	}
	if f.Object.Path != "" && f.Object.Path != f.File {
		title += " (" + path.Base(f.Object.Path) + ")"
	}
	p.line(title, texttable.Bold)
	p.line(fmt.Sprintf("self %s (%s), total %s (%s) of %s",
		p.amount(f.Self), p.share(f.Self), p.amount(f.Total), p.share(f.Total), p.group.Event.Name), texttable.Plain)
}

// Problem says what the listing that follows lacks.
func (p *Printer) Problem(text string) { p.line(text, texttable.Yellow) }

func (p *Printer) line(text string, style texttable.Style) {
	p.job.Out.WriteString(style.Apply(safetext.Line(text), p.job.Terminal) + "\n")
}

func (p *Printer) amount(value float64) string {
	return cost.Amount(value, p.job.Measure.Unit(p.group))
}

func (p *Printer) share(value float64) string {
	return fmt.Sprintf("%.2f%%", 100*value/cmp.Or(math.Abs(p.job.Measure.Of(p.group.Totals).Float64()), 1))
}

// Row is a line or an instruction, or a remark between them.
type Row struct {
	annotate.Cost
	Position string // a line's number, or an address
	Text     string
	IsRemark bool
}

// Table prints rows below the titles of their positions and their text.
func (p *Printer) Table(position, text string, rows []Row) {
	layout := texttable.NewLayout(p.job.Terminal,
		texttable.Column{Title: "Self", Right: true}, texttable.Column{Title: "Total", Right: true},
		texttable.Column{Title: "Share", Right: true}, texttable.Column{Title: position, Right: true},
		texttable.Column{Title: text})
	var hottest float64
	for _, row := range rows {
		layout.Measure(p.cells(row))
		hottest = max(hottest, math.Abs(row.Total))
	}
	p.job.Out.WriteByte('\n')
	layout.WriteTitles(p.job.Out)
	for _, row := range rows {
		style := styleOf(row, hottest)
		layout.WriteRow(p.job.Out, p.cells(row), style, style, style, style, style)
	}
}

func (p *Printer) cells(row Row) []string {
	cells := []string{"", "", "", row.Position, row.Text}
	if row.Self != 0 {
		cells[0] = p.amount(row.Self)
	}
	if row.Total != 0 {
		cells[1], cells[2] = p.amount(row.Total), p.share(row.Total)
	}
	return cells
}

// styleOf colours a row by its cost beside that of the hottest in its table.
func styleOf(row Row, hottest float64) texttable.Style {
	switch cost := math.Abs(row.Total); {
	case row.IsRemark:
		return texttable.Faint
	case cost == 0:
		return texttable.Plain
	case cost >= hottest/2:
		return texttable.Red
	case cost >= hottest/10:
		return texttable.Yellow
	}
	return texttable.Green
}
