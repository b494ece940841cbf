// Package stats tells which changes of cost between two sets of runs are more
// than noise. It knows functions only by their index. docs/comparing.md gives
// the method and its reasons.
//
// [Fit] learns from all self costs how noisy the runs are, and the [Common] slowdown. The
// resulting [Model] tests the whole cost of a run, and gives a [Tester] for single functions.
package stats

// Series is one cost of one function, in the runs of one side.
type Series struct {
	Runs []float64
	// Sampling is the variance that sampling gives one run, on average. Where
	// counts are unknown, it is what it would be if a sample weighed 1.
	Sampling float64
}

// Mean returns the cost of the average run.
func (s Series) Mean() float64 {
	var sum float64
	for _, cost := range s.Runs {
		sum += cost
	}
	return sum / float64(len(s.Runs))
}

// Summary is a Series without its single runs.
type Summary struct {
	Mean, Sampling float64
	Runs           int
}

// Pair is one cost of one function, on both sides.
type Pair struct{ Base, New Series }

func (p Pair) sides() [2]Series { return [2]Series{p.Base, p.New} }

func (p Pair) summaries() (s [2]Summary) {
	for side, series := range p.sides() {
		s[side] = Summary{series.Mean(), series.Sampling, len(series.Runs)}
	}
	return s
}

func (p Pair) size() float64 { return p.Base.Mean() + p.New.Mean() }

// Sampling tells what is known of the samples behind the costs.
type Sampling struct {
	Counted bool
	// Quantum is the least that a sample can weigh, where counts are unknown.
	Quantum float64
}

// Alpha is the chance that a comparison of equal programs finds any change
// significant, for self costs and for total costs. Intervals cover 1 - Alpha.
const Alpha = 0.05
