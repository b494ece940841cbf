package output

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/profpipe/profpipe/internal/compare"
	"github.com/profpipe/profpipe/internal/compare/stats"
)

// finding is a line of the verdict.
type finding struct{ label, text string }

// Verdict returns the outcome in one sentence.
func Verdict(r *compare.Result) string {
	text := plainReport(r)
	if !r.Regressed {
		return text.verdict()
	}
	return "regression: " + text.growth(r.Causes[0])
}

func (r report) findings() []finding {
	list := []finding{{"Verdict", r.verdict()}}
	if !r.Normalize {
		list = append(list, finding{"Total", r.total()})
	}
	for i, c := range r.Causes {
		list = append(list, r.cause(c, i == 0)...)
	}
	list = append(list, r.renames()...)
	list = append(list, finding{r.commonLabel(), r.common()}, finding{"Noise", r.noise()})
	if r.RunsNeeded > 0 && !r.Regressed && !r.IsBlunt() { // a blunt gate has a warning instead
		list = append(list, finding{"Sensitivity", r.Sensitivity()})
	}
	return list
}

func (r report) verdict() string {
	limit := "significantly by more than " + r.ThresholdText() + " of the base's total"
	beyond := ""
	if r.Discount != 1 {
		beyond = ", beyond the common change"
	}
	switch {
	case r.Total.Regressed:
		return "regression: the total grew significantly by more than " + r.ThresholdText()
	case r.Regressed:
		return "regression: a function grew " + limit + beyond
	case r.Total.Excused || r.Normalize:
		return "no regression: nothing grew " + limit + beyond
	}
	return "no regression: nothing grew " + limit
}

// total gives the change of the whole cost, with its interval.
func (r report) total() string {
	t := r.Total
	if r.Base.Cost == 0 {
		return "from nothing to " + r.amount(r.New.Cost)
	}
	return fmt.Sprintf("%s (%s to %s)", r.share(t.Change), r.share(t.Low), r.share(t.High))
}

// The most functions that are given of the first cause's path, and of another's.
const longestPath, longestLaterPath = 40, 6

func (r report) cause(c compare.Cause, first bool) []finding {
	label, longest := "Cause", longestPath
	if !first {
		label, longest = "Also", longestLaterPath
	}
	list := []finding{{label, r.growth(c)}, {"Path", r.chain(c.Path, longest)}}
	if len(c.SpentIn) > 0 {
		list = append(list, finding{"Spent in", r.chain(c.SpentIn, longest)})
	}
	if c.File == "" {
		return list
	}
	place := c.File
	if c.Line != 0 {
		place += ":" + strconv.Itoa(int(c.Line))
	}
	source := r.quote(place)
	for i, l := range c.Lines {
		separator := ", "
		if i == 0 {
			separator = "; "
		}
		source += fmt.Sprintf("%sline %d %s", separator, l.Line, r.signedAmount(l.New-l.Base))
	}
	return append(list, finding{"Source", source})
}

func (r report) growth(c compare.Cause) string {
	text := r.quote(c.Function()) + " grew by "
	if c.New {
		text = r.quote(c.Function()) + " is new, and adds "
	}
	text += r.amount(c.Growth)
	if s := r.Share(c.Growth); s.Known {
		text += fmt.Sprintf(" (%s%% of the base's total)", fixed(100*s.Value, 1))
	}
	if c.Common {
		return r.allAlike() + "; among them, " + text
	}
	return text
}

func (r report) allAlike() string {
	return fmt.Sprintf("all functions alike are %s%% %s", fixed(100*(r.Common.Ratio-1), 1), r.Words().More)
}

func (r report) chain(names []string, longest int) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = r.quote(name)
	}
	if r.brief && len(quoted) > longest {
		quoted = slices.Replace(quoted, longest/2, len(quoted)-longest/2, "…")
	}
	return strings.Join(quoted, " > ")
}

// mostRenames is how many are listed above the tables, whose rows mark them all.
const mostRenames = 5

func (r report) renames() (list []finding) {
	for _, row := range r.Rows {
		if row.Guessed && r.Shows(row.Total) && len(list) < mostRenames {
			list = append(list, finding{"Likely rename", r.quote(row.OldName) + " is now " + r.quote(row.Name)})
		}
	}
	return list
}

func (r report) commonLabel() string { return "Common " + r.Words().Increase }

func (r report) common() string {
	c := r.Common
	if !c.Known {
		return "unknown: too few functions to tell, or they disagree"
	}
	text := fmt.Sprintf("%s in all functions alike (%s to %s)",
		signedPercent(c.Ratio-1), signedPercent(c.Low-1), signedPercent(c.High-1))
	fewRuns := min(r.Base.Runs, r.New.Runs) < stats.EnoughRuns
	switch {
	case r.Normalize:
		text += ", taken out"
	case r.Absolute:
		text += ", counted as growth"
	case fewRuns && c.Ratio > 1 && (r.Total.Excused || c.Ratio <= 1+compare.MachineAllowance):
		text += fmt.Sprintf(", put down to %s, as up to %.0f%% is with fewer than %d runs a side; --absolute counts it",
			r.Words().Chance, 100*compare.MachineAllowance, stats.EnoughRuns)
	}
	return text
}

func (r report) noise() string {
	switch {
	case r.Noise == stats.FromRuns:
		return "from the spread between runs"
	case r.Noise == stats.FromScatter:
		return "sampling noise alone, estimated from the scatter of the functions, " +
			"as the input has no sample counts; real runs vary more"
	case r.Base.Runs+r.New.Runs > 2:
		return "sampling noise alone, as the runs of each side are identical"
	}
	return "sampling noise alone, as there is one run a side; real runs vary more"
}
