package output

import (
	"fmt"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/compare"
	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/internal/format/prfpr"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/texttable"
	"github.com/profpipe/profpipe/wire"
)

// legacy lays a comparison out as the Perl script prfcmp did, with its arithmetic:
// time is summed over CPUs, and CPU time is that of the rows that prfpr listed.
type legacy struct {
	*Job
	heading string  // of a column of costs
	per     float64 // how much of the event's unit is 1 in such a column
	toEvent float64 // from the Result's unit
}

func writePrfcmp(j *Job) error {
	l := newLegacy(j)
	rows, unlisted := l.rows()
	cpu := compare.Change{Base: j.Base.Cost - unlisted.Base, New: j.New.Cost - unlisted.New}
	summary := func(label string, base, next float64) {
		l.line(label, l.cost(base), l.cost(next), fmt.Sprintf("%11s", ratio(base, next)))
	}
	cpus := func(s compare.Summary) string {
		if s.CPUs == 0 {
			return "?"
		}
		return fixed(s.CPUs, 0)
	}
	fmt.Fprintf(j.Out, "\nProfiling Summary          Run1        Run2       R2/R1\n")
	fmt.Fprintf(j.Out, "Sum of all cpus%16s%12s\n", l.heading, l.heading)
	fmt.Fprintf(j.Out, "%s\nNumber of cpu's%14s%12s\n", strings.Repeat("-", 55), cpus(j.Base), cpus(j.New))
	summary("Elapsed time", l.elapsed(j.Base), l.elapsed(j.New))
	summary("Idle time", j.Base.Idle, j.New.Idle)
	summary("CPU time", cpu.Base*l.toEvent, cpu.New*l.toEvent)

	j.Out.WriteString("\n\nCPU Time Analysis          Run1        Run2       R2-R1    R2-R1/total R1 CPU\n")
	fmt.Fprintf(j.Out, "Function (cutoff=%.2f%%)%8s%12s%12s         (%%)\n%s\n",
		100*j.Cutoff, l.heading, l.heading, l.heading, strings.Repeat("-", 77))
	for _, row := range rows {
		c := row.Self
		if !j.Reaches(c.Base, cpu.Base) && !j.Reaches(c.New, cpu.New) {
			continue
		}
		share := ""
		if cpu.Base > 0 {
			share = fixed(100*c.Difference()/cpu.Base, 2)
		}
		change := fmt.Sprintf(" %11s %11s", l.cost(c.Difference()*l.toEvent), share)
		l.line(row.Name, l.costIfAny(c.Base), l.costIfAny(c.New), change)
	}
	l.notes()
	return nil
}

func newLegacy(j *Job) legacy {
	l := legacy{Job: j, heading: "(sec)", per: perSecond(j.Event.Unit), toEvent: 1}
	if j.Base.Cost > 0 {
		l.toEvent = j.Base.Busy / j.Base.Cost
	}
	if l.per == 0 {
		// Thousands of samples are the seconds that the script would have printed.
		exponent := 3
		for l.per = 1e3; max(j.Base.Busy+j.Base.Idle, j.New.Busy+j.New.Idle) >= 1e4*l.per; l.per *= 1e3 {
			exponent += 3
		}
		l.heading = fmt.Sprintf("(1e%d)", exponent)
	}
	return l
}

// perSecond returns 0 for a unit that is no time.
func perSecond(unit string) float64 {
	base, size := cost.BaseUnit(unit)
	if base != wire.UnitNanoseconds {
		return 0
	}
	return 1e9 / float64(size)
}

// rows undoes guessed renames, which the layout cannot show, and takes out the time below prfpr's own cutoff.
func (l legacy) rows() (rows []compare.Row, unlisted compare.Change) {
	for _, row := range l.Rows {
		if row.Guessed {
			old := compare.Row{Self: compare.Change{Base: row.Self.Base}}
			old.Name, row.Self.Base = row.OldName, 0
			rows = append(rows, old)
		}
		rows = append(rows, row)
	}
	rows = slices.DeleteFunc(rows, func(row compare.Row) bool {
		if row.Name == prfpr.BelowCutoff {
			unlisted.Base, unlisted.New = unlisted.Base+row.Self.Base, unlisted.New+row.Self.New
		}
		return row.Name == prfpr.BelowCutoff
	})
	slices.SortFunc(rows, func(a, b compare.Row) int { return strings.Compare(a.Name, b.Name) })
	l.SortByIncrease(rows, func(row compare.Row) compare.Change { return row.Self })
	return rows, unlisted
}

// elapsed returns all that was sampled. prfpr's rounded rows need not add up to that, but their counts do.
func (l legacy) elapsed(s compare.Summary) float64 {
	if s.Traits&wire.IRIXKernel != 0 && s.Samples.Known {
		return s.Samples.Value * float64(l.Event.Period)
	}
	return s.Idle + s.Busy
}

func (l legacy) cost(amount float64) string { return fixed(amount/l.per, 3) }

func (l legacy) costIfAny(cost float64) string {
	if cost == 0 {
		return ""
	}
	return l.cost(cost * l.toEvent)
}

// line ends the first number at column 32, and the second at 44.
func (l legacy) line(label, base, next, rest string) {
	label = safetext.Line(label)
	gap := strings.Repeat(" ", max(1, 32-texttable.Width(label)-len(base)))
	fmt.Fprintln(l.Out, strings.TrimRight(fmt.Sprintf("%s%s%s %11s%s", label, gap, base, next, rest), " "))
}

func (l legacy) notes() {
	rate := fmt.Sprintf("figures are %s, in units of %s %s", l.Event.Name, strings.Trim(l.heading, "()"), l.Event.Unit)
	if perSecond(l.Event.Unit) > 0 {
		period := float64(l.Event.Period)
		if period == 0 && l.Base.Samples.Value > 0 {
			period = (l.Base.Idle + l.Base.Busy) / l.Base.Samples.Value
		}
		rate = "figures are " + l.Event.Name
		if period > 0 {
			rate = fmt.Sprintf("%.4g msec profiling sample rate", 1e3*period/l.per)
		}
	}
	idle := "the kernel's idle functions"
	if pattern := l.IdlePattern(); pattern != "" {
		idle = fmt.Sprintf("the functions that match %q", pattern)
	} else if l.Base.Traits&wire.IRIXKernel != 0 {
		idle = `"idle" and "checkRunq" functions`
	}
	fmt.Fprintf(l.Out, "\nNotes: %s.\n       idle time calculated as sum of %s.\n", safetext.Line(rate), idle)
}
