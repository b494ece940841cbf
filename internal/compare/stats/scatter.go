package stats

import (
	"math"
	"slices"
)

// scatterFunctions keeps out the light functions, whose one or two samples are often equal by chance.
const scatterFunctions = 60

// scatterNoise is for one run a side whose counts are unknown. Most functions
// did not change, so the differences of the steadier ones show what a sample weighs.
func scatterNoise(self []Pair, quantum float64) noise {
	least := noise{basis: FromScatter, perSample: quantum, degrees: manyDegrees}
	heavy := heaviest(self, scatterFunctions)
	inBase := func(p Pair) bool { return p.Base.Mean() > 0 }
	if len(heavy) < 2 || !slices.ContainsFunc(heavy, inBase) {
		return least
	}
	distances := distancesFrom(1, heavy)
	var ratios []point
	for _, p := range heavy {
		if base, next := p.Base.Mean(), p.New.Mean(); base > 0 && next > 0 {
			ratios = append(ratios, point{value: math.Log(next / base), weight: 1})
		}
	}
	if len(ratios) > 0 {
		// The function at the median differs from it by nothing, which proves nothing.
		beyond := distancesFrom(math.Exp(median(ratios)), heavy)[1:]
		if beyond[steadyRank(beyond)-1] < distances[steadyRank(distances)-1] {
			distances = beyond
		}
	}
	rank := steadyRank(distances)
	distance := distances[rank-1]
	typical, chance := rankedNormal(rank, len(distances), distance/math.Sqrt(quantum))
	if chance > Alpha/5 {
		return least
	}
	return noise{basis: FromScatter, perSample: max(square(distance/typical), quantum), degrees: float64(rank)}
}

// steadyRank picks a function a little below the median, which real changes seldom reach.
func steadyRank(distances []float64) int { return max(1, (2*len(distances)+2)/5) }

// distancesFrom returns, in order, how many standard deviations each pair would
// be from the ratio if a sample weighed 1.
func distancesFrom(ratio float64, pairs []Pair) []float64 {
	distances := make([]float64, len(pairs))
	for i, p := range pairs {
		deviation := math.Sqrt(p.Base.Sampling + p.New.Sampling/square(ratio))
		distances[i] = math.Abs(p.New.Mean()/ratio-p.Base.Mean()) / deviation
	}
	slices.Sort(distances)
	return distances
}
