package stats

import (
	"cmp"
	"math"
	"slices"
)

// Basis is what the noise was judged from.
type Basis string

// The bases.
const (
	FromRuns     Basis = "runs"     // the spread between the runs of a side
	FromSampling Basis = "sampling" // the numbers of samples
	FromScatter  Basis = "scatter"  // how much most functions differ between the sides
)

// noise gives the variance of one run's cost: a part that grows with the cost,
// as sampling's does, and a part that grows with its square, as a machine's does.
type noise struct {
	basis     Basis
	perSample float64 // multiplies Series.Sampling
	relative  float64 // multiplies the squared cost
	// degrees is how much the model counts against a function's own spread.
	degrees float64
	// pace, if set, is how slow each run was within its side; that is then no part of the spread.
	pace [2][]float64
	// leverage is the part of a function's spread that fitting pace took from it.
	leverage float64
	// sampleWeight is what a sample typically weighs on each side, in the terms of Series.Sampling.
	sampleWeight [2]float64
}

func sampleWeights(self []Pair) (weights [2]float64) {
	var costs [2]float64
	for _, p := range self {
		for side, s := range p.sides() {
			weights[side], costs[side] = weights[side]+s.Sampling, costs[side]+s.Mean()
		}
	}
	for side := range weights {
		weights[side] /= cmp.Or(costs[side], 1)
	}
	return [2]float64{cmp.Or(weights[0], weights[1], 1), cmp.Or(weights[1], weights[0], 1)}
}

// fewSamples is the count below which a run's cost is too coarse for a fitted model.
const fewSamples = 4

func (n *noise) variance(mean, sampling float64) float64 {
	if mean == 0 {
		return 0
	}
	return max(n.perSample*sampling+n.relative*square(mean), min(sampling, fewSamples*square(sampling/mean)))
}

// spread returns a function's variance between runs as a multiple of the model's.
func (n *noise) spread(p Pair) (ratio, degrees float64) {
	return ratioOf(n.deviations(p), n.variance)
}

// deviation sums up how a series strays from its mean.
type deviation struct{ mean, sampling, squares, degrees float64 }

func (n *noise) deviations(p Pair) (d [2]deviation) {
	for side, s := range p.sides() {
		mean := s.Mean()
		if mean == 0 {
			continue
		}
		d[side] = deviation{mean: mean, sampling: s.Sampling, degrees: float64(len(s.Runs) - 1)}
		for run, cost := range s.Runs {
			if n.pace[side] != nil {
				cost += mean * (1 - n.pace[side][run])
			}
			if math.Abs(cost-mean) > mean*rounding {
				d[side].squares += square(cost-mean) / (1 - n.leverage)
			}
		}
	}
	return d
}

// rounding is a relative difference that only floating point can have made.
const rounding = 1e-12

func ratioOf(sides [2]deviation, variance func(mean, sampling float64) float64) (ratio, degrees float64) {
	for _, d := range sides {
		if v := variance(d.mean, d.sampling); d.degrees > 0 && v > 0 {
			ratio, degrees = ratio+d.squares/v, degrees+d.degrees
		}
	}
	return ratio / max(degrees, 1), degrees
}

// moderated returns the multiple of the model's variance that a function has. Its
// own spread is moderated by the model's, as in Smyth's empirical Bayes t-test.
func (n *noise) moderated(p Pair) (scale, degrees float64) {
	if n.basis == FromRuns {
		if ratio, own := n.spread(p); own > 0 {
			return (n.degrees + own*ratio) / (n.degrees + own), n.degrees + own
		}
	}
	return 1, n.degrees
}

// ofMean returns the model's variance of a side's mean.
func (n *noise) ofMean(s Summary) float64 { return n.variance(s.Mean, s.Sampling) / float64(s.Runs) }

// ifUnchanged returns the costs that a function would have if its sides differed
// only by ratio. Their noise is what a change must stand out from: a brief run
// that caught no sample of a function shows no noise of its own, and proves nothing.
func (n *noise) ifUnchanged(sides [2]Summary, ratio float64) [2]Summary {
	weights, scales := n.sampleWeight, [2]float64{1, ratio}
	var samples, exposure float64
	for side, s := range sides {
		if s.Mean > 0 && s.Sampling > 0 {
			weights[side] = s.Sampling / s.Mean
		}
		perCost := float64(s.Runs) / weights[side]
		samples, exposure = samples+perCost*s.Mean, exposure+perCost*scales[side]
	}
	for side := range sides {
		sides[side].Mean = samples / exposure * scales[side]
		sides[side].Sampling = sides[side].Mean * weights[side]
	}
	return sides
}

const (
	fittedFunctions = 1000
	// The model's degrees of freedom stay in a range: some function always is noisier than it says.
	leastPrior, mostPrior = 3, 20
)

// fitSpread fits the model to the spread between runs, and reports whether there is any.
func (n *noise) fitSpread(pairs []Pair) bool {
	var all [][2]deviation
	var total, sampling float64
	for _, p := range heaviest(pairs, fittedFunctions) {
		if d := n.deviations(p); d[0].squares+d[1].squares > 0 {
			all = append(all, d)
			total, sampling = max(total, p.size()), max(sampling, p.Base.Sampling+p.New.Sampling)
		}
	}
	if len(all) == 0 {
		return false
	}
	n.basis = FromRuns
	// Try mixtures of the two parts, from nearly all sampling to nearly none in the heaviest function.
	best := math.Inf(1)
	for mixture := 1.0 / 64; mixture < 1e6; mixture *= 2 {
		relative := mixture * sampling / square(total)
		level, excess, degrees := logSpread(all, relative)
		if excess < best {
			best, n.perSample, n.relative = excess, math.Exp(level), math.Exp(level)*relative
			// With few functions, the model was fitted to the very spread that it moderates.
			n.degrees = min(priorDegrees(excess), max(degrees*float64(len(all)-1)/2, 0.5))
		}
	}
	if best > 0 {
		// The mean of logarithms overstates the typical variance of a mixed population.
		bias, _ := logChiSquare(priorDegrees(best))
		n.perSample, n.relative = n.perSample*math.Exp(bias), n.relative*math.Exp(bias)
	}
	return true
}

// logSpread returns the mean logarithm of the functions' spreads relative to a
// model, how much more those vary than chance explains, and their mean degrees of freedom.
func logSpread(all [][2]deviation, relative float64) (level, excess, degrees float64) {
	var sum, squares, chance, lastDegrees, bias, variance float64
	for _, d := range all {
		ratio, own := ratioOf(d, func(mean, sampling float64) float64 { return sampling + relative*square(mean) })
		if own != lastDegrees {
			lastDegrees = own
			bias, variance = logChiSquare(own)
		}
		value := math.Log(ratio) - bias
		sum += value
		squares += square(value)
		chance += variance
		degrees += own
	}
	k := float64(len(all))
	return sum / k, (squares-square(sum)/k)/max(k-1, 1) - chance/k, degrees / k
}

// priorDegrees returns the degrees of freedom of a variance whose logarithm varies by excess.
func priorDegrees(excess float64) float64 {
	for degrees := float64(mostPrior); degrees > leastPrior; degrees-- {
		if _, variance := logChiSquare(degrees); variance >= excess {
			return degrees
		}
	}
	return leastPrior
}

// heaviest returns at most n of the pairs that cost anything, the largest first.
func heaviest(pairs []Pair, n int) []Pair {
	var order []int
	sizes := make([]float64, len(pairs))
	for i, p := range pairs {
		sizes[i] = p.size()
		if sizes[i] > 0 {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(sizes[b], sizes[a]) })
	found := make([]Pair, min(n, len(order)))
	for i := range found {
		found[i] = pairs[order[i]]
	}
	return found
}
