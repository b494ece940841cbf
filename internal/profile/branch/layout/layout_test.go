package layout_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/profpipe/profpipe/internal/profile/branch/layout"
)

func nodes(n int, size, count uint64) []layout.Node {
	return slices.Repeat([]layout.Node{{Size: size, Count: count}}, n)
}

// edges takes triples of source, target and count.
func edges(triples ...[3]int) (list []layout.Edge) {
	for _, t := range triples {
		list = append(list, layout.Edge{From: t[0], To: t[1], Count: uint64(t[2])})
	}
	return list
}

func TestScore(t *testing.T) {
	// A fall-through, 256 bytes forwards, 340 backwards, and two out of reach.
	blocks := []layout.Node{{Size: 74}, {Size: 256}, {Size: 10}, {Size: 1024}, {Size: 1}}
	list := edges([3]int{0, 1, 7}, [3]int{0, 2, 100}, [3]int{2, 0, 1000}, [3]int{2, 4, 5}, [3]int{4, 0, 5})
	if got := layout.Score(blocks, list, []int{0, 1, 2, 3, 4}); got != 70+75+500 {
		t.Errorf("score %v, want 645", got)
	}
}

func TestOrderBlocks(t *testing.T) {
	for name, c := range map[string]struct {
		edges []layout.Edge
		want  []int
	}{
		"the hot arm falls through": {edges([3]int{0, 1, 1}, [3]int{0, 2, 99}, [3]int{1, 3, 1}, [3]int{2, 3, 99}), []int{0, 2, 3, 1}},
		"the entry stays first":     {edges([3]int{2, 0, 100}, [3]int{0, 2, 2}, [3]int{2, 1, 1}), []int{0, 2, 1}},
		"a chain is cut to admit an arm": {
			edges([3]int{0, 1, 60}, [3]int{0, 2, 40}, [3]int{2, 1, 40}), []int{0, 2, 1}},
	} {
		if got := layout.OrderBlocks(nodes(len(c.want), 16, 1), c.edges); !slices.Equal(got, c.want) {
			t.Errorf("%s: order %v, want %v", name, got, c.want)
		}
	}
}

func randomGraph(r *rand.Rand, n int) (blocks []layout.Node, list []layout.Edge) {
	for i := range n {
		blocks = append(blocks, layout.Node{Size: r.Uint64N(60), Count: r.Uint64N(1000)})
		for _, to := range r.Perm(n)[:min(n, 2)] {
			list = append(list, layout.Edge{From: i, To: to, Count: r.Uint64N(1000)})
		}
	}
	return blocks, list
}

func checkPermutation(t *testing.T, order []int, n int) {
	t.Helper()
	sorted := slices.Compact(slices.Sorted(slices.Values(order)))
	if len(order) != n || len(sorted) != n || sorted[n-1] != n-1 {
		t.Fatalf("%v is no order of %d nodes", order, n)
	}
}

func bestScore(blocks []layout.Node, list []layout.Edge, order []int, fixed int) (best float64) {
	if fixed == len(order) {
		return layout.Score(blocks, list, order)
	}
	for i := fixed; i < len(order); i++ {
		order[fixed], order[i] = order[i], order[fixed]
		best = max(best, bestScore(blocks, list, order, fixed+1))
		order[fixed], order[i] = order[i], order[fixed]
	}
	return best
}

func TestBlockOrdersAreNearlyTheBest(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var got, best float64
	for range 200 {
		blocks, list := randomGraph(r, 7)
		order := layout.OrderBlocks(blocks, list)
		got += layout.Score(blocks, list, order)
		best += bestScore(blocks, list, order, 1)
	}
	if got < 0.97*best {
		t.Errorf("the orders reach %.1f%% of the best scores", 100*got/best)
	}
}

func TestOrdersAreWholeAndRepeatable(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for n := 1; n < 300; n += 7 {
		blocks, list := randomGraph(r, n)
		order := layout.OrderBlocks(blocks, list)
		checkPermutation(t, order, n)
		if order[0] != 0 || !slices.Equal(order, layout.OrderBlocks(blocks, list)) {
			t.Fatalf("the order %v moves the entry, or changes from run to run", order)
		}
		checkPermutation(t, layout.OrderFunctions(blocks, list), n)
	}
}

func TestOrderFunctions(t *testing.T) {
	for name, c := range map[string]struct {
		functions []layout.Node
		calls     []layout.Edge
		want      []int
	}{
		"callees follow their main caller": {
			nodes(4, 100, 10), edges([3]int{3, 1, 50}, [3]int{2, 1, 5}, [3]int{1, 0, 50}), []int{2, 3, 1, 0}},
		"dense groups come first": {
			[]layout.Node{{Size: 10, Count: 1}, {Size: 10, Count: 9}}, nil, []int{1, 0}},
		"a group stays within a huge page": {
			[]layout.Node{{Size: 3 << 19, Count: 1}, {Size: 3 << 19, Count: 2}}, edges([3]int{0, 1, 9}), []int{1, 0}},
		"a big cold callee stays away": {
			[]layout.Node{{Size: 10, Count: 1000}, {Size: 1000, Count: 1}, {Size: 10, Count: 500}}, edges([3]int{0, 1, 1}), []int{0, 2, 1}},
	} {
		if got := layout.OrderFunctions(c.functions, c.calls); !slices.Equal(got, c.want) {
			t.Errorf("%s: order %v, want %v", name, got, c.want)
		}
	}
}

// An interpreter's loop is the hard case: one block is linked to all the others.
func BenchmarkInterpreter(b *testing.B) {
	const handlers = 2000
	r := rand.New(rand.NewPCG(5, 6))
	var list []layout.Edge
	for i := range handlers {
		count, first := 1+r.IntN(1000), 1+3*i
		list = append(list, edges([3]int{0, first, count}, [3]int{first, first + 1, count / 3}, [3]int{first, first + 2, count - count/3},
			[3]int{first + 1, first + 2, count / 3}, [3]int{first + 2, 0, count})...)
	}
	for b.Loop() {
		layout.OrderBlocks(nodes(1+3*handlers, 8, 1), list)
	}
}

func BenchmarkStraightLine(b *testing.B) {
	const n = 20000
	var list []layout.Edge
	for i := range n - 1 {
		list = append(list, layout.Edge{From: i, To: i + 1, Count: 5})
	}
	for b.Loop() {
		layout.OrderBlocks(nodes(n, 8, 1), list)
	}
}
