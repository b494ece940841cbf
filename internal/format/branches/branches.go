// Package branches shows people the hottest branches, and how often they were mispredicted.
package branches

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/branch"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/texttable"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/spill/sortkey"
	"github.com/profpipe/profpipe/wire"
)

// terminalRows is the default of --top on a terminal.
const terminalRows = 20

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
	t := table{Job: j, rows: spill.NewTally(j.Memory / 2)}
	defer t.rows.Close()
	if err := t.rank(g.sums, group); err != nil {
		return err
	}
	return t.write(group)
}

// tally counts branches. Of those judged, the processor said whether it had predicted them.
type tally struct{ count, judged, missed uint64 }

func (t *tally) add(prediction string, count uint64) {
	t.count += count
	if prediction != unjudged {
		t.judged += count
	}
	if prediction == missed {
		t.missed += count
	}
}

func (t *tally) missRate() string {
	if t.judged == 0 {
		return "-"
	}
	return percentage(t.missed, t.judged)
}

func percentage(part, whole uint64) string {
	return fmt.Sprintf("%.2f%%", 100*float64(part)/float64(whole))
}

type row struct {
	tally
	from, to string // spelt ends
}

func (r *row) code(k *sortkey.Key) {
	descending := ^r.count
	sortkey.Number(k, &descending)
	r.count = ^descending
	sortkey.Text(k, &r.from)
	sortkey.Text(k, &r.to)
	sortkey.Number(k, &r.judged)
	sortkey.Number(k, &r.missed)
}

type table struct {
	*render.Job
	rows     *spill.Tally // each path is one spelt row
	distinct int
	total    tally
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
		return t.rows.AddStrings(spill.Totals{}, string(key.Bytes()))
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

var errEnough = errors.New("enough rows")

// each visits the cells of the first limit rows.
func (t *table) each(limit int, visit func(cells []string)) error {
	err := t.rows.Each(func(path []string, _ int, _ spill.Totals) error {
		if limit--; limit < 0 {
			return errEnough
		}
		var r row
		var from, to end
		r.code(sortkey.Read(path[0]))
		from.code(sortkey.Read(r.from))
		to.code(sortkey.Read(r.to))
		if to.object != from.object {
			from.object += " -> " + to.object
		}
		visit([]string{percentage(r.count, t.total.count), strconv.FormatUint(r.count, 10), r.missRate(), from.label, to.label, from.object})
		_, err := t.Out.Write(nil) // gives the first failure, which ends a long table early
		return err
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

func (t *table) write(group *cost.Group) error {
	limit := t.distinct
	if t.Top > 0 {
		limit = t.Top
	} else if t.Top == 0 && t.Terminal != nil {
		limit = terminalRows
	}
	layout := texttable.NewLayout(t.Terminal,
		texttable.Column{Title: "Share", Right: true}, texttable.Column{Title: "Count", Right: true}, texttable.Column{Title: "Missed", Right: true},
		texttable.Column{Title: "From", Shrink: true, KeepEnd: true}, texttable.Column{Title: "To", Shrink: true, KeepEnd: true},
		texttable.Column{Title: "Object", Shrink: true})
	if err := t.each(limit, layout.Measure); err != nil {
		return err
	}
	heading := fmt.Sprintf("%s: %s taken, %d distinct", safetext.Line(group.Event.Name), diag.Count(t.total.count, "branch"), t.distinct)
	if t.total.judged > 0 {
		heading += ", " + t.total.missRate() + " mispredicted"
	}
	t.Out.WriteString(texttable.Bold.Apply(heading, t.Terminal) + "\n\n")
	layout.WriteTitles(t.Out)
	err := t.each(limit, func(cells []string) { layout.WriteRow(t.Out, cells) })
	if more := t.distinct - limit; t.Top == 0 && more > 0 {
		t.Out.WriteString(texttable.Faint.Apply(diag.Count(more, "row")+" more; --top 0 shows all", t.Terminal) + "\n")
	}
	return err
}
