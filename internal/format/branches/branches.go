// Package branches shows people the hottest branches, and how often they were mispredicted.
package branches

import (
	"fmt"
	"strconv"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/branch"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/ranking"
	"github.com/profpipe/profpipe/internal/profile/texttable"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/spill/sortkey"
	"github.com/profpipe/profpipe/wire"
)

// screenful is the default of --top on a terminal.
const screenful = 20

// Write writes a table of branches, the most frequent first.
func Write(j *render.Job) error {
	g := newGatherer(j)
	defer g.sums.Close()
	if j.Binary != "" {
		binary, err := branch.Open(j.Target(), j.Log)
		if err != nil {
			return err
		}
		defer binary.Close()
		g.locator = branch.NewLocator(binary, j.In.Tables())
	}
	// An event with samples and no branches is still one that --event can match.
	anySamples := false
	noteEvent := func(s *wire.Sample) error {
		g.events.Of(s.Event)
		anySamples = true
		return nil
	}
	if err := cost.EachBranchSum(j.In, g.add, noteEvent); err != nil {
		return err
	}
	if err := g.events.Unmatched(); err != nil {
		return err
	}
	group := branch.Largest(g.totals, "branch", j.Log)
	switch {
	case !g.seen && !anySamples:
		return branch.ErrNoSamples
	case !g.seen:
		return branch.ErrNoBranchStacks
	case group == nil:
		return g.locator.Absence()
	case g.locator != nil:
		g.locator.WarnOfDoubts(j.Log)
	}
	t := table{Job: j, rows: ranking.New(j.Memory / 2), limit: ranking.LimitOf(j.Top, j.Terminal, screenful)}
	defer t.rows.Close()
	if err := t.rank(g.sums, group); err != nil {
		return err
	}
	return t.write(group)
}

// counts counts branches. Of those judged, the processor said whether it had predicted them.
type counts struct{ count, judged, missed uint64 }

func (t *counts) add(prediction string, count uint64) {
	t.count += count
	if prediction != unjudged {
		t.judged += count
	}
	if prediction == missed {
		t.missed += count
	}
}

func (t *counts) missRate() string {
	if t.judged == 0 {
		return "-"
	}
	return percentage(t.missed, t.judged)
}

func percentage(part, whole uint64) string {
	return fmt.Sprintf("%.2f%%", 100*float64(part)/float64(whole))
}

type row struct {
	counts
	from, to string // spelt ends
}

func (r *row) code(k *sortkey.Key) {
	sortkey.Text(k, &r.from)
	sortkey.Text(k, &r.to)
	sortkey.Number(k, &r.judged)
	sortkey.Number(k, &r.missed)
	sortkey.Number(k, &r.count)
}

type table struct {
	*render.Job
	rows     *ranking.Table // with one section
	limit    ranking.Limit
	distinct int
	total    counts
}

func (t *table) rank(sums *spill.Tally, group *cost.Group) error {
	var r row
	var key sortkey.Key
	finish := func() error {
		if r.count == 0 {
			return nil
		}
		t.distinct++
		r.code(key.Start())
		ranked := ranking.Row{Costs: [2]wire.Weight{wire.WeightOf(r.count)}, Key: string(key.Bytes())}
		return t.rows.Add("", ranked, wire.Weight{})
	}
	err := sums.Each(func(path []string, _ int, totals spill.Totals) (err error) {
		if path[0] != group.Key {
			return nil
		}
		if path[1] != r.from || path[2] != r.to {
			err = finish()
			r = row{from: path[1], to: path[2]}
		}
		r.add(path[3], totals.Count)
		t.total.add(path[3], totals.Count)
		return err
	})
	if err != nil {
		return err
	}
	return finish()
}

// each visits the cells of the rows that are shown.
func (t *table) each(visit func(cells []string)) error {
	return t.rows.Each(t.limit, func(_ *ranking.Section, _ int, ranked *ranking.Row) error {
		var r row
		var from, to end
		r.code(sortkey.Read(ranked.Key))
		from.code(sortkey.Read(r.from))
		to.code(sortkey.Read(r.to))
		if to.object != from.object {
			from.object += " -> " + to.object
		}
		share, count := percentage(r.count, t.total.count), strconv.FormatUint(r.count, 10)
		visit([]string{share, count, r.missRate(), from.label, to.label, from.object})
		_, err := t.Out.Write(nil) // gives the first failure, which ends a long table early
		return err
	})
}

func (t *table) write(group *cost.Group) error {
	layout := texttable.NewLayout(t.Terminal,
		texttable.Column{Title: "Share", Right: true}, texttable.Column{Title: "Count", Right: true},
		texttable.Column{Title: "Missed", Right: true},
		texttable.Column{Title: "From", Shrink: true, KeepEnd: true},
		texttable.Column{Title: "To", Shrink: true, KeepEnd: true},
		texttable.Column{Title: "Object", Shrink: true})
	if err := t.each(layout.Measure); err != nil {
		return err
	}
	heading := fmt.Sprintf("%s: %s taken, %d distinct",
		safetext.Line(group.Event.Name), diag.Count(t.total.count, "branch"), t.distinct)
	if t.total.judged > 0 {
		heading += ", " + t.total.missRate() + " mispredicted"
	}
	t.Out.WriteString(texttable.Bold.Apply(heading, t.Terminal) + "\n\n")
	layout.WriteTitles(t.Out)
	err := t.each(func(cells []string) { layout.WriteRow(t.Out, cells) })
	if note := t.limit.Note(t.distinct); note != "" {
		t.Out.WriteString(texttable.Faint.Apply(note, t.Terminal) + "\n")
	}
	if note := t.Incomplete(); note != "" {
		t.Out.WriteString("\n" + texttable.Yellow.Apply(note, t.Terminal) + "\n")
	}
	return err
}
