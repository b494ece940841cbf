package layout

import (
	"cmp"
	"slices"
)

const (
	// maxGroupSize is one huge page: farther apart than that, neighbours share nothing.
	maxGroupSize = 2 << 20
	// maxDilution keeps a lukewarm callee from pushing hot functions apart.
	maxDilution = 8
)

// group is a run of functions.
type group struct {
	functions []int
	size      uint64
	heat      float64 // bytes executed
}

func (g *group) density() float64 { return g.heat / float64(g.size) }

// OrderFunctions returns an order that puts each function soon after its most
// frequent caller, and the densest such groups first. A function's Count is
// that of its average byte, and each pair of functions has one edge at most.
func OrderFunctions(functions []Node, calls []Edge) []int {
	hottestCall := make([]Edge, len(functions))
	for _, call := range calls {
		if call.From != call.To && call.Count > hottestCall[call.To].Count {
			hottestCall[call.To] = call
		}
	}
	groups, leader := make([]group, len(functions)), make([]int, len(functions))
	for i, f := range functions {
		size := max(f.Size, 1)
		groups[i], leader[i] = group{[]int{i}, size, float64(f.Count) * float64(size)}, i
	}
	byDensity := func(a, b int) int { return cmp.Compare(groups[b].density(), groups[a].density()) }

	// A function leads its group until its own turn, as only callees' groups move.
	for _, callee := range slices.SortedStableFunc(slices.Values(leader), byDensity) {
		call := hottestCall[callee]
		caller := call.From
		for leader[caller] != caller {
			leader[caller] = leader[leader[caller]]
			caller = leader[caller]
		}
		if call.Count == 0 || caller == callee {
			continue
		}
		into, from := &groups[caller], &groups[callee]
		merged := group{size: into.size + from.size, heat: into.heat + from.heat}
		if merged.size > maxGroupSize || merged.density()*maxDilution < into.density() {
			continue
		}
		merged.functions = append(into.functions, from.functions...)
		*into, *from, leader[callee] = merged, group{}, caller
	}

	var leaders, order []int
	for i := range leader {
		if leader[i] == i {
			leaders = append(leaders, i)
		}
	}
	slices.SortStableFunc(leaders, byDensity)
	for _, i := range leaders {
		order = append(order, groups[i].functions...)
	}
	return order
}
