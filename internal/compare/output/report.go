package output

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/profpipe/profpipe/internal/compare"
	"github.com/profpipe/profpipe/internal/compare/stats"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/wire"
)

// report words a comparison for people; the text and Markdown formats lay it out.
type report struct {
	*compare.Result
	// quote makes text from a profile safe to stand in a sentence or a cell.
	quote func(string) string
}

// finding is a line of the verdict.
type finding struct{ label, text string }

func (r report) amount(cost float64) string {
	if r.Unit == compare.UnitPercent {
		return fixed(cost, 2) + "%"
	}
	return amountIn(cost, r.Unit)
}

// amountIn keeps three digits of a cost, be it a mean of runs or divided by their work.
func amountIn(value float64, unit string) string {
	if size := math.Abs(value); size > 0 {
		step := min(math.Pow(10, math.Floor(math.Log10(size))-2), 1)
		value = math.Round(value/step) * step
	}
	return cost.Amount(value, unit)
}

func (r report) signedAmount(change float64) string {
	switch {
	case math.Abs(change) <= 1e-12*max(r.Base.Cost, r.New.Cost):
		return "0"
	case change > 0:
		return "+" + r.amount(change)
	}
	return r.amount(change)
}

// fixed formats v with so many decimals, and never as minus zero.
func fixed(v float64, decimals int) string {
	text := strconv.FormatFloat(v, 'f', decimals, 64)
	if strings.Trim(text, "-0.") == "" {
		return strings.TrimPrefix(text, "-")
	}
	return text
}

func signedPercent(fraction float64) string {
	text := fixed(100*fraction, 1)
	if fraction > 0 && text != "0.0" {
		text = "+" + text
	}
	return text + "%"
}

func (r report) share(cost float64) string {
	if s := r.Share(cost); s.Known {
		return signedPercent(s.Value)
	}
	return ""
}

func ratio(base, next float64) string {
	if base == 0 {
		return ""
	}
	return fixed(next/base, 2)
}

// title names what was measured.
func (r report) title() string {
	title := r.quote(r.Event.Name)
	switch {
	case r.Normalize:
		title += ", as shares of each run"
	case r.Per.Known:
		title += ", per unit of work"
	}
	return title
}

// summary returns rows of a label, base, new and new/base, leaving out what the input does not say.
func (r report) summary() (rows [][]string) {
	add := func(label string, base, next float64, format func(float64) string) {
		rows = append(rows, []string{label, format(base), format(next), ratio(base, next)})
	}
	number := func(v float64) string { return amountIn(v, "") }
	in := func(unit string) func(float64) string {
		return func(v float64) string { return amountIn(v, unit) }
	}
	known := func(format func(float64) string) func(float64) string {
		return func(v float64) string {
			if v == 0 {
				return "?"
			}
			return format(v)
		}
	}
	add("Runs", float64(r.Base.Runs), float64(r.New.Runs), number)
	if r.Base.Samples.Known && r.New.Samples.Known {
		add("Samples", r.Base.Samples.Value, r.New.Samples.Value, number)
	}
	add("CPUs", r.Base.CPUs, r.New.CPUs, known(number))
	add("Elapsed", r.Base.Elapsed, r.New.Elapsed, known(in(wire.UnitNanoseconds)))
	add("Idle", r.Base.Idle, r.New.Idle, in(r.Event.Unit))
	add("Busy", r.Base.Busy, r.New.Busy, in(r.Event.Unit))
	if r.Per.Known {
		add("Work", r.Per.Value.Base, r.Per.Value.New, number)
		add("Busy per work", r.Base.Cost, r.New.Cost, r.amount)
	}
	return rows
}

// Verdict returns the outcome in one sentence.
func Verdict(r *compare.Result) string {
	text := report{r, func(name string) string { return name }}
	if !r.Regressed {
		return text.verdict()
	}
	return "regression: " + text.growth()
}

func (r report) verdict() string {
	limit := strconv.FormatFloat(100*r.Threshold(), 'g', 6, 64) + "% of the base's total"
	if r.Discount != 1 {
		limit += ", beyond the common change"
	}
	if r.Regressed {
		return "regression: total cost grew significantly by more than " + limit
	}
	return "no regression: no total cost grew significantly by more than " + limit
}

func (r report) growth() string {
	c := r.Cause
	text := r.quote(c.Function()) + " grew by "
	if c.New {
		text = r.quote(c.Function()) + " is new, and adds "
	}
	text += r.amount(c.Growth)
	if s := r.Share(c.Growth); s.Known {
		text += fmt.Sprintf(" (%s%% of the base's total)", fixed(100*s.Value, 1))
	}
	if c.Common {
		return fmt.Sprintf("all functions alike are %s%% slower; among them, %s", fixed(100*(r.Common.Ratio-1), 1), text)
	}
	return text
}

func (r report) chain(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = r.quote(name)
	}
	return strings.Join(quoted, " > ")
}

// mostRenames is how many are listed above the tables, whose rows mark them all.
const mostRenames = 5

func (r report) findings() []finding {
	list := []finding{{"Verdict", r.verdict()}}
	if c := r.Cause; c != nil {
		list = append(list, finding{"Cause", r.growth()}, finding{"Path", r.chain(c.Path)})
		if len(c.SpentIn) > 0 {
			list = append(list, finding{"Spent in", r.chain(c.SpentIn)})
		}
	}
	return slices.Concat(list, r.renames(), []finding{{"Common slowdown", r.common()}, {"Noise", r.noise()}})
}

func (r report) renames() (list []finding) {
	for _, row := range r.Rows {
		if row.Guessed && r.Shows(row.Total) && len(list) < mostRenames {
			list = append(list, finding{"Likely rename", r.quote(row.OldName) + " is now " + r.quote(row.Name)})
		}
	}
	return list
}

func (r report) common() string {
	c := r.Common
	if !c.Known {
		return "unknown: too few functions to tell, or they disagree"
	}
	text := fmt.Sprintf("%s in all functions alike (%s to %s)", signedPercent(c.Ratio-1), signedPercent(c.Low-1), signedPercent(c.High-1))
	if r.Absolute {
		text += ", counted as growth"
	}
	return text
}

func (r report) noise() string {
	switch {
	case r.Noise == stats.FromRuns:
		return "from the spread between runs"
	case r.Noise == stats.FromScatter:
		return "sampling noise alone, estimated from the scatter of the functions, as the input has no sample counts; real runs vary more"
	case r.Base.Runs+r.New.Runs > 2:
		return "sampling noise alone, as the runs of each side are identical"
	}
	return "sampling noise alone, as there is one run a side; real runs vary more"
}

// table is the rows for one kind of cost.
type table struct {
	title   string
	columns []string
	rows    []tableRow
}

type tableRow struct {
	numbers []string
	mark    string // "slower" or "faster", if the change is significant
	name    string
}

const (
	slower = "slower"
	faster = "faster"
)

// tables returns that of self cost and, if there are stacks, that of total cost.
func (r report) tables() []table {
	tables := []table{r.table("Self cost", func(row compare.Row) compare.Change { return row.Self })}
	if slices.ContainsFunc(r.Rows, func(row compare.Row) bool { return row.Self.Base != row.Total.Base || row.Self.New != row.Total.New }) {
		tables = append(tables, r.table("Total cost", func(row compare.Row) compare.Change { return row.Total }))
	}
	return tables
}

func (r report) table(title string, of func(compare.Row) compare.Change) table {
	t := table{title: title, columns: []string{"Base", "New", "Change", "±", "Of total"}}
	if r.Discount != 1 {
		t.columns = append(t.columns, "Beyond common")
	}
	rows := slices.DeleteFunc(slices.Clone(r.Rows), func(row compare.Row) bool { return !r.Shows(of(row)) })
	r.SortByIncrease(rows, of)
	for _, row := range rows {
		c := of(row)
		line := tableRow{name: r.quote(row.Name) + r.remark(row), numbers: []string{
			r.amount(c.Base), r.amount(c.New), r.signedAmount(c.Difference()), r.amount(c.Margin), r.share(c.Difference()),
		}}
		if r.Discount != 1 {
			line.numbers = append(line.numbers, r.share(c.Test.Change))
		}
		if c.Test.Significant() {
			if line.mark = faster; c.Test.Change > 0 {
				line.mark = slower
			}
		}
		t.rows = append(t.rows, line)
	}
	return t
}

func (r report) remark(row compare.Row) string {
	switch {
	case row.Guessed:
		return " (likely renamed from " + r.quote(row.OldName) + ")"
	case row.OldName != "":
		return " (was " + r.quote(row.OldName) + ")"
	case row.Total.Base == 0 && row.Moved > row.Total.Test.Change/2:
		return " (new; took over existing cost)"
	case row.Total.Base == 0:
		return " (new)"
	case row.Total.New == 0:
		return " (gone)"
	}
	return ""
}

func (r report) nameTitle() string {
	return cmp.Or(map[string]string{"line": "Line", "dso": "Object", "comm": "Command"}[string(r.By)], "Function")
}

// legend explains the columns that are not plain.
func (r report) legend() string {
	return fmt.Sprintf("Costs are those of the average run, and ± gives a %.0f%% interval. Shares are of the base's busy total.", 100*(1-stats.Alpha))
}
