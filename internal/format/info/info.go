// Package info sums up what a stream holds, and what it lacks. One pass over the
// rows takes a census, which [Write] prints with what each recording says of itself.
package info

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/texttable"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// Write writes the totals, then tables of events and nameless frames, then each source.
func Write(j *render.Job) error {
	c, err := count(j)
	if err != nil {
		return err
	}
	groups, err := c.events.Every()
	if err != nil {
		return err
	}
	if err := writeTotals(j, c, groups); err != nil {
		return err
	}
	writeEvents(j, groups)
	writeNameless(j, c.names)
	for id := range wire.SourceID(j.In.Tables().Sources()) {
		writeSource(j, c, id+1)
	}
	return nil
}

// facts is a list of names and values, which leaves out those that are unknown.
type facts [][2]string

func (f *facts) add(name, value string) {
	if value != "" {
		*f = append(*f, [2]string{name, value})
	}
}

func (f *facts) addCount(name string, n uint64) {
	if n != 0 {
		f.add(name, strconv.FormatUint(n, 10))
	}
}

func (f *facts) addAccount(a wire.Account) {
	if a.Elapsed != 0 {
		f.add("elapsed", cost.Amount(float64(a.Elapsed), wire.UnitNanoseconds))
	}
	f.add("lost samples", strconv.FormatUint(a.Lost, 10))
	a.Lost = 0
	f.add("incomplete", strings.Join(cost.Gaps(a), "; "))
}

func (f facts) write(j *render.Job, indent string) {
	for _, fact := range f {
		fmt.Fprintf(j.Out, "%s%-14s%s\n", indent, fact[0]+":", safetext.Line(fact[1]))
	}
}

func writeTotals(j *render.Job, c *census, groups []*cost.Group) error {
	var all spill.Totals
	for _, g := range groups {
		if g.Event.Derived {
			continue
		}
		if g.LacksCounts() {
			all.Uncounted = true
		} else if err := all.Add(spill.Totals{Weight: g.Totals.Samples()}); err != nil {
			return err
		}
	}
	samples := all.Weight.String()
	if all.Uncounted && all.Weight.Sign() == 0 {
		samples = "unknown"
	} else if all.Uncounted {
		samples = "at least " + samples
	}
	var f facts
	f.add("sources", strconv.Itoa(j.In.Tables().Sources()))
	f.add("samples", samples)
	f.add("rows", strconv.FormatUint(c.rows[wire.KindSample], 10))
	f.addCount("branch rows", c.rows[wire.KindBranch])
	f.addCount("range rows", c.rows[wire.KindRange])
	f.addCount("branches", c.branches)
	f.addCount("processes", c.processes)
	f.addCount("threads", c.threads)
	if len(c.spans) > 0 {
		var longest wire.Nanos
		for _, s := range c.spans {
			longest = max(longest, s.last-s.first)
		}
		f.add("time span", cost.Amount(float64(longest), wire.UnitNanoseconds))
	}
	f.addAccount(j.In.Tables().TotalAccount())
	if c.inDoubt > 0 {
		f.add("in doubt", "the caller of "+diag.Count(c.inDoubt, "sample")+", whose code may have no frame of its own")
	}
	f.write(j, "")
	return nil
}

func writeEvents(j *render.Job, groups []*cost.Group) {
	var rows [][]string
	for _, g := range groups {
		samples, rate := "unknown", ""
		if !g.Totals.Uncounted {
			samples = strconv.FormatUint(g.Totals.Count, 10)
		}
		if g.Event.Derived {
			rate = "derived"
		} else if g.Event.Frequency != 0 {
			rate = fmt.Sprintf("%d Hz", g.Event.Frequency)
		} else if g.Event.Period != 0 {
			rate = fmt.Sprintf("every %d", g.Event.Period)
		}
		rows = append(rows, []string{g.Event.Name, samples, g.Totals.Weight.String(), g.Event.Unit, rate})
	}
	writeTable(j, rows, []texttable.Column{
		{Title: "Event", Shrink: true}, {Title: "Samples", Right: true}, {Title: "Weight", Right: true},
		{Title: "Unit"}, {Title: "Rate"},
	})
}

func writeTable(j *render.Job, rows [][]string, columns []texttable.Column) {
	if len(rows) > 0 {
		j.Out.WriteByte('\n')
		texttable.Write(j.Out, j.Terminal, columns, rows)
	}
}

func writeNameless(j *render.Job, names nameCoverage) {
	all := names.all
	if all.frames == 0 {
		return
	}
	share := func(part, whole float64) string { return fmt.Sprintf("%.2f%%", 100*part/whole) }
	fmt.Fprintf(j.Out, "\nnameless frames: %s\n", share(all.nameless, all.frames))
	var rows [][]string
	for _, o := range names.mostNameless {
		name := cmp.Or(o.path, callpath.Unknown)
		rows = append(rows, []string{share(o.nameless, all.frames), share(o.nameless, o.frames), name})
	}
	writeTable(j, rows, []texttable.Column{
		{Title: "Of all frames", Right: true}, {Title: "Of its own", Right: true},
		{Title: "Object", Shrink: true, KeepEnd: true},
	})
}

func writeSource(j *render.Job, c *census, id wire.SourceID) {
	s := j.In.Tables().Source(id)
	var f facts
	f.add("format", s.Format)
	f.add("host", s.Host)
	f.add("kernel", s.Kernel)
	f.add("architecture", s.Arch)
	f.addCount("CPUs", uint64(s.CPUs))
	f.add("command", s.Command)
	if s.WallTime.Known {
		f.add("started", time.Unix(0, int64(s.WallTime.Value)).UTC().Format(time.RFC3339))
	}
	f.add("clock", s.Clock)
	if span, ok := c.spans[id]; ok {
		f.add("times", fmt.Sprintf("%.6f s to %.6f s", float64(span.first)/1e9, float64(span.last)/1e9))
	}
	f.addAccount(j.In.Tables().Account(id))
	for _, note := range j.In.Tables().Notes(id) {
		if note.Topic == wire.NoteUnused {
			f.add("not used", note.Text)
		}
	}
	fmt.Fprintf(j.Out, "\nsource %d\n", id)
	f.write(j, "  ")
}
