package span_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/profpipe/profpipe/internal/machine/span"
)

func TestHoldingEqualsAPlainSearch(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var x span.Index[int]
		for i := range random.IntN(30) {
			start := random.Uint64N(50)
			x.Add(start, start+random.Uint64N(20), i)
		}
		x.Sort()
		for address := range uint64(75) {
			var want []int
			for i, s := range slices.Backward(x) {
				if s.Start <= address && address < s.Limit {
					want = append(want, i)
				}
			}
			if got := slices.Collect(x.Holding(address)); !slices.Equal(got, want) {
				t.Fatalf("%v holds %d at %v, want %v", x, address, got, want)
			}
		}
	}
}
