package compare

import (
	"cmp"
	"maps"
	"slices"

	"github.com/profpipe/profpipe/internal/compare/runs"
)

const (
	// mostSuspects and mostCalls bound the call graph, which in full can be as large as the paths.
	mostSuspects = 1024
	mostCalls    = 1 << 16
	// stray is the share of a call's cost that the other side may have, from broken stacks, for it to count as absent.
	stray = 0.02
)

// call is an edge of the call graph. A path counts towards the outermost call of each
// of its functions, so the calls of a function add up to its total cost.
type call struct {
	callKey
	cost costs
	// gain and loss are how much the cost rose or fell, less what has been found to have moved.
	gain, loss float64
	noise      float64
	clear      bool // the change is more than noise
	added      bool // only the new side has the call
	removed    bool // only the base has it
}

type callKey struct{ caller, callee functionID }

// callGraph holds the calls near the functions that grew: those from and to them, and all from their callers.
type callGraph struct {
	calls   map[callKey]*call
	from    map[functionID][]*call // in order of callee
	callers []functionID           // the keys of from, in order
}

// newCallGraph returns the graph around suspects, or around as many of the first as fit.
func newCallGraph(g gauge, suspects []functionID) *callGraph {
	graph := &callGraph{from: map[functionID][]*call{}}
	for limit := mostSuspects; graph.calls == nil; limit /= 4 {
		graph.calls = g.sides.sumCalls(len(g.Rows), suspects[:min(len(suspects), limit)], limit)
	}
	for _, c := range graph.calls {
		c.measure(g)
		graph.from[c.caller] = append(graph.from[c.caller], c)
	}
	graph.callers = slices.Sorted(maps.Keys(graph.from))
	for _, calls := range graph.from {
		slices.SortFunc(calls, func(a, b *call) int { return cmp.Compare(a.callee, b.callee) })
	}
	return graph
}

func (c *call) measure(g gauge) {
	change := g.growthOf(c.cost)
	c.gain, c.loss, c.noise = max(change, 0), max(-change, 0), g.noiseOf(c.cost)
	c.clear = c.gain+c.loss > clearly*c.noise
	c.added = c.cost[0].Amount <= stray*c.gain
	c.removed = c.cost[1].Amount <= stray*c.loss
}

// sumCalls returns nil if there are too many calls, unless the limit on callers is already 1.
func (s *sides) sumCalls(functions int, suspects []functionID, limit int) map[callKey]*call {
	isSuspect := make([]bool, functions)
	for _, id := range suspects {
		isSuspect[id] = true
	}
	isCaller := slices.Clone(isSuspect)
	for _, id := range s[1].heaviestCallers(isSuspect, limit) {
		isCaller[id] = true
	}
	calls, full := map[callKey]*call{}, false
	find := func(key callKey) *call {
		if key.caller != root && !isCaller[key.caller] && !isSuspect[key.callee] {
			return nil
		}
		full = full || len(calls) == mostCalls && limit > 1
		if calls[key] == nil && !full {
			calls[key] = &call{callKey: key}
		}
		return calls[key]
	}
	outer := make(outermost, functions)
	for side := range s {
		var along []*call // beside the path
		s[side].eachPath(func(path []functionID, shared int, cost runs.Cost) {
			along = along[:shared]
			for i := shared; i < len(path); i++ {
				along = append(along, nil)
				if outer.isAt(path, i) {
					along[i] = find(callKey{callerAt(path, i), path[i]})
				}
			}
			for _, c := range along {
				if c != nil {
					c.cost[side] = c.cost[side].Plus(cost)
				}
			}
		})
	}
	if full {
		return nil
	}
	return calls
}

// heaviestCallers returns the functions that spend most on calling the given ones.
func (s *side) heaviestCallers(isCallee []bool, limit int) []functionID {
	spent := make([]float64, len(isCallee))
	s.eachPath(func(path []functionID, _ int, c runs.Cost) {
		for i, id := range path[1:] {
			if isCallee[id] {
				spent[path[i]] += c.Amount
			}
		}
	})
	callers := largestFirst(len(spent), func(id functionID) float64 { return spent[id] })
	return callers[:min(len(callers), limit)]
}

// largestFirst returns the functions whose size is above 0.
func largestFirst(functions int, size func(functionID) float64) (ids []functionID) {
	for id := range functionID(functions) {
		if size(id) > 0 {
			ids = append(ids, id)
		}
	}
	slices.SortStableFunc(ids, func(a, b functionID) int { return cmp.Compare(size(b), size(a)) })
	return ids
}
