package stats

import (
	"math"

	"gonum.org/v1/gonum/mathext"
)

// manyDegrees stands for a variance that is known: Student's t is then as good as normal.
const manyDegrees = 1e4

// twoSided returns the chance that Student's t is further from 0 than t.
func twoSided(t, degrees float64) float64 {
	if degrees >= manyDegrees {
		return math.Erfc(math.Abs(t) / math.Sqrt2)
	}
	return mathext.RegIncBeta(degrees/2, 0.5, degrees/(degrees+t*t))
}

// critical returns the t whose twoSided is alpha.
func critical(alpha, degrees float64) float64 {
	if degrees >= manyDegrees {
		return mathext.NormalQuantile(1 - alpha/2)
	}
	x := mathext.InvRegIncBeta(degrees/2, 0.5, alpha)
	return math.Sqrt(degrees * (1 - x) / x)
}

// logChiSquare returns the mean and variance of the logarithm of a variance's
// estimate, relative to the true variance.
func logChiSquare(degrees float64) (mean, variance float64) {
	return mathext.Digamma(degrees/2) - math.Log(degrees/2), mathext.Zeta(2, degrees/2)
}

// rankedNormal describes the rank-th smallest of n absolute values of a standard
// normal: its typical size, and the chance that it exceeds z.
func rankedNormal(rank, n int, z float64) (typical, chance float64) {
	k, rest := float64(rank), float64(n-rank+1)
	return mathext.NormalQuantile(0.5 + k/(k+rest)/2), 1 - mathext.RegIncBeta(k, rest, math.Erf(z/math.Sqrt2))
}

func square(x float64) float64 { return x * x }
