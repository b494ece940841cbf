// Package threads lists, for each thread, the symbols in which it was sampled.
package threads

import (
	"fmt"
	"strings"

	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/texttable"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// terminalRows is the default of --top on a terminal.
const terminalRows = 10

// Write writes a heading and a table for each thread, the busiest first.
func Write(j *render.Job) error {
	group, ranked, err := rank(j)
	if err != nil {
		return err
	}
	defer ranked.Close()
	if group.Event.Name == "" {
		return nil
	}
	l := listing{Job: j, group: group, ranked: ranked, limit: j.Top}
	if l.limit == 0 && j.Terminal != nil {
		l.limit = terminalRows
	}
	count := "Count"
	if group.LacksCounts() {
		count = "Weight"
	}
	layout := texttable.NewLayout(j.Terminal,
		texttable.Column{Title: "Address", Right: true}, texttable.Column{Title: "Level"},
		texttable.Column{Title: "Object", Shrink: true}, texttable.Column{Title: "Symbol", Shrink: true},
		texttable.Column{Title: count, Right: true}, texttable.Column{Title: "Share", Right: true})
	if err := l.each(func(string) {}, layout.Measure); err != nil {
		return err
	}
	l.writeLine(texttable.Bold, group.Event.Name+": "+group.Summary())
	err = l.each(func(heading string) {
		j.Out.WriteByte('\n')
		l.writeLine(texttable.Bold, heading)
		layout.WriteTitles(j.Out)
	}, func(cells []string) { layout.WriteRow(j.Out, cells) })
	if l.isCut && j.Top == 0 {
		j.Out.WriteByte('\n')
		l.writeLine(texttable.Faint, fmt.Sprintf("The first %d symbols of each thread; --top 0 shows all", l.limit))
	}
	if gaps := cost.Gaps(j.In.Tables().TotalAccount()); gaps != nil {
		j.Out.WriteByte('\n')
		l.writeLine(texttable.Yellow, "Incomplete: "+strings.Join(gaps, "; "))
	}
	return err
}

type listing struct {
	*render.Job
	group  *cost.Group
	ranked *spill.Tally
	limit  int // of rows for each thread, if positive
	isCut  bool
}

func (l *listing) each(heading func(string), row func(cells []string)) error {
	var ofAll, ofThread wire.Weight
	rows := 0
	return l.ranked.Each(func(path []string, _ int, totals spill.Totals) error {
		rows++
		switch {
		case path[0] == wholeMark:
			ofAll = totals.Weight
		case len(path) == 1:
			thread := cost.Group{Event: l.group.Event, Totals: totals}
			share := cost.Share(l.Measure.Of(totals), ofAll)
			heading(fmt.Sprintf("%s: %s, %.2f%%", titleOf(readThread(path[0])), thread.Summary(), share))
		case path[1] == wholeMark:
			ofThread, rows = totals.Weight, 0
		case l.limit > 0 && rows > l.limit:
			l.isCut = true
		default:
			s := readSymbol(path[1])
			share := fmt.Sprintf("%.2f%%", cost.Share(l.Measure.Of(totals), ofThread))
			row([]string{path[2], s.level, s.object, s.name, totals.Samples().String(), share})
		}
		_, err := l.Out.Write(nil) // gives the first failure, which ends a long listing early
		return err
	})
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
