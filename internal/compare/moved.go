package compare

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/profpipe/profpipe/internal/compare/match"
)

// A function's total cost can grow though nothing got slower. Its gain is then the loss of
// something close by in the call graph, in one of three ways:
//
//	a detour    main;f becomes main;wrap;f     a wrapper, or a tail call that is no longer one
//	outlining   main;f becomes main;f;part     a callee that is split off, or no longer inlined
//	a handover  main;f becomes main;g          a split, a merge or a replacement, with a tail call
//
// Closures also hand cost to each other, when they are renumbered.
//
// Each gain and loss is used once, so growth on top of a move is left over. Two functions that both
// sides call from the same place hand nothing over: one that got faster does not excuse the other.

// longestDetour bounds the functions that may come between a caller and its old callee.
const longestDetour = 64

type mover struct {
	gauge
	*callGraph
	// vacated is, by function, what its other calls lost: so much of a gain is no change of its total.
	vacated []float64
	busy    []bool // the functions that a search is in, or has been through
	flat    bool
}

// findMoved sets what moved into each of the rows, which are in the order of their IDs.
// It returns the self cost that went to calls which only the new side has.
func findMoved(g gauge) (outlined float64) {
	grew := func(c Change) bool { return c.Test.Significant() && c.Test.Change > 0 }
	if !slices.ContainsFunc(g.Rows, func(row Row) bool { return grew(row.Total) || grew(row.Self) }) {
		return 0
	}
	suspects := largestFirst(len(g.Rows), func(id functionID) float64 {
		return max(g.Rows[id].Total.Test.Change, g.Rows[id].Self.Test.Change) - g.floor()/4
	})
	m := &mover{
		gauge: g, callGraph: newCallGraph(g, suspects), flat: g.sides.isFlat(),
		vacated: make([]float64, len(g.Rows)), busy: make([]bool, len(g.Rows)),
	}
	for _, caller := range m.callers {
		m.findRenumbering(caller)
	}
	m.findDetours()
	for _, caller := range m.callers {
		outlined += m.findOutlining(caller)
	}
	for _, caller := range m.callers {
		m.findHandovers(caller)
	}
	for _, caller := range m.callers {
		m.findInlining(caller)
	}
	return outlined
}

// findRenumbering gives what some closures lost to the others of their family that the same function calls.
func (m *mover) findRenumbering(caller functionID) {
	families := map[string][]*call{}
	for _, c := range m.from[caller] {
		if !c.clear {
			continue
		}
		if family := match.Family(m.functions[c.callee].Name); family != "" {
			families[family] = append(families[family], c)
		}
	}
	for _, family := range slices.Sorted(maps.Keys(families)) {
		m.pairClosures(families[family])
	}
}

// pairClosures takes the dearest closure of the new side for the dearest of the base, and so on down.
// What one costs beyond its partner is growth, and the rest of its gain came from the others.
func (m *mover) pairClosures(family []*call) {
	type closure struct {
		*call
		newCost float64
	}
	var baseCosts []float64
	var closures []closure
	for _, c := range family {
		baseCosts = append(baseCosts, c.cost[0].Amount)
		closures = append(closures, closure{c, c.cost[0].Amount + c.gain - c.loss})
	}
	slices.Sort(baseCosts)
	slices.SortStableFunc(closures, func(a, b closure) int { return cmp.Compare(a.newCost, b.newCost) })
	losers := slices.DeleteFunc(slices.Clone(family), func(c *call) bool { return c.loss == 0 })
	for rank, c := range closures {
		moved := c.gain - max(0, c.newCost-baseCosts[rank])
		for moved > 0 && len(losers) > 0 {
			loser := losers[0]
			amount := min(moved, loser.loss)
			m.share(amount, loser.noise, []*call{c.call}, true)
			moved -= amount
			loser.loss -= amount
			if loser.loss == 0 {
				losers = losers[1:]
			}
		}
	}
}

func (m *mover) findDetours() {
	taken, noise := make([]float64, len(m.Rows)), make([]float64, len(m.Rows))
	for _, caller := range m.callers {
		if !slices.ContainsFunc(m.from[caller], func(c *call) bool { return c.loss > 0 }) {
			continue
		}
		for _, first := range m.from[caller] {
			if first.gain > 0 && m.from[first.callee] != nil {
				d := detour{mover: m, start: caller, taken: taken, noise: noise, seen: map[functionID]bool{}}
				d.extend([]*call{first})
			}
		}
	}
	for _, caller := range m.callers {
		for _, c := range m.from[caller] {
			if c.clear {
				m.vacated[c.callee] += c.loss
			}
		}
	}
	for id, amount := range taken {
		m.credit(functionID(id), amount, noise[id])
	}
}

// detour is a search for routes of calls that gained, from start to a function whose direct call lost.
type detour struct {
	*mover
	start        functionID
	taken, noise []float64 // by function on the way
	seen         map[functionID]bool
}

func (d *detour) extend(route []*call) {
	at := route[len(route)-1].callee
	d.seen[at] = true
	for _, next := range d.from[at] {
		if next.gain == 0 || route[0].gain == 0 {
			continue
		}
		direct := d.calls[callKey{d.start, next.callee}]
		if direct != nil && direct.loss > 0 && (direct.clear || next.added) {
			d.reroute(direct, route, next)
		}
		if next.gain > 0 && (next.clear || next.added) && !d.seen[next.callee] && len(route) < longestDetour {
			d.extend(append(route, next))
		}
	}
}

func (d *detour) reroute(direct *call, route []*call, last *call) {
	amount := min(direct.loss, last.gain)
	for _, c := range route {
		amount = min(amount, c.gain)
	}
	direct.loss -= amount
	last.gain -= amount
	for _, c := range route {
		c.gain -= amount
		d.taken[c.callee] += amount
		d.noise[c.callee] = max(d.noise[c.callee], direct.noise)
	}
}

// findOutlining gives the self cost that a function lost to its callees, the new ones first.
// It returns what those took.
func (m *mover) findOutlining(caller functionID) float64 {
	if caller == root {
		return 0
	}
	self := m.Rows[caller].Self.Test
	loss, noise := -self.Change, self.Margin/2
	taken := m.share(loss, noise, m.gainers(caller, isAdded), true)
	if -self.Change > self.Margin {
		m.share(loss-taken, noise, m.gainers(caller, isClear), false)
	}
	return taken
}

func isAdded(c *call) bool { return c.added }
func isClear(c *call) bool { return c.clear }

// findHandovers gives what some calls of a function lost to others.
func (m *mover) findHandovers(caller functionID) {
	for _, loser := range m.losers(caller) {
		added := m.gainers(caller, func(c *call) bool { return c.added && c.clear })
		loser.loss -= m.share(loser.loss, loser.noise, added, true)
		// A function that was there before has taken over only if it took all: else the other was just dropped.
		heirs := m.gainers(caller, func(c *call) bool {
			return c.clear && (loser.removed || m.mayHideCaller(loser) || m.mayHideCaller(c))
		})
		matches := func(c *call) bool {
			return math.Abs(c.gain-loser.loss) <= clearly*math.Hypot(c.noise, loser.noise)
		}
		if i := slices.IndexFunc(heirs, matches); i >= 0 {
			heirs = heirs[i : i+1]
		} else if loser.loss > gainOf(heirs)+clearly*loser.noise {
			continue
		}
		loser.loss -= m.share(loser.loss, loser.noise, heirs, true)
	}
}

// mayHideCaller reports whether the callee may really be called by one of its seeming siblings.
func (m *mover) mayHideCaller(c *call) bool {
	// With no stacks any function may be, but in a recording of fixed duration every gain has its loss.
	return m.flat && m.Common.Known || c.callee != root && m.functions[c.callee].HidesCaller
}

// losers returns the calls from a function that clearly lost. Small calls come and
// go by chance, so those that went count as one, and only beyond those that came.
func (m *mover) losers(caller functionID) (losers []*call) {
	small := &call{callKey: callKey{caller, root}, removed: true}
	for _, c := range m.from[caller] {
		switch {
		case c.clear && c.loss > 0:
			losers = append(losers, c)
		case !c.clear && (c.added || c.removed):
			small.loss += c.loss - c.gain
			small.cost = small.cost.plus(c.cost)
		}
	}
	small.noise = m.noiseOf(small.cost)
	if small.loss > small.noise {
		losers = append(losers, small)
	}
	return losers
}

// findInlining notes the self cost that a function may have got from its callees.
func (m *mover) findInlining(caller functionID) {
	if caller == root {
		return
	}
	for _, c := range m.losers(caller) {
		m.Rows[caller].movedSelf += c.loss
	}
}

func (m *mover) gainers(caller functionID, wanted func(*call) bool) (gainers []*call) {
	for _, c := range m.from[caller] {
		if c.gain > 0 && wanted(c) {
			gainers = append(gainers, c)
		}
	}
	return gainers
}

func gainOf(calls []*call) (gain float64) {
	for _, c := range calls {
		gain += c.gain
	}
	return gain
}

// share divides a loss among calls by their gains, and returns how much of it they took.
// If reshaped is set the calls themselves changed, so that the cost may have gone on to any callee below.
func (m *mover) share(loss, noise float64, gainers []*call, reshaped bool) (taken float64) {
	gain := gainOf(gainers)
	if loss <= 0 || gain == 0 {
		return 0
	}
	fraction := min(1, loss/gain)
	for _, c := range gainers {
		amount := fraction * c.gain
		c.gain -= amount
		m.passDown(c.callee, m.credit(c.callee, amount, noise), noise, reshaped)
	}
	return fraction * gain
}

// credit notes that cost moved into a function, and returns how much that added to its total.
func (m *mover) credit(id functionID, amount, noise float64) float64 {
	swapped := min(amount, m.vacated[id])
	m.vacated[id] -= swapped
	row := &m.Rows[id]
	row.Moved += amount - swapped
	row.moveNoise = max(row.moveNoise, noise)
	return amount - swapped
}

// passDown lets a function keep what moved into it as self cost, and gives the rest to its callees.
func (m *mover) passDown(id functionID, amount, noise float64, reshaped bool) {
	row := &m.Rows[id]
	kept := min(amount, max(0, row.Self.Test.Change-row.movedSelf))
	row.movedSelf += kept
	// Ever smaller amounts would take ever more routes.
	if amount-kept < 1e-4*m.Base.Cost || m.busy[id] {
		return
	}
	m.busy[id] = true
	callees := m.gainers(id, func(c *call) bool { return c.added || reshaped && c.clear })
	m.share(amount-kept, noise, callees, true)
	m.busy[id] = false
}
