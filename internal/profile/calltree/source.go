package calltree

import (
	"cmp"
	"sync"

	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// Profile holds three views of the same paths. Each is summed from all of them
// and pruned by itself, so what one folds away does not falsify another.
type Profile struct {
	Callees Tree // from the roots of the stacks
	Callers Tree // from the sampled functions
	// Functions has every function, inlined or not, as a child of the root.
	// Their totals overlap; recursion counts once.
	Functions Tree
	// Compared is set if the costs have two sides.
	Compared bool
}

// profileNodes bounds each view, summed over a page's events, so that the page stays within about 5 MB.
const profileNodes = 70_000

// The shares of the memory, in twentieths.
const (
	pathsShare     = 10
	invertedShare  = 6 // where paths have spilled
	functionsShare = 1 // likewise
	treeShare      = 3 // for each view, where --min-share asks for more than profileNodes
)

func shareOf(memory, twentieths spill.Bytes) spill.Bytes { return memory / 20 * twentieths }

// source makes trees of summed paths: by dividing them if they are all in
// memory, else from their sorted order. The result is the same.
type source struct {
	// A path is the key of its event, the keys of its frames, and perhaps baseMark.
	paths   *spill.Tally
	measure cost.Measure
	limits  limits
	memory  spill.Bytes
}

// sizeOf returns what an event's shares are of: its paths' costs without their signs.
func (s *source) sizeOf(g *cost.Group) (float64, error) {
	if !g.Negative {
		return s.measure.Of(g.Totals).Float64(), nil
	}
	var size wire.Weight
	err := s.paths.Each(func(path []string, _ int, totals spill.Totals) (err error) {
		if path[0] == g.Key {
			size, err = size.Add(s.measure.Of(totals).Abs())
		}
		return err
	})
	return size.Float64(), err
}

// tree returns the tree of one event, whose total is given.
func (s *source) tree(event string, total float64) (Tree, error) {
	p := newPruner(s.limits, total, s.memory-shareOf(s.memory, pathsShare))
	if held, ok := hold(s); ok {
		return cmp.Or(held[event], new(heldPaths)).tree(p, false)
	}
	b := newBuilder(p)
	err := s.paths.Each(func(path []string, shared int, totals spill.Totals) error {
		if path[0] != event {
			return nil
		}
		path, cost := splitCost(path[1:], s.measure.Of(totals))
		return b.add(path, max(shared-1, 0), cost)
	})
	if err != nil {
		return Tree{}, err
	}
	return b.finish()
}

// profiles returns the profiles of all events, whose totals are given.
func (s *source) profiles(totals map[string]float64) (map[string]*Profile, error) {
	pruners := func(event string) func() *pruner {
		return func() *pruner { return newPruner(s.limits, totals[event], shareOf(s.memory, treeShare)) }
	}
	held, ok := hold(s)
	if !ok {
		return s.sortedProfiles(pruners)
	}
	profiles := map[string]*Profile{}
	for event := range totals {
		paths, newPruner, p := cmp.Or(held[event], new(heldPaths)), pruners(event), new(Profile)
		var errs [3]error
		var views sync.WaitGroup
		views.Go(func() { p.Callees, errs[0] = paths.tree(newPruner(), false) })
		views.Go(func() { p.Callers, errs[1] = paths.tree(newPruner(), true) })
		p.Functions, errs[2] = paths.functions(newPruner())
		views.Wait()
		if err := cmp.Or(errs[:]...); err != nil {
			return nil, err
		}
		profiles[event] = p
	}
	return profiles, nil
}

func (s *source) sortedProfiles(pruners func(event string) func() *pruner) (map[string]*Profile, error) {
	profiles := map[string]*Profile{}
	var event string
	var b *profileBuilder
	defer func() { b.close() }()
	finish := func() (err error) {
		if b != nil {
			profiles[event], err = b.finish()
			b.close()
		}
		return err
	}
	err := s.paths.Each(func(path []string, shared int, totals spill.Totals) error {
		if shared == 0 {
			if err := finish(); err != nil {
				return err
			}
			event, b = path[0], newProfileBuilder(pruners(path[0]), s.memory)
		}
		return b.add(path[1:], max(shared-1, 0), s.measure.Of(totals))
	})
	if err != nil {
		return nil, err
	}
	s.paths.Close() // its memory is better spent on the callers
	return profiles, finish()
}
