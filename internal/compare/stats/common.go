package stats

import (
	"cmp"
	"math"
	"slices"
)

// Common is the slowdown that hit all functions alike.
type Common struct {
	// Known is false if too few functions were measured to tell; Ratio is then 1.
	Known     bool
	Ratio     float64 // new over base
	Low, High float64 // its interval, which includes how whole runs vary

	variance float64 // of the logarithm, for these very runs
}

const (
	// coarsest is the relative variance past which a function says nothing of a ratio.
	coarsest = 0.5
	// preciseEnough is the standard error up to which a slowdown is taken out even if it may be none.
	preciseEnough = 0.03
	// bystanders is the share of the votes that, by staying put, shows a change not to be common.
	bystanders = 0.25
	// So many functions, with such a share of the votes, are enough to show that of a speedup.
	fewestUntouched, untouchedShare = 3, 0.05
)

// estimateCommon takes the median of the functions' ratios.
func estimateCommon(self []Pair, n *noise) Common {
	var baseSum, newSum, lost, largest float64
	for _, p := range self {
		base, next := p.Base.Mean(), p.New.Mean()
		baseSum += base
		newSum += next
		lost += max(0, base-next)
		largest = max(largest, base)
	}
	points := ratios(self, n, func(sides [2]Summary) [2]Summary { return sides })
	if len(points) > 2 {
		// Judged by its own samples, a function that a brief run caught often by chance would get more votes.
		rough := math.Exp(median(points))
		points = ratios(self, n, func(sides [2]Summary) [2]Summary { return n.ifUnchanged(sides, rough) })
	}
	unknown := Common{Ratio: 1, Low: 1, High: 1}
	if len(points) < 2 {
		return unknown
	}
	others := capHeaviest(points)
	centre := median(points)
	switch {
	case len(points) > 2 && !roughlyAgree(points, centre):
		return unknown
	case len(points) > 2:
		// In recordings of fixed duration, what one function gains all others lose.
		fixedDuration := centre < 0 && math.Abs(newSum-baseSum) < min(lost/2, 0.02*baseSum)
		if !fixedDuration {
			centre = preferBystanders(points, centre)
		}
	case points[0].value*points[1].value < 0 && points[0].differsFrom(0) && points[1].differsFrom(0):
		return unknown
	default:
		bySize := func(a, b point) int { return cmp.Compare(math.Abs(a.value), math.Abs(b.value)) }
		centre = slices.MinFunc(points, bySize).value
	}
	// Functions that changed would pull the median their way.
	alike := where(points, func(p point) bool { return !p.differsFrom(centre) })
	if len(points) > 2 {
		centre = median(alike)
	}
	// A function that is most of the profile cannot be its own yardstick, so the others must bear the estimate out.
	doubt := medianVariance(others)
	if largest > baseSum/2 && doubt > square(preciseEnough) && square(centre) < 4*doubt {
		return unknown
	}
	c := Common{Known: true, Ratio: math.Exp(centre), variance: medianVariance(alike)}
	variance, degrees := c.variance, n.degrees
	if n.basis == FromRuns {
		var runs float64
		runs, degrees = paceVariance(n.pace, self[0])
		variance = max(variance, runs)
	}
	margin := critical(Alpha, degrees) * math.Sqrt(variance)
	c.Low, c.High = math.Exp(centre-margin), math.Exp(centre+margin)
	return c
}

// ratios returns the functions that were measured well enough, going by the costs that expected gives.
func ratios(self []Pair, n *noise, expected func([2]Summary) [2]Summary) (points []point) {
	for _, p := range self {
		if seen := p.summaries(); seen[0].Mean > 0 && seen[1].Mean > 0 {
			scale, _ := n.moderated(p)
			e := expected(seen)
			v := scale * (n.ofMean(e[0])/square(e[0].Mean) + n.ofMean(e[1])/square(e[1].Mean))
			if v < coarsest {
				points = append(points, newPoint(seen[1].Mean/seen[0].Mean, v))
			}
		}
	}
	return points
}

// roughlyAgree reports whether half of the votes are near the median; if not, no change is common to all.
func roughlyAgree(points []point, centre float64) bool {
	const near = 0.1
	return 2*weightOf(where(points, func(p point) bool {
		return !p.differsFrom(centre) || math.Abs(p.value-centre) <= max(near, math.Abs(centre)/2)
	})) >= weightOf(points)
}

// preferBystanders returns the ratio of the functions that changed far less than the
// median, if there are many: when one change touches most functions, it is still not common to all.
func preferBystanders(points []point, centre float64) float64 {
	isStill := func(p point) bool { return math.Abs(p.value) < math.Abs(centre)/2 }
	still := where(points, isStill)
	moved := median(where(points, func(p point) bool { return !isStill(p) }))
	surely := where(still, func(p point) bool { return p.differsFrom(moved) })
	// Taking out a speedup would make a regression of every function that an optimization left as it was.
	untouched := where(surely, func(p point) bool { return centre < 0 && !p.differsFrom(0) })
	votes := weightOf(points)
	if weightOf(surely) >= bystanders*votes || 2*len(surely) > len(points) ||
		len(untouched) >= fewestUntouched && weightOf(untouched) >= untouchedShare*votes {
		return median(still)
	}
	return centre
}

// paceVariance returns the relative variance that whole runs give the ratio of the sides.
func paceVariance(pace [2][]float64, shape Pair) (variance, degrees float64) {
	var squares float64
	for _, p := range slices.Concat(pace[0], pace[1]) {
		squares += square(p - 1)
	}
	base, next := float64(len(shape.Base.Runs)), float64(len(shape.New.Runs))
	degrees = base + next - 2
	return squares / degrees * (1/base + 1/next), degrees
}

// estimatePace finds how slow each run was within its side, so that a run that
// was slow throughout does not hide a change in one function.
func estimatePace(self []Pair, n *noise) (pace [2][]float64, leverage float64) {
	heavy := heaviest(self, fittedFunctions)
	for side, shape := range self[0].sides() {
		pace[side] = make([]float64, len(shape.Runs))
		for run := range pace[side] {
			var points []point
			for _, p := range heavy {
				s := p.sides()[side]
				if mean := s.Mean(); mean > 0 {
					v := n.variance(mean, s.Sampling) / square(mean)
					points = append(points, point{s.Runs[run]/mean - 1, v, 1 / (v + square(disagreement))})
				}
			}
			if len(points) < 2 {
				return [2][]float64{}, 0
			}
			capHeaviest(points)
			// A mean, unlike the median, leaves no function without spread. Clipping keeps it robust.
			centre, total := median(points), weightOf(points)
			var concentration float64
			pace[side][run] = 1
			for _, p := range points {
				reach := 2 / math.Sqrt(p.weight)
				pace[side][run] += p.weight / total * min(max(p.value, centre-reach), centre+reach)
				concentration += square(p.weight / total)
			}
			leverage = max(leverage, concentration)
		}
	}
	return pace, leverage
}
