package compare

import (
	"cmp"
	"maps"
	"slices"
)

// A wrapper that was put in, or code that was split off or is no longer inlined,
// is a new function with a large total cost, and yet nothing got slower.

// edge is a call, directly or through functions that only the new side has.
type edge struct{ caller, callee functionID }

// takeover weighs what an old function's new callees cost against what it lost.
type takeover struct{ gained, freed float64 }

// findMoved sets the Moved of the rows, which are in the order of their IDs.
func findMoved(r *Result) {
	// Rows are too large to look at for every frame of every path.
	added, bypassed := make([]bool, len(r.Rows)), make([]bool, len(r.Rows))
	for id := range r.Rows {
		added[id], bypassed[id] = r.Rows[id].Total.Base == 0, r.Rows[id].Total.New == 0
	}
	isNew := func(id functionID) bool { return added[id] }
	callers := map[functionID]*takeover{}
	// The base's cost of the calls that now go through new functions, less what remains of it.
	rerouted := map[edge]float64{}
	r.sides[1].eachDetour(isNew, func(caller functionID, rest []functionID, length int, c pathCost) {
		if callers[caller] == nil {
			callers[caller] = &takeover{}
		}
		if callers[caller].gained += c.mean / r.Discount; length < len(rest) {
			rerouted[edge{caller, rest[length]}], bypassed[rest[length]] = 0, true
		}
	})
	if len(callers) == 0 {
		return
	}
	detoured := make([]bool, len(r.Rows))
	for id, t := range callers {
		if id != root {
			detoured[id], t.freed = true, max(0, -r.Rows[id].Self.Test.Change)
		}
	}
	for side, sign := range []float64{1, -1 / r.Discount} {
		r.sides[side].eachPath(func(path []functionID, c pathCost) {
			caller := root
			for _, id := range path {
				if bypassed[id] && (caller == root && callers[root] != nil || caller != root && detoured[caller]) {
					if _, ok := rerouted[edge{caller, id}]; ok || r.Rows[id].Total.New == 0 {
						rerouted[edge{caller, id}] += sign * c.mean
					}
				}
				caller = id
			}
		})
	}
	for _, e := range slices.SortedFunc(maps.Keys(rerouted), func(a, b edge) int { return cmp.Compare(a.callee, b.callee) }) {
		callers[e.caller].freed += max(0, rerouted[e])
	}

	seen := newMarks(len(r.Rows))
	r.sides[1].eachDetour(isNew, func(caller functionID, rest []functionID, _ int, c pathCost) {
		t := callers[caller]
		seen.reset()
		for _, id := range rest {
			if isNew(id) && seen.first(id) {
				r.Rows[id].Moved += c.mean / r.Discount * min(1, t.freed/t.gained)
			}
		}
	})
}

// eachDetour visits the first run of new functions in each path: its caller,
// the path from there on, and the run's length.
func (s *side) eachDetour(isNew func(functionID) bool, visit func(caller functionID, rest []functionID, length int, c pathCost)) {
	s.eachPath(func(path []functionID, c pathCost) {
		start := slices.IndexFunc(path, isNew)
		if start < 0 {
			return
		}
		caller, end := root, start
		if start > 0 {
			caller = path[start-1]
		}
		for end < len(path) && isNew(path[end]) {
			end++
		}
		visit(caller, path[start:], end-start, c)
	})
}
