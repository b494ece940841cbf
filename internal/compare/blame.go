package compare

import "slices"

// A caller is blamed in place of the function that spends the cost on two kinds of evidence only:
// the function grew under it and not under its other callers, or all else that it does grew alike.

// blame moves a claim up to the callers that deserve it. It returns the claim, and the
// chain of callers through which that grew most, from the innermost.
func (s *search) blame(c claim) (claim, []functionID) {
	var tried []functionID // as recursion can lead back to a function
	for {
		tried = append(tried, c.blamed)
		var below functionSums
		s.unclaimed(func(path []functionID, cost costs) {
			if c.covers(path) {
				below.addPath(path, cost)
			}
		})
		_, whole := below.Of(c.blamed)
		widenTo := func(id functionID) bool {
			_, part := below.Of(id)
			_, total := s.left.Of(id)
			if !s.growsThroughout(id, part, whole.without(part)) {
				return false
			}
			c = allThrough(id, s.growthOf(total)-s.Rows[id].Moved)
			return true
		}
		if c.leaf != root || len(c.through) > 1 {
			if widenTo(c.blamed) {
				continue
			}
		}
		from := c.blamed
		callers := s.ascend(c, func(f fork) bool {
			switch {
			case s.isTrunk(f.best) || slices.Contains(tried, f.best):
				return false
			case widenTo(f.best):
				return true
			case s.growsAlone(f, c.growth):
				c = claim{f.best, append(c.through, f.best), c.leaf, min(c.growth, s.growthOf(f.part))}
				return true
			}
			return false
		})
		if c.blamed == from {
			return c, callers
		}
	}
}

// ascend goes up the callers through which a claim grew most, to a root or until stop says so.
func (s *search) ascend(c claim, stop func(fork) bool) (callers []functionID) {
	chosen := s.choose(s.unclaimed, func(path []functionID) []functionID {
		if !c.covers(path) {
			return nil
		}
		return path[:slices.Index(path, c.blamed)+1]
	})
	defer s.release(chosen)
	for {
		f := s.forkOf(chosen, toCaller)
		if f.best == root || stop(f) {
			return callers
		}
		callers = append(callers, f.best)
		s.advance(chosen, toCaller, f.best)
	}
}

// growsAlone reports whether one use of a function grew while other uses, which
// would have shown it if the function itself were slower, did not.
func (s *search) growsAlone(f fork, growth float64) bool {
	gain, rate, others := s.growthOf(f.part), s.rate(f.part), f.whole.without(f.part)
	switch {
	case s.Rows[f.best].Moved > gain/4 && s.growthOf(others) < -gain/4:
		return false // the other uses only came here, as under a new wrapper
	case min(others[0].Amount, others[1].Amount/s.Discount) < gain/20:
		return false
	case gain > growth/2 && s.lagsBehind(others, rate):
		return true
	}
	// Several callers may have grown, each for a reason of its own.
	var lagging float64
	for _, branch := range f.branches {
		if s.lagsBehind(branch, min(rate, s.rate(f.whole))) {
			lagging += branch[0].Amount
		}
	}
	return gain > growth/5 && s.grewClearly(f.part) && lagging > f.whole[0].Amount/4
}

// lagsBehind reports whether a cost clearly grew at far less than a rate.
func (s *search) lagsBehind(c costs, rate float64) bool {
	return s.rate(c) <= rate/3 && rate*c[0].Amount-s.growthOf(c) > clearly*s.noiseOf(c)
}

// growsThroughout reports whether a function does more of everything. part is the cost of
// a claim under it, and outside is that of the claim elsewhere.
func (s *search) growsThroughout(id functionID, part, outside costs) bool {
	row := &s.Rows[id]
	_, total := s.left.Of(id)
	rest := total.without(part)
	switch {
	case row.growth == 0 || s.isTrunk(id) || row.Moved > row.growth/2:
		return false
	case s.growthOf(outside) > s.growthOf(part), s.grewClearly(outside) && s.rate(outside) > s.rate(part)/2:
		return false
	case !s.grewClearly(rest) || s.growthOf(rest) < s.growthOf(total)/10:
		return false
	case total[0].Amount == 0:
		return true
	case s.rate(rest) < s.rate(part)/2 || s.rate(rest) > 3*s.rate(part):
		return false
	}
	return s.laggingUnder(id, s.rate(total)) < total[0].Amount/5
}

// laggingUnder returns the base's cost of the leaves under a function that did not keep up with a rate.
func (s *search) laggingUnder(id functionID, rate float64) (lagging float64) {
	leaves := make([]costs, len(s.Rows))
	s.unclaimed(func(path []functionID, c costs) {
		if slices.Contains(path, id) {
			leaf := &leaves[path[len(path)-1]]
			*leaf = leaf.plus(c)
		}
	})
	for _, c := range leaves {
		if c[0].Amount > 0 && s.lagsBehind(c, rate) {
			lagging += c[0].Amount
		}
	}
	return lagging
}
