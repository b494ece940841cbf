package compare

import (
	"cmp"
	"math"
	"slices"

	"github.com/profpipe/profpipe/internal/compare/runs"
)

// The search for causes starts where the cost is spent: at the function whose own code grew most.
// It goes up from there for a caller to blame instead (blame.go). The paths that the cause
// explains are then set aside, and the search starts again with the rest.

// mostCauses bounds the searches, each of which passes over all paths several times.
const mostCauses = 10

// claim is the paths whose growth one function is blamed for.
type claim struct {
	blamed  functionID
	through []functionID // the paths have all of these
	leaf    functionID   // and end in this, unless it is root
	growth  float64
}

func allThrough(id functionID, growth float64) claim {
	return claim{blamed: id, through: []functionID{id}, leaf: root, growth: growth}
}

func ownCodeOf(id functionID, growth float64) claim {
	return claim{blamed: id, leaf: id, growth: growth}
}

func (c *claim) covers(path []functionID) bool {
	if c.leaf != root && path[len(path)-1] != c.leaf {
		return false
	}
	for _, id := range c.through {
		if !slices.Contains(path, id) {
			return false
		}
	}
	return true
}

type search struct {
	gauge
	claims []claim
	left   functionSums // of the paths that no claim covers
	err    error
}

// findCauses needs the rows in the order of their IDs.
func findCauses(g gauge) ([]Cause, error) {
	if !g.Regressed && !slices.ContainsFunc(g.Rows, func(row Row) bool { return row.growth > g.floor() }) {
		return nil, nil
	}
	s := &search{gauge: g}
	var causes []Cause
	for len(s.claims) < mostCauses {
		s.left.Reset()
		s.unclaimed(s.left.addPath)
		start, ok := s.grownLeaf()
		if !ok {
			start, ok = s.grownSubtree()
		}
		if !ok {
			break
		}
		found, callers := s.blame(start)
		causes = merge(causes, s.describe(found, callers))
		s.claims = append(s.claims, found)
	}
	slices.SortStableFunc(causes, func(a, b Cause) int { return cmp.Compare(b.Growth, a.Growth) })
	return causes, s.err
}

func merge(causes []Cause, c Cause) []Cause {
	i := slices.IndexFunc(causes, func(known Cause) bool { return known.function == c.function })
	if i < 0 {
		return append(causes, c)
	}
	causes[i].Growth += c.Growth
	causes[i].ownCode = causes[i].ownCode && c.ownCode
	return causes
}

// unclaimed is a pathSet.
func (s *search) unclaimed(visit func([]functionID, costs)) {
	for side := range s.sides {
		s.sides[side].eachPath(func(path []functionID, _ int, c runs.Cost) {
			for i := range s.claims {
				if s.claims[i].covers(path) {
					return
				}
			}
			visit(path, on(side, c))
		})
	}
}

// grownLeaf finds the function whose own code surely grew most.
func (s *search) grownLeaf() (best claim, ok bool) {
	for id := range functionID(len(s.Rows)) {
		row := &s.Rows[id]
		if s.sureGrowth(row.Self, row.movedSelf, row.moveNoise) == 0 || row.growth == 0 && !s.Regressed {
			continue
		}
		self, total := s.left.Of(id)
		growth := s.growthOf(self) - row.movedSelf
		if net := s.growthOf(total) - row.Moved; growth > net+clearly*s.noiseOf(total) {
			growth = net
		}
		isSure := len(s.claims) == 0 || growth > clearly*s.noiseOf(self)
		if growth > max(s.floor(), best.growth) && isSure {
			best, ok = ownCodeOf(id, growth), true
		}
	}
	return best, ok
}

// grownSubtree finds the function in which growth that is spread over many leaves stands out most.
func (s *search) grownSubtree() (best claim, ok bool) {
	var bestScore float64
	for id := range functionID(len(s.Rows)) {
		row := &s.Rows[id]
		if row.growth == 0 || s.isTrunk(id) {
			continue
		}
		_, total := s.left.Of(id)
		growth := s.growthOf(total) - row.Moved
		isSure := len(s.claims) == 0 || growth > max(clearly*s.noiseOf(total), row.Total.Test.Margin)
		score := growth / math.Sqrt(total[0].Amount+total[1].Amount)
		if growth > s.floor() && isSure && score > bestScore {
			best, bestScore, ok = allThrough(id, growth), score, true
		}
	}
	if !ok {
		return best, false
	}
	// Of a chain of functions that hold the same growth, the deepest says most.
	whole := best.growth
	for _, id := range s.spentIn(best) {
		_, total := s.left.Of(id)
		if growth := s.growthOf(total) - s.Rows[id].Moved; s.Rows[id].growth > 0 && growth > 0.8*whole {
			best = allThrough(id, growth)
		}
	}
	return best, true
}

// largestPart explains a regression in which nothing stands out, by the function whose own code grew most.
func largestPart(g gauge) ([]Cause, error) {
	undiscounted := *g.Result
	undiscounted.Discount = 1
	s := &search{gauge: gauge{&undiscounted, g.tester}}
	best := ownCodeOf(0, math.Inf(-1))
	for id := range functionID(len(s.Rows)) {
		row := &s.Rows[id]
		if growth := row.Self.Difference() - row.movedSelf*g.Discount; growth > best.growth {
			best = ownCodeOf(id, growth)
		}
	}
	cause := s.describe(best, s.ascend(best, func(fork) bool { return false }))
	cause.Common = g.Common.Known && (g.Common.Ratio-1)*g.Base.Cost > (g.New.Cost-g.Base.Cost)/2
	return []Cause{cause}, s.err
}

// describe takes the callers of the blamed function from the innermost.
func (s *search) describe(c claim, callers []functionID) Cause {
	cause := Cause{Growth: c.growth, New: s.Rows[c.blamed].Total.Base == 0, function: c.blamed}
	for _, id := range slices.Backward(callers) {
		cause.Path = append(cause.Path, s.functions[id].Name)
	}
	cause.Path = append(cause.Path, s.functions[c.blamed].Name)
	cause.ownCode = c.leaf == c.blamed
	if !cause.ownCode {
		for _, id := range s.spentIn(c) {
			cause.SpentIn = append(cause.SpentIn, s.functions[id].Name)
		}
	}
	return cause
}

// spentIn goes down from the blamed function for as long as one callee holds most of the growth.
func (s *search) spentIn(c claim) (callees []functionID) {
	chosen := s.choose(s.unclaimed, func(path []functionID) []functionID {
		if !c.covers(path) {
			return nil
		}
		return path[slices.Index(path, c.blamed):]
	})
	defer s.release(chosen)
	for {
		f := s.forkOf(chosen, toCallee)
		if f.best == root || s.growthOf(f.part) <= math.Abs(s.growthOf(f.whole))/2 {
			return callees
		}
		callees = append(callees, f.best)
		s.advance(chosen, toCallee, f.best)
	}
}

// isTrunk reports whether a function is a way to everything, or to nowhere known, and so explains nothing.
func (s *search) isTrunk(id functionID) bool {
	row := &s.Rows[id]
	name := s.functions[id].Name
	return name == "main" || name == "main.main" || isNameless(name) ||
		row.Total.Base >= 0.95*s.Base.Cost && row.Total.New >= 0.95*s.New.Cost
}
