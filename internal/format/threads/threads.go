// Package threads lists, for each thread, the symbols in which it was sampled.
package threads

import (
	"fmt"
	"strings"

	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/ranking"
	"github.com/profpipe/profpipe/internal/profile/texttable"
	"github.com/profpipe/profpipe/internal/spill/sortkey"
	"github.com/profpipe/profpipe/wire"
)

// screenful is the default of --top on a terminal.
const screenful = 10

// Write writes a heading and a table for each thread, the busiest first.
func Write(j *render.Job) error {
	r, err := rank(j)
	if err != nil {
		return err
	}
	defer r.rows.Close()
	if r.group.Event.Name == "" {
		return nil
	}
	l := listing{Job: j, ranked: r, limit: ranking.LimitOf(j.Top, j.Terminal, screenful), layout: newLayout(j, r.group)}
	if err := r.rows.Each(l.limit, l.measureRow); err != nil {
		return err
	}
	l.writeLine(texttable.Bold, r.group.Event.Name+": "+r.group.Summary())
	err = r.rows.Each(l.limit, l.writeRow)
	if l.isCut {
		j.Out.WriteByte('\n')
		l.writeLine(texttable.Faint, fmt.Sprintf("The first %d symbols of each thread; --top 0 shows all", screenful))
	}
	if note := j.Incomplete(); note != "" {
		j.Out.WriteByte('\n')
		l.writeLine(texttable.Yellow, note)
	}
	return err
}

func newLayout(j *render.Job, group *cost.Group) *texttable.Layout {
	count := "Count"
	if group.LacksCounts() {
		count = "Weight"
	}
	return texttable.NewLayout(j.Terminal,
		texttable.Column{Title: "Address", Right: true}, texttable.Column{Title: "Level"},
		texttable.Column{Title: "Object", Shrink: true}, texttable.Column{Title: "Symbol", Shrink: true},
		texttable.Column{Title: count, Right: true}, texttable.Column{Title: "Share", Right: true})
}

type listing struct {
	*render.Job
	*ranked
	limit  ranking.Limit
	layout *texttable.Layout
	isCut  bool // some thread's rows were left out without the user's asking
}

func cellsOf(thread *ranking.Section, row *ranking.Row) []string {
	var s symbol
	var address string
	key := sortkey.Read(row.Key)
	codeSymbol(key, &s)
	sortkey.Rest(key, &address)
	share := fmt.Sprintf("%.2f%%", cost.Share(row.Costs[0], thread.Whole))
	return []string{address, s.level, s.object, s.name, row.Totals.Samples().String(), share}
}

func (l *listing) measureRow(thread *ranking.Section, _ int, row *ranking.Row) error {
	l.layout.Measure(cellsOf(thread, row))
	return nil
}

func (l *listing) writeRow(thread *ranking.Section, place int, row *ranking.Row) error {
	if place == 0 {
		l.writeHeading(thread.Key)
		l.isCut = l.isCut || l.limit.Note(thread.Rows) != ""
	}
	l.layout.WriteRow(l.Out, cellsOf(thread, row))
	_, err := l.Out.Write(nil) // gives the first failure, which ends a long listing early
	return err
}

func (l *listing) writeHeading(key string) {
	var s section
	var thread wire.Thread
	s.code(sortkey.Read(key))
	codeThread(sortkey.Read(s.thread), &thread)
	sums := cost.Group{Event: l.group.Event, Totals: s.totals}
	l.Out.WriteByte('\n')
	l.writeLine(texttable.Bold,
		fmt.Sprintf("%s: %s, %.2f%%", titleOf(thread), sums.Summary(), cost.Share(s.cost, l.whole)))
	l.layout.WriteTitles(l.Out)
}

func titleOf(t wire.Thread) string {
	parts := []string{"Thread"}
	if t.TID.Known {
		parts = append(parts, fmt.Sprint(t.TID.Value))
	}
	if t.Comm.Value != "" {
		parts = append(parts, t.Comm.Value)
	}
	if t.PID.Known && t.PID != t.TID {
		parts = append(parts, fmt.Sprintf("(pid %d)", t.PID.Value))
	}
	if len(parts) == 1 {
		return "Unknown thread"
	}
	return strings.Join(parts, " ")
}

func (l *listing) writeLine(style texttable.Style, text string) {
	l.Out.WriteString(style.Apply(safetext.Line(text), l.Terminal) + "\n")
}
