package stats

import "math"

const (
	// EnoughRuns is the number of runs a side from which their spread tells how much a machine varies.
	EnoughRuns = 3
	// totalShare is the part of Alpha that goes to the test of the whole cost.
	totalShare = 0.5
	// mostRuns is the most runs a side that RunsToDetect will advise.
	mostRuns = 1000
	// usually is the quantile of the normal distribution that is passed four times in five.
	usually = 0.84
)

// Total is the test of the whole cost of a run.
type Total struct {
	// Change is new minus base, once the new cost is divided by the slowdown that is taken out.
	Change float64
	// Low and High are the interval of Change.
	Low, High   float64
	Significant bool
	Sensitivity Sensitivity
}

// HasEnoughRuns reports whether both sides have [EnoughRuns].
func (p Pair) HasEnoughRuns() bool { return min(len(p.Base.Runs), len(p.New.Runs)) >= EnoughRuns }

// TestTotal tests the sum of all self costs. With enough runs only their own spread counts as
// noise. With fewer the model does, and the common slowdown is taken out if beyondCommon is set.
func (m *Model) TestTotal(p Pair, beyondCommon bool) Total {
	if p.HasEnoughRuns() && p.Base.Mean() > 0 && p.New.Mean() > 0 {
		return testBySpread(p)
	}
	t := m.newTester(beyondCommon)
	t.size = p.size() / totalShare
	r := t.Test(p)
	return Total{r.Change, r.Change - r.Margin, r.Change + r.Margin, r.Significant(), t.Sensitivity(p)}
}

// testBySpread is Student's test of the ratio of the means, as a machine's noise is in proportion to the cost.
func testBySpread(p Pair) Total {
	var squares, least, inverseRuns float64
	for _, s := range p.sides() {
		mean := s.Mean()
		for _, cost := range s.Runs {
			squares += square(cost/mean - 1)
		}
		// Runs that agree exactly still cannot tell less than one sample.
		least = max(least, s.Sampling/square(mean))
		inverseRuns += 1 / float64(len(s.Runs))
	}
	degrees := float64(len(p.Base.Runs) + len(p.New.Runs) - 2)
	deviation := math.Sqrt(max(squares/degrees, square(least)) * inverseRuns)
	base, next := p.Base.Mean(), p.New.Mean()
	reach := math.Exp(critical(Alpha, degrees) * deviation)
	return Total{
		Change: next - base, Low: next/reach - base, High: next*reach - base,
		Significant: twoSided(math.Log(next/base)/deviation, degrees) < Alpha*totalShare,
		Sensitivity: Sensitivity{deviation * base, degrees, Alpha * totalShare, inverseRuns},
	}
}

// Sensitivity tells how small a change one test can find.
type Sensitivity struct {
	deviation, degrees, alpha float64
	inverseRuns               float64 // the sum of one over each side's runs
}

// Sensitivity returns that of the test of one cost.
func (t *Tester) Sensitivity(p Pair) Sensitivity {
	deviation, degrees := t.uncertainty(p)
	inverseRuns := 1/float64(len(p.Base.Runs)) + 1/float64(len(p.New.Runs))
	return Sensitivity{deviation, degrees, Alpha * p.size() / t.size, inverseRuns}
}

// Least returns the smallest change that would have been significant.
func (s Sensitivity) Least() float64 {
	if s.deviation == 0 || math.IsNaN(s.deviation+s.alpha) {
		return 0
	}
	return critical(s.alpha, s.degrees) * s.deviation
}

// RunsToDetect returns about how many runs a side would find a change four times in five, up to 1000.
func (s Sensitivity) RunsToDetect(change float64) int {
	if s.Least() == 0 {
		return EnoughRuns
	}
	oneRun := s.deviation / math.Sqrt(s.inverseRuns)
	runs := EnoughRuns
	for ; runs < mostRuns; runs += 1 + runs/20 {
		n := float64(runs)
		if (critical(s.alpha, 2*n-2)+usually)*oneRun*math.Sqrt(2/n) <= change {
			break
		}
	}
	return min(runs, mostRuns)
}
