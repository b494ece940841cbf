package compare

import (
	"math"
	"slices"

	"github.com/profpipe/profpipe/internal/compare/stats"
)

// MachineAllowance is the common slowdown that is put down to the machine,
// where the runs are too few to show how much it varies.
const MachineAllowance = 0.1

// judge gives the verdict and its causes. It leaves the rows in the order of their IDs.
func (r *Result) judge(model *stats.Model, c functionCosts) error {
	r.judgeTotal(model, c.whole)
	// What grew beyond the rest is the better explanation, even where all growth counts.
	g := r.judgeRows(model, c, !r.dismissSpeedup(model, c))
	causes, err := findCauses(g)
	if err != nil {
		return err
	}
	if r.Absolute {
		g = r.judgeRows(model, c, false)
	}
	if r.Regressed && len(causes) == 0 {
		causes, err = largestPart(g)
		if err != nil {
			return err
		}
	}
	r.Causes = causes
	r.judgeSensitivity(g.tester, c)
	return r.findLines()
}

// dismissSpeedup reports whether the self cost of most functions fell for a reason that the machine has no part in.
// Taking that out would inflate all else.
func (r *Result) dismissSpeedup(model *stats.Model, c functionCosts) bool {
	fall := 1 - r.Common.Ratio
	if fall <= 0 || r.Common.High >= 1 {
		return false
	}
	// A helper that is no longer inlined takes self cost from all its callers at once.
	r.judgeRows(model, c, false)
	if r.outlined > fall*r.Base.Cost/2 {
		r.Common = stats.Common{Ratio: 1, Low: 1, High: 1}
		return true
	}
	return false
}

// limit returns the growth that makes a regression.
func (r *Result) limit() float64 { return r.Threshold() * r.Base.Cost * (1 + rounding) }

// floor returns the growth that deserves an explanation.
func (r *Result) floor() float64 { return min(r.limit(), defaultThreshold*r.Base.Cost*(1+rounding)) }

func (r *Result) judgeTotal(model *stats.Model, whole stats.Pair) {
	if r.Normalize {
		return
	}
	grew := func(t stats.Total) bool { return t.Significant && t.Change > r.limit() }
	total := model.TestTotal(whole, false)
	r.Total = Total{Total: total, Regressed: grew(total)}
	if !r.Total.Regressed || r.Absolute || whole.HasEnoughRuns() {
		return
	}
	allowed := (1 + MachineAllowance) * (1 + rounding)
	if r.Common.Known && r.Common.Ratio <= allowed {
		r.Total.Regressed = r.Common.Ratio <= 1 || grew(model.TestTotal(whole, true))
	} else {
		r.Total.Regressed = r.New.Cost > allowed*r.Base.Cost
	}
	r.Total.Excused = !r.Total.Regressed
}

// judgeRows tests every function, and returns the gauge that it used.
func (r *Result) judgeRows(model *stats.Model, c functionCosts, beyondCommon bool) gauge {
	test := func(costs []stats.Pair, change func(*Row) *Change) *stats.Tester {
		raw, tester := model.Tester(costs, false), model.Tester(costs, beyondCommon)
		for id, p := range costs {
			*change(&r.Rows[id]) = Change{p.Base.Mean(), p.New.Mean(), raw.Margin(p), tester.Test(p)}
		}
		return tester
	}
	r.Rows = append(r.Rows[:0], make([]Row, len(r.functions))...) // in the memory of an earlier judgement
	test(c.self, func(row *Row) *Change { return &row.Self })
	tester := test(c.total, func(row *Row) *Change { return &row.Total })
	r.Discount = tester.Ratio()
	g := gauge{r, tester}
	r.outlined = findMoved(g)

	r.Regressed = r.Total.Regressed
	for id := range r.Rows {
		row := &r.Rows[id]
		row.Function = r.functions[id]
		row.growth = r.sureGrowth(row.Total, row.Moved, row.moveNoise)
		row.Regressed = row.growth > r.limit()
		r.Regressed = r.Regressed || row.Regressed
	}
	return g
}

// sureGrowth returns how much a cost grew beyond what moved into it, or 0 if that may be noise.
func (r *Result) sureGrowth(c Change, moved, moveNoise float64) float64 {
	net := c.Test.Change - moved
	if !c.Test.Significant() || net <= 0 || moved > 0 && net <= math.Hypot(c.Test.Margin, 2*moveNoise) {
		return 0
	}
	// A function that was left as it was, while the rest got faster, has not grown.
	if r.Discount < 1 && !r.Normalize {
		actual := c.Difference() - moved*r.Discount
		if actual <= 0 || r.Common.High < 1 && actual <= c.Margin {
			return 0
		}
	}
	return net
}

// judgeSensitivity finds what the runs could detect, in the total and in the function with the most self cost.
func (r *Result) judgeSensitivity(tester *stats.Tester, c functionCosts) {
	if r.Base.Cost == 0 {
		return
	}
	hottest := 0
	for id := range r.Rows {
		if r.Rows[id].Self.Base > r.Rows[hottest].Self.Base {
			hottest = id
		}
	}
	tests := []stats.Sensitivity{r.Total.Sensitivity, tester.Sensitivity(c.total[hottest])}
	r.Detectable = max(tests[0].Least(), tests[1].Least())
	if r.Detectable <= r.limit() || r.limit() == 0 {
		return
	}
	r.RunsNeeded = slices.Max([]int{
		tests[0].RunsToDetect(r.limit()), tests[1].RunsToDetect(r.limit()), min(r.Base.Runs, r.New.Runs) + 1,
	})
}

// gauge measures the growth of any set of paths, beyond the Discount.
type gauge struct {
	*Result
	tester *stats.Tester
}

// clearly is how many standard errors make a difference count, where the verdict's own tests do not apply.
const clearly = 2.5

func (g gauge) growthOf(c costs) float64 { return c[1].Amount/g.Discount - c[0].Amount }

// rate returns growth relative to the old cost.
func (g gauge) rate(c costs) float64 {
	return g.growthOf(c) / max(c[0].Amount, math.SmallestNonzeroFloat32)
}

// noiseOf returns the standard error of growthOf.
func (g gauge) noiseOf(c costs) float64 {
	if c[0].Amount+c[1].Amount == 0 {
		return 0
	}
	summary := func(side int) stats.Summary {
		return stats.Summary{Mean: c[side].Amount, Sampling: c[side].Sampling, Runs: len(g.sides[side].Runs)}
	}
	return max(g.tester.Deviation(summary(0), summary(1)), g.Base.Cost*rounding)
}

func (g gauge) grewClearly(c costs) bool { return g.growthOf(c) > clearly*g.noiseOf(c) }
