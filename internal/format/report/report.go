// Package report ranks functions, or other keys, by their self and total cost,
// as a table for people or as CSV.
package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/internal/profile/texttable"
	"github.com/profpipe/profpipe/wire"
)

// terminalRows is the default of --top on a terminal, where the first rows must stay in sight.
const terminalRows = 20

// Write writes a table for each event.
func (o Options) Write(j *render.Job) error {
	r, err := rank(j, o)
	if err != nil {
		return err
	}
	defer r.rows.Close()
	limit := j.Top
	if limit == 0 && j.Terminal != nil {
		limit = terminalRows
	}
	for i, group := range r.groups {
		if i > 0 {
			j.Out.WriteByte('\n')
		}
		if err := r.writeTable(group, limit); err != nil {
			return err
		}
	}
	if gaps := cost.Gaps(j.In.Tables().TotalAccount()); gaps != nil {
		j.Out.WriteByte('\n')
		r.writeLine(texttable.Yellow, "Incomplete: "+strings.Join(gaps, "; "))
	}
	return nil
}

func (r *ranking) writeLine(style texttable.Style, text string) {
	if text = safetext.Line(text); r.Terminal != nil {
		text = texttable.Truncate(text, r.Terminal.Width)
	}
	r.Out.WriteString(style.Apply(text, r.Terminal) + "\n")
}

func (r *ranking) writeTable(group *cost.Group, limit int) error {
	r.writeLine(texttable.Bold, group.Event.Name+": "+group.Summary())
	r.Out.WriteByte('\n')
	whole, layout := r.wholes[group.Key], texttable.NewLayout(r.Terminal, r.columns(group)...)
	var cells []string
	err := r.each(group, limit, func(v *row) error {
		cells = r.appendCells(cells[:0], v, whole)
		layout.Measure(cells)
		return nil
	})
	if err != nil {
		return err
	}
	layout.WriteTitles(r.Out)
	err = r.each(group, limit, func(v *row) error {
		cells = r.appendCells(cells[:0], v, whole)
		layout.WriteRow(r.Out, cells, heat(cost.Share(v.self, whole)), heat(cost.Share(v.total, whole)))
		_, err := r.Out.Write(nil) // gives the first failure, which ends a long report early
		return err
	})
	if more := r.counts[group.Key] - limit; r.Top == 0 && limit > 0 && more > 0 {
		r.writeLine(texttable.Faint, fmt.Sprintf("%s more; --top 0 shows all", diag.Count(more, "row")))
	}
	return err
}

// heat colours a percentage by perf's thresholds.
func heat(share float64) texttable.Style {
	switch {
	case share >= 5:
		return texttable.Red
	case share >= 0.5:
		return texttable.Green
	}
	return texttable.Plain
}

var titles = map[rowkey.Field]string{
	rowkey.Function: "Function", rowkey.Line: "Line", rowkey.DSO: "Object", rowkey.Comm: "Command", rowkey.PID: "PID", rowkey.TID: "TID", rowkey.CPU: "CPU",
}

func (r *ranking) columns(group *cost.Group) []texttable.Column {
	columns := []texttable.Column{{Title: "Self", Right: true}, {Title: "Total", Right: true}, {Title: "Samples", Right: true}}
	if group.Totals.Uncounted {
		columns[2].Title = "Weight"
	}
	for _, field := range r.fields.all() {
		title, isLabel := field.LabelKey()
		if !isLabel {
			title = titles[field]
		}
		if isID := slices.Contains([]rowkey.Field{rowkey.PID, rowkey.TID, rowkey.CPU}, field); field != level {
			columns = append(columns, texttable.Column{Title: title, Right: isID, Shrink: !isID, KeepEnd: field == rowkey.Line})
		}
	}
	return columns
}

func (r *ranking) appendCells(cells []string, v *row, whole wire.Weight) []string {
	samples := strconv.FormatUint(v.samples.Value, 10)
	if !v.samples.Known {
		samples = v.self.String()
	}
	cells = append(append(cells, percentage(v.self, whole)+"%", percentage(v.total, whole)+"%", samples), v.cells...)
	if last := len(cells) - 1; slices.Contains(r.fields.ofSite, level) { // it goes before the function's name, as in perf
		cells = append(cells[:last-1], cells[last-1]+" "+cells[last])
	}
	return cells
}

func percentage(part, whole wire.Weight) string {
	return strconv.FormatFloat(cost.Share(part, whole), 'f', 2, 64)
}
