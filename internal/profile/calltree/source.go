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
	invertedShare  = 6
	functionsShare = 1
	treeShare      = 3 // for each view, where --min-share asks for more than profileNodes
)

func shareOf(memory, twentieths spill.Bytes) spill.Bytes { return memory / 20 * twentieths }

// source makes trees of summed paths.
type source struct {
	// A path is the key of its event, the keys of its frames, and perhaps baseMark or waitMark.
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
func (s *source) tree(event string, total float64, inverted bool) (Tree, error) {
	pruners := map[string]*pruner{event: newPruner(s.limits, total, s.memory-shareOf(s.memory, pathsShare))}
	build := s.callees
	if inverted {
		build = s.callers
	}
	trees, err := build(pruners)
	return trees[event], err
}

// profiles returns the profiles of all events, whose totals are given.
func (s *source) profiles(totals map[string]float64) (map[string]*Profile, error) {
	views := [...]func(map[string]*pruner) (map[string]Tree, error){s.callees, s.callers, s.functions}
	var trees [len(views)]map[string]Tree
	var errs [len(views)]error
	var building sync.WaitGroup
	for i, view := range views {
		pruners := map[string]*pruner{}
		for event, total := range totals {
			pruners[event] = newPruner(s.limits, total, shareOf(s.memory, treeShare))
		}
		build := func() { trees[i], errs[i] = view(pruners) }
		if s.paths.Spilled() {
			build() // one at a time, as each reads the file
		} else {
			building.Go(build)
		}
	}
	building.Wait()
	profiles := map[string]*Profile{}
	for event := range totals {
		profiles[event] = &Profile{Callees: trees[0][event], Callers: trees[1][event], Functions: trees[2][event]}
	}
	return profiles, cmp.Or(errs[:]...)
}

func (s *source) callees(pruners map[string]*pruner) (map[string]Tree, error) {
	return buildTrees(s.paths, s.measure, pruners, newBuilder)
}

func (s *source) functions(pruners map[string]*pruner) (map[string]Tree, error) {
	moved := spill.NewTally(shareOf(s.memory, functionsShare))
	defer moved.Close()
	return buildTrees(s.paths, s.measure, pruners, func(p *pruner) *functionSums { return newFunctionSums(p, moved) })
}

// treeMaker makes one event's tree from its sorted paths.
type treeMaker interface {
	// add takes a path of keys, whose first shared ones equal those of the path before.
	add(path []string, shared int, cost Cost) error
	finish() (Tree, error)
}

// buildTrees makes a tree for each event that has a pruner, in one pass.
func buildTrees[M treeMaker](
	paths *spill.Tally, measure cost.Measure, pruners map[string]*pruner, newMaker func(*pruner) M,
) (map[string]Tree, error) {
	trees := map[string]Tree{}
	var event string
	var maker treeMaker
	finish := func() (err error) {
		if maker != nil {
			trees[event], err = maker.finish()
		}
		maker = nil
		return err
	}
	err := paths.Each(func(path []string, shared int, totals spill.Totals) error {
		if shared == 0 {
			if err := finish(); err != nil {
				return err
			}
			event = path[0]
			if p := pruners[event]; p != nil {
				maker = newMaker(p)
			}
		}
		if maker == nil {
			return nil
		}
		frames, cost := splitCost(path[1:], measure.Of(totals))
		return maker.add(frames, max(shared-1, 0), cost)
	})
	if err == nil {
		err = finish()
	}
	addEmptyTrees(trees, pruners)
	return trees, err
}

// addEmptyTrees gives a root to each event that had no paths.
func addEmptyTrees(trees map[string]Tree, pruners map[string]*pruner) {
	for event, p := range pruners {
		if _, ok := trees[event]; !ok {
			trees[event] = p.tree(Cost{}, Cost{})
		}
	}
}
