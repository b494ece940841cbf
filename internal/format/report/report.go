// Package report ranks functions, or other keys, by their self and total cost,
// as a table for people or as CSV.
package report

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/ranking"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/internal/profile/texttable"
	"github.com/profpipe/profpipe/wire"
)

// screenful is the default of --top on a terminal.
const screenful = 20

// Write writes a table for each event.
func (o Options) Write(j *render.Job) error {
	r, err := rank(j, o)
	if err != nil {
		return err
	}
	defer r.rows.Close()
	if err := r.writeTables(ranking.LimitOf(j.Top, j.Terminal, screenful)); err != nil {
		return err
	}
	if note := j.Incomplete(); note != "" {
		j.Out.WriteByte('\n')
		r.writeLine(texttable.Yellow, note)
	}
	return nil
}

func (r *ranked) writeLine(style texttable.Style, text string) {
	text = safetext.Line(text)
	if r.Terminal != nil {
		text = texttable.Truncate(text, r.Terminal.Width)
	}
	r.Out.WriteString(style.Apply(text, r.Terminal) + "\n")
}

func (r *ranked) writeTables(limit ranking.Limit) error {
	layouts := make([]*texttable.Layout, len(r.groups))
	for i, group := range r.groups {
		layouts[i] = texttable.NewLayout(r.Terminal, r.columns(group)...)
	}
	var cells []string
	err := r.each(limit, func(v *row) error {
		cells = r.appendCells(cells[:0], v)
		layouts[v.group].Measure(cells)
		return nil
	})
	if err != nil {
		return err
	}
	begun := 0 // tables; a group may have no rows
	beginThrough := func(last int) {
		for ; begun <= last; begun++ {
			r.writeHeading(begun, layouts[begun])
		}
	}
	err = r.each(limit, func(v *row) error {
		beginThrough(v.group)
		cells = r.appendCells(cells[:0], v)
		layouts[v.group].WriteRow(r.Out, cells, heat(cost.Share(v.self, v.whole)), heat(cost.Share(v.total, v.whole)))
		if note := limit.Note(v.groupRows); note != "" && v.place+1 == limit.Shown(v.groupRows) {
			r.writeLine(texttable.Faint, note)
		}
		_, err := r.Out.Write(nil) // gives the first failure, which ends a long report early
		return err
	})
	beginThrough(len(r.groups) - 1)
	return err
}

func (r *ranked) writeHeading(place int, layout *texttable.Layout) {
	if place > 0 {
		r.Out.WriteByte('\n')
	}
	group := r.groups[place]
	r.writeLine(texttable.Bold, group.Event.Name+": "+group.Summary())
	r.Out.WriteByte('\n')
	layout.WriteTitles(r.Out)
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
	rowkey.Function: "Function", rowkey.Line: "Line", rowkey.DSO: "Object",
	rowkey.Comm: "Command", rowkey.PID: "PID", rowkey.TID: "TID", rowkey.CPU: "CPU",
	rowkey.File: "File", rowkey.Event: "Event", rowkey.Host: "Host",
}

func (r *ranked) columns(group *cost.Group) []texttable.Column {
	columns := []texttable.Column{
		{Title: "Self", Right: true}, {Title: "Total", Right: true}, {Title: "Samples", Right: true},
	}
	if group.Totals.Uncounted {
		columns[2].Title = "Weight"
	}
	for _, field := range r.fields.all() {
		_, argument, _ := strings.Cut(string(field), ":")
		title := cmp.Or(titles[field], argument)
		_, isTime := field.Span()
		if isTime {
			title = "Time"
		}
		isID := isTime || slices.Contains([]rowkey.Field{rowkey.PID, rowkey.TID, rowkey.CPU}, field)
		if field != level {
			isPath := field == rowkey.Line || field == rowkey.File
			columns = append(columns, texttable.Column{Title: title, Right: isID, Shrink: !isID, KeepEnd: isPath})
		}
	}
	return columns
}

func (r *ranked) appendCells(cells []string, v *row) []string {
	samples := strconv.FormatUint(v.samples.Value, 10)
	if !v.samples.Known {
		samples = v.self.String()
	}
	cells = append(cells, percentage(v.self, v.whole)+"%", percentage(v.total, v.whole)+"%", samples)
	cells = append(cells, v.cells...)
	if slices.Contains(r.fields.ofSite, level) { // it goes before the function's name, as in perf
		last := len(cells) - 1
		cells = append(cells[:last-1], cells[last-1]+" "+cells[last])
	}
	return cells
}

func percentage(part, whole wire.Weight) string {
	return strconv.FormatFloat(cost.Share(part, whole), 'f', 2, 64)
}
