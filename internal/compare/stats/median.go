package stats

import (
	"cmp"
	"math"
	"slices"
)

// point is one function's evidence of a ratio, as a logarithm.
type point struct{ value, variance, weight float64 }

// disagreement is how much unchanged functions differ anyway. It stops the
// heaviest ones from outvoting the rest just by being measured well.
const disagreement = 0.02

func newPoint(ratio, relativeVariance float64) point {
	return point{math.Log(ratio), relativeVariance, 1 / (relativeVariance + square(disagreement))}
}

// differsFrom reports whether the point is surely not at value.
func (p point) differsFrom(value float64) bool {
	return square(p.value-value) > square(2.5)*(p.variance+square(disagreement/4))
}

func weightOf(points []point) (sum float64) {
	for _, p := range points {
		sum += p.weight
	}
	return sum
}

func where(points []point, keep func(point) bool) []point {
	return slices.DeleteFunc(slices.Clone(points), func(p point) bool { return !keep(p) })
}

// capHeaviest leaves no point more than a third of the votes, and returns the others.
func capHeaviest(points []point) []point {
	slices.SortStableFunc(points, func(a, b point) int { return cmp.Compare(b.weight, a.weight) })
	if len(points) > 1 {
		points[0].weight = min(points[0].weight, weightOf(points[1:])/2)
	}
	return slices.Clone(points[1:])
}

// median returns the weighted median of points, which it sorts. A tie goes to the value nearer 0.
func median(points []point) float64 {
	slices.SortStableFunc(points, func(a, b point) int { return cmp.Compare(a.value, b.value) })
	half := weightOf(points) / 2
	var below float64
	for i, p := range points[:len(points)-1] {
		below += p.weight
		winsTie := math.Abs(p.value) < math.Abs(points[i+1].value)
		if below > half*(1+rounding) || below >= half*(1-rounding) && winsTie {
			return p.value
		}
	}
	return points[len(points)-1].value
}

// medianVariance returns the variance of the weighted median.
func medianVariance(points []point) float64 {
	var sum float64
	for _, p := range points {
		sum += square(p.weight) * p.variance
	}
	efficiency := math.Pi / 2
	if len(points) < 3 {
		efficiency = 1.2
	}
	return efficiency * sum / square(weightOf(points))
}
