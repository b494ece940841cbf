package span

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/profpipe/profpipe/internal/machine/cache"
	"github.com/profpipe/profpipe/internal/spill"
)

// The sizes are for one table, for a sort in memory, and for a sort in files.
func TestStoreOfAnySizeFindsWhatAnIndexDoes(t *testing.T) {
	cache.SetBudget(4 * spill.MiB)
	random := rand.New(rand.NewPCG(1, 1))
	for _, count := range []int{1000, 20_000, 50_000} {
		var all Index[uint64]
		for i := range count {
			start := random.Uint64N(uint64(20 * count))
			all.Add(start, start+1+random.Uint64N(60), uint64(i))
		}
		store := NewStore(Source[Index[uint64]]{
			Spans: slices.Values(slices.Clone(all)), Most: count,
			Table: func(spans Index[uint64]) (Index[uint64], int) {
				spans.Sort()
				return spans, spans.Size()
			},
			Failed: func(err error) { t.Fatal(err) },
		})
		all.Sort()
		for address := uint64(0); address < uint64(20*count); address += 7 {
			got, want := store.Around(address).Find(address), all.Find(address)
			if (got == nil) != (want == nil) || got != nil && got.Value != want.Value {
				t.Fatalf("of %d spans, address %d is in %+v, want %+v", count, address, got, want)
			}
		}
	}
}
