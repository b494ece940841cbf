package compare

import (
	"math"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/compare/runs"
	"github.com/profpipe/profpipe/internal/compare/stats"
)

// The search goes down, from the function that grew most to the deepest one
// that holds most of that growth. It then goes up that function's callers, for
// one that grew while the function's other uses did not.

// trail is a path that the search still follows, and how far along it the search is.
type trail struct {
	path runs.PathID
	at   int32
}

// trails holds those of the base, then those of the new side.
type trails [2][]trail

// costs is the cost of some paths on both sides.
type costs [2]pathCost

type search struct {
	*Result
	tester *stats.Tester
	seen   *marks
}

// findCause needs the rows in the order of their IDs.
func findCause(r *Result, tester *stats.Tester) *Cause {
	var top functionID
	var growth float64
	for id := range r.Rows {
		if g := r.Rows[id].growth(); g > growth {
			top, growth = functionID(id), g
		}
	}
	if growth <= min(r.Threshold(), defaultThreshold)*r.Base.Cost*(1+rounding) {
		return nil
	}
	s := search{r, tester, newMarks(len(r.Rows))}
	chain, blamed, growth := s.ascend(s.descend(top, growth))
	below := s.follow(chain[blamed], chain[:blamed])
	slices.Reverse(chain)
	c := &Cause{Growth: growth, New: r.Rows[chain[len(chain)-1-blamed]].Total.Base == 0}
	for i, id := range append(chain, below...) {
		if i < len(chain)-blamed {
			c.Path = append(c.Path, r.functions[id].Name)
		} else {
			c.SpentIn = append(c.SpentIn, r.functions[id].Name)
		}
	}
	return c
}

func (s *search) growthOf(c costs) float64 { return c[1].mean/s.Discount - c[0].mean }

// rate returns growth relative to the old cost.
func (s *search) rate(c costs) float64 {
	return s.growthOf(c) / max(c[0].mean, math.SmallestNonzeroFloat32)
}

func (c costs) without(part costs) costs {
	for i := range c {
		c[i] = pathCost{max(0, c[i].mean-part[i].mean), max(0, c[i].sampling-part[i].sampling)}
	}
	return c
}

// isTrunk reports whether a function is a way to everything, or to nowhere known, and so explains nothing.
func (s *search) isTrunk(id functionID) bool {
	row := &s.Rows[id]
	name := s.functions[id].Name
	return name == "main" || name == "main.main" || strings.HasPrefix(name, "[") ||
		row.Total.Base >= 0.95*s.Base.Cost && row.Total.New >= 0.95*s.New.Cost
}

// through returns the paths with a function, each at its outermost call.
func (s *search) through(id functionID) (found trails) {
	for side := range found {
		for path, c := range s.sides[side].costs {
			if at := slices.Index(s.sides[side].Paths.At(runs.PathID(path)), id); at >= 0 && c.mean > 0 {
				found[side] = append(found[side], trail{runs.PathID(path), int32(at)})
			}
		}
	}
	return found
}

// each visits the trails.
func (s *search) each(all trails, visit func(side int, path []functionID, at int, c pathCost)) {
	for side, list := range all {
		for _, t := range list {
			visit(side, s.sides[side].Paths.At(t.path), int(t.at), s.sides[side].costs[t.path])
		}
	}
}

// advance moves each trail to where step says, and drops it if that is negative.
func (s *search) advance(all *trails, step func(path []functionID, at int) int) {
	for side, list := range all {
		all[side] = list[:0]
		for _, t := range list {
			if at := step(s.sides[side].Paths.At(t.path), int(t.at)); at >= 0 {
				all[side] = append(all[side], trail{t.path, int32(at)})
			}
		}
	}
}

// descend returns the deepest function below from that holds most of its growth.
func (s *search) descend(from functionID, growth float64) functionID {
	all, visited := s.through(from), []functionID{from}
	below, depths := make([]costs, len(s.Rows)), make([]float64, len(s.Rows))
	for {
		var whole costs
		clear(below)
		clear(depths)
		s.each(all, func(side int, path []functionID, at int, c pathCost) {
			whole[side].add(c)
			s.seen.reset()
			for depth, id := range path[at+1:] {
				if s.seen.first(id) {
					below[id][side].add(c)
					depths[id] += float64(side*depth) * c.mean
				}
			}
		})
		for _, id := range visited {
			below[id] = costs{}
		}
		next, most := s.deepestHolder(below, depths, growth)
		if !most {
			// Several changes add up here. Follow the largest, unless everything below grew alike.
			var own float64
			next, own = s.largestPart(below)
			concentrated := own >= growth/4 && s.Rows[next].growth() > 0 && s.rate(below[next]) > 2*s.rate(whole)
			trunk := s.isTrunk(from) && own > 0 && (s.Rows[next].growth() > 0 || own > growth/2)
			if own <= s.Rows[from].Self.Test.Change || !concentrated && !trunk {
				return from
			}
			growth = own
		}
		s.advance(&all, func(path []functionID, at int) int {
			if i := slices.Index(path[at+1:], next); i >= 0 {
				return at + 1 + i
			}
			return -1
		})
		from, visited = next, append(visited, next)
	}
}

// deepestHolder finds the deepest function that surely grew, and holds more than half of the growth.
func (s *search) deepestHolder(below []costs, depths []float64, growth float64) (found functionID, ok bool) {
	deepest := -1.0
	for id, c := range below {
		if own := s.Rows[id].growth(); own > 0 && s.growthOf(c)-s.Rows[id].Moved > growth/2 && depths[id]/c[1].mean > deepest {
			found, deepest = functionID(id), depths[id]/c[1].mean
		}
	}
	return found, deepest >= 0
}

// largestPart finds the function that grew most, among those that surely did if there are any.
func (s *search) largestPart(below []costs) (found functionID, growth float64) {
	sure := false
	for id, c := range below {
		g, significant := s.growthOf(c)-s.Rows[id].Moved, s.Rows[id].growth() > 0
		if g > 0 && (significant && !sure || significant == sure && g > growth) {
			found, growth, sure = functionID(id), g, significant
		}
	}
	return found, growth
}

// neighbours sums the trails by the function that step leads to, and returns the
// one that grew most. A trail that leads nowhere counts for root.
func (s *search) neighbours(all trails, step func(path []functionID, at int) int) (best functionID, part, whole costs) {
	sums := map[functionID]*costs{}
	var order []functionID
	s.each(all, func(side int, path []functionID, at int, c pathCost) {
		id := root
		if next := step(path, at); next >= 0 {
			id = path[next]
		}
		if sums[id] == nil {
			sums[id], order = &costs{}, append(order, id)
		}
		sums[id][side].add(c)
		whole[side].add(c)
	})
	best = root
	for i, id := range order {
		if i == 0 || s.growthOf(*sums[id]) > s.growthOf(part) {
			best, part = id, *sums[id]
		}
	}
	return best, part, whole
}

// take moves the trails by step, and keeps those that arrive at id.
func (s *search) take(all *trails, step func(path []functionID, at int) int, id functionID) {
	s.advance(all, func(path []functionID, at int) int {
		if next := step(path, at); next >= 0 && path[next] == id {
			return next
		}
		return -1
	})
}

// toCaller steps to the outermost call of the caller, which skips recursion.
func toCaller(path []functionID, at int) int {
	if at == 0 {
		return -1
	}
	return slices.Index(path, path[at-1])
}

// toCallee steps past the innermost call of the function, which skips recursion.
func toCallee(path []functionID, at int) int {
	last := len(path) - 1
	for path[last] != path[at] {
		last--
	}
	if last == len(path)-1 {
		return -1
	}
	return last + 1
}

// ascend returns the chain of callers through which a function grew most, from
// the function to a root; the index of the one to blame; and its growth.
func (s *search) ascend(from functionID) (chain []functionID, blamed int, growth float64) {
	all, chain := s.through(from), []functionID{from}
	growth = s.Rows[from].Total.Test.Change - s.Rows[from].Moved
	for {
		caller, part, whole := s.neighbours(all, toCaller)
		if caller == root {
			return chain, blamed, growth
		}
		switch {
		case s.isTrunk(caller):
		case s.growthOf(part) > growth/2 && s.growsAlone(part, whole.without(part)):
			blamed, growth = len(chain), max(s.growthOf(part)-s.Rows[caller].Moved, s.Rows[caller].growth())
		case blamed == len(chain)-1 && s.growthOf(part) > growth/2 && s.growsThroughout(caller, part):
			blamed, growth = len(chain), s.Rows[caller].growth()
		}
		s.take(&all, toCaller, caller)
		chain = append(chain, caller)
	}
}

// growsAlone reports whether one use of a function grew while its other uses, which
// would have shown it if the function itself were slower, did not.
func (s *search) growsAlone(part, others costs) bool {
	rate := s.rate(part)
	// Uses that are gone show nothing: they may be this very one, under a new caller.
	if min(others[0].mean, others[1].mean/s.Discount) < s.growthOf(part)/20 || s.rate(others) > rate/3 {
		return false
	}
	if part[0].mean == 0 {
		return true
	}
	summary := func(side int) stats.Summary {
		return stats.Summary{Mean: others[side].mean, Sampling: others[side].sampling, Runs: len(s.sides[side].Runs)}
	}
	return rate*others[0].mean-s.growthOf(others) > 2.5*s.tester.Deviation(summary(0), summary(1))
}

// growsThroughout reports whether the rest of a caller grew as fast as the given
// part of it, and by enough to matter: the caller then does more of everything.
func (s *search) growsThroughout(caller functionID, part costs) bool {
	row := &s.Rows[caller]
	rest := costs{{mean: row.Total.Base}, {mean: row.Total.New}}.without(part)
	return row.growth() > 0 && s.growthOf(rest) >= row.growth()/3 && s.rate(rest) >= s.rate(part)/2
}

// follow continues a path downwards for as long as one callee holds most of the
// growth. It starts at from and goes by known, which lists the first steps, deepest first.
func (s *search) follow(from functionID, known []functionID) (more []functionID) {
	all := s.through(from)
	for _, id := range slices.Backward(known) {
		s.take(&all, toCallee, id)
	}
	for {
		callee, part, whole := s.neighbours(all, toCallee)
		if callee == root || s.growthOf(part) <= math.Abs(s.growthOf(whole))/2 {
			return more
		}
		s.take(&all, toCallee, callee)
		more = append(more, callee)
	}
}
