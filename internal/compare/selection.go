package compare

import (
	"cmp"
	"slices"

	"github.com/profpipe/profpipe/internal/compare/runs"
)

// pathSet makes a pass over some paths of both sides.
type pathSet func(visit func(path []functionID, c costs))

// selection is a copy of parts of some paths, so that a search need not pass over the others again.
type selection struct {
	store *runs.Store
	paths [2]runs.Paths
}

// choose copies what cut leaves of each path, which may be nothing. Give the copy to release.
func (s *search) choose(from pathSet, cut func(path []functionID) []functionID) *selection {
	store := runs.NewStore(s.sides[0].Memory / 4)
	chosen := &selection{store, [2]runs.Paths{runs.NewPaths(store), runs.NewPaths(store)}}
	from(func(path []functionID, c costs) {
		path = cut(path)
		for side := range c {
			if len(path) > 0 && c[side].Amount > 0 {
				chosen.paths[side].Add(path, c[side])
			}
		}
	})
	return chosen
}

func (s *search) release(chosen *selection) {
	s.err = cmp.Or(s.err, chosen.store.Err())
	chosen.store.Close()
}

// each is a pathSet.
func (chosen *selection) each(visit func([]functionID, costs)) {
	for side := range chosen.paths {
		chosen.paths[side].Each(func(path []functionID, _ int, c runs.Cost) { visit(path, on(side, c)) })
	}
}

// step returns a path's next function in some direction, or root, and what is left of the path from there.
type step func(path []functionID) (next functionID, rest []functionID)

// toCaller steps from the end of a path to the outermost call of its caller, which skips recursion.
func toCaller(path []functionID) (functionID, []functionID) {
	if len(path) == 1 {
		return root, nil
	}
	caller := path[len(path)-2]
	return caller, path[:slices.Index(path, caller)+1]
}

// toCallee steps from the start of a path past the innermost call of that function, which skips recursion.
func toCallee(path []functionID) (functionID, []functionID) {
	last := len(path) - 1
	for path[last] != path[0] {
		last--
	}
	if last == len(path)-1 {
		return root, nil
	}
	return path[last+1], path[last+1:]
}

// fork is where the paths of a selection lead in one step.
type fork struct {
	best     functionID // the way that grew most
	part     costs      // of that way
	whole    costs
	branches []costs // of all the other ways
}

func (s *search) forkOf(chosen *selection, next step) fork {
	f := fork{best: root}
	indexes := map[functionID]int{}
	var ways []functionID
	chosen.each(func(path []functionID, c costs) {
		id, _ := next(path)
		i, ok := indexes[id]
		if !ok {
			i = len(ways)
			indexes[id] = i
			ways = append(ways, id)
			f.branches = append(f.branches, costs{})
		}
		f.branches[i] = f.branches[i].plus(c)
		f.whole = f.whole.plus(c)
	})
	if len(ways) == 0 {
		return f
	}
	best := 0
	for i, c := range f.branches {
		if s.growthOf(c) > s.growthOf(f.branches[best]) {
			best = i
		}
	}
	f.best, f.part = ways[best], f.branches[best]
	f.branches = slices.Delete(f.branches, best, best+1)
	return f
}

// advance replaces a selection by the paths whose next step is to a function.
func (s *search) advance(chosen *selection, next step, to functionID) {
	narrower := s.choose(chosen.each, func(path []functionID) []functionID {
		if id, rest := next(path); id == to {
			return rest
		}
		return nil
	})
	s.release(chosen)
	*chosen = *narrower
}
