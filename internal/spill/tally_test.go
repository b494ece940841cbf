package spill_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

func TestTallyGivesSortedSumsAtAnyBudget(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	for seed, budget := range []spill.Bytes{0, 2 * spill.KiB, 50 * spill.KiB, 400 * spill.KiB, spill.GiB} {
		random, tally := rand.New(rand.NewPCG(uint64(seed), 1)), spill.NewTally(budget)
		for range 2 { // the second time, after Reset
			sums, paths := map[string]uint64{}, map[string][]string{}
			for range min(200+int(budget)/2, 20_000) {
				path := make([]string, random.IntN(14))
				for i := range path {
					path[i] = strings.Repeat("x", random.IntN(2)) + fmt.Sprint(random.IntN(1 + i*i*i/9))[random.IntN(2):]
				}
				n, key := random.Uint64N(100), fmt.Sprintf("%q", path)
				sums[key], paths[key] = sums[key]+n, path
				if err := tally.AddStrings(spill.Totals{Weight: wire.WeightOf(n).Neg(), Count: n}, path...); err != nil {
					t.Fatal(err)
				}
			}
			for range 2 {
				checkOrder(t, tally, slices.SortedFunc(maps.Values(paths), slices.Compare), sums)
			}
			if left, err := os.ReadDir(os.TempDir()); err != nil || len(left) > 0 {
				t.Errorf("TMPDIR holds %v (%v)", left, err)
			}
			tally.Reset()
		}
		tally.Close()
	}
}

func checkOrder(t *testing.T, tally *spill.Tally, want [][]string, sums map[string]uint64) {
	t.Helper()
	var last []string
	err := tally.Each(func(path []string, shared int, totals spill.Totals) error {
		common := 0
		for common < min(len(path), len(last)) && path[common] == last[common] {
			common++
		}
		n := sums[fmt.Sprintf("%q", path)]
		if len(want) == 0 || !slices.Equal(path, want[0]) || shared != common || totals != (spill.Totals{Weight: wire.WeightOf(n).Neg(), Count: n}) {
			return fmt.Errorf("after %q came %q, sharing %d, with %v", last, path, shared, totals)
		}
		last, want = want[0], want[1:]
		return nil
	})
	if err != nil || len(want) > 0 {
		t.Fatalf("%v; %d paths are missing", err, len(want))
	}
}

func TestSpillingSaysWhatToDoWhenItCannot(t *testing.T) {
	t.Setenv("TMPDIR", "/no/such/folder")
	err := spill.NewTally(0).AddStrings(spill.Totals{}, "a")
	if err == nil || !strings.Contains(err.Error(), "cannot spill to /no/such/folder") || !strings.Contains(err.Error(), "--memory") {
		t.Errorf("got %v", err)
	}
}
