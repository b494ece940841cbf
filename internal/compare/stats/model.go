package stats

import "math"

// Model holds what all functions together say of a comparison.
type Model struct {
	Common Common

	raw, paced noise // of self costs; paced has each run's own slowness taken out
}

// Fit returns the model for the self costs of all functions.
func Fit(self []Pair, sampling Sampling) *Model {
	m := &Model{Common: Common{Ratio: 1, Low: 1, High: 1}}
	m.raw = noise{basis: FromSampling, perSample: 1, degrees: manyDegrees, sampleWeight: [2]float64{1, 1}}
	if len(self) == 0 {
		return m
	}
	oneRun := len(self[0].Base.Runs)+len(self[0].New.Runs) == 2
	if oneRun && !sampling.Counted {
		m.raw = scatterNoise(self, sampling.Quantum)
	}
	m.raw.sampleWeight = sampleWeights(self)
	m.raw.fitSpread(self)
	m.paced = m.raw
	if m.raw.basis == FromRuns {
		m.paced.pace, m.paced.leverage = estimatePace(self, &m.raw)
		if !m.paced.fitSpread(self) {
			m.paced.perSample, m.paced.relative, m.paced.degrees = 0, 0, mostPrior
		}
	}
	m.Common = estimateCommon(self, &m.paced)
	return m
}

// Basis returns what the noise was judged from.
func (m *Model) Basis() Basis { return m.raw.basis }

// Blind reports whether so little is known of the noise that hardly any change can be significant.
func (m *Model) Blind() bool { return m.raw.basis == FromScatter && m.raw.degrees < 3 }

// Result is the test of one cost of one function.
type Result struct {
	// Change is new minus base, once the new cost is divided by the slowdown that is taken out.
	Change float64
	// Margin is half the width of Change's interval, for this function alone.
	Margin float64
	// P is corrected for the number of functions.
	P float64
}

// Significant reports whether the change is more than noise.
func (r Result) Significant() bool { return r.P < Alpha }

// Tester tests one kind of cost, self or total.
type Tester struct {
	noise  noise
	common Common
	size   float64 // of all functions together
	// criticals saves inverting the distribution for every function.
	criticals map[float64]float64
}

// Tester returns a Tester for the given costs of all functions. It takes the
// common slowdown out if beyondCommon is set, and there is an estimate of it.
func (m *Model) Tester(costs []Pair, beyondCommon bool) *Tester {
	t := m.newTester(beyondCommon)
	if t.noise.basis == FromRuns {
		t.noise.fitSpread(costs)
	}
	for _, p := range costs {
		t.size += p.size()
	}
	return t
}

func (m *Model) newTester(beyondCommon bool) *Tester {
	t := &Tester{noise: m.raw, common: Common{Ratio: 1}, criticals: map[float64]float64{}}
	if beyondCommon && m.Common.Known {
		t.noise, t.common = m.paced, m.Common
	}
	return t
}

// Ratio returns the slowdown that the Tester takes out.
func (t *Tester) Ratio() float64 { return t.common.Ratio }

// Test tests one of the costs. The correction is Bonferroni's with Alpha shared
// out by cost, so that thousands of tiny functions do not blunt the test of a large one.
func (t *Tester) Test(p Pair) Result {
	base, next := p.Base.Mean(), p.New.Mean()/t.common.Ratio
	deviation, degrees := t.uncertainty(p)
	r := Result{Margin: t.critical(degrees) * deviation, P: 1}
	if math.Abs(next-base) > rounding*base {
		r.Change = next - base
		r.P = min(1, twoSided(r.Change/deviation, degrees)*t.size/p.size())
	}
	return r
}

// Margin returns that of Test's result, at less cost.
func (t *Tester) Margin(p Pair) float64 {
	deviation, degrees := t.uncertainty(p)
	return t.critical(degrees) * deviation
}

func (t *Tester) uncertainty(p Pair) (deviation, degrees float64) {
	scale, degrees := t.noise.moderated(p)
	return t.deviation(p.summaries(), scale), degrees
}

func (t *Tester) critical(degrees float64) float64 {
	if t.criticals[degrees] == 0 {
		t.criticals[degrees] = critical(Alpha, degrees)
	}
	return t.criticals[degrees]
}

// Deviation returns the standard error that is typical of the change between two costs.
func (t *Tester) Deviation(base, next Summary) float64 { return t.deviation([2]Summary{base, next}, 1) }

func (t *Tester) deviation(sides [2]Summary, scale float64) float64 {
	ratio := t.common.Ratio
	of := func(s [2]Summary) float64 { return t.noise.ofMean(s[0]) + t.noise.ofMean(s[1])/square(ratio) }
	variance := scale * max(of(sides), of(t.noise.ifUnchanged(sides, ratio)))
	return math.Sqrt(variance + sides[0].Mean*sides[1].Mean/ratio*t.common.variance)
}
