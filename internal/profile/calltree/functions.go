package calltree

import (
	"cmp"

	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/spill"
)

// functionSums makes a tree that has each function as a child of the root. Slices
// hold the sums of most profiles; past a size, they move to a Tally.
type functionSums struct {
	pruner *pruner
	whole  Cost

	keys spill.Numbering[string, functionID]
	sums cost.SelfAndTotal[functionID, Cost, *Cost]
	path []functionID // the latest
	used spill.Bytes
	// The paths of moved are a function's key, selfColumn or totalColumn, and perhaps a mark.
	moved *spill.Tally
}

type functionID uint32

const (
	// functionMapMemory is fixed, so that the rounding of sums does not depend on the budget.
	functionMapMemory = 4 * spill.MiB
	functionSumCost   = 128

	selfColumn, totalColumn = "self", "total"
)

func newFunctionSums(p *pruner, moved *spill.Tally) *functionSums {
	moved.Reset()
	return &functionSums{pruner: p, moved: moved}
}

func (f *functionSums) add(path []string, shared int, cost Cost) error {
	f.whole.add(cost)
	f.path = f.path[:min(shared, len(f.path))]
	for _, key := range path[len(f.path):] {
		f.path = append(f.path, f.idOf(functionKey(key)))
	}
	if len(path) == 0 {
		return nil
	}
	if err := f.sums.Add(f.path, f.path[len(path)-1], cost); err != nil || f.used < functionMapMemory {
		return err
	}
	return f.move()
}

func (f *functionSums) idOf(key string) functionID {
	id, isNew := f.keys.Of(key)
	if isNew {
		f.used += functionSumCost + spill.Bytes(len(key))
	}
	return id
}

func (f *functionSums) move() error {
	for id, key := range f.keys.Values {
		if kindOf(key) == Thread {
			continue
		}
		self, total := f.sums.Of(functionID(id))
		if err := cmp.Or(f.moveCost(self, key, selfColumn), f.moveCost(total, key, totalColumn)); err != nil {
			return err
		}
	}
	f.keys.Reset()
	f.sums.Reset()
	f.path, f.used = f.path[:0], 0
	return nil
}

func (f *functionSums) moveCost(c Cost, key, column string) error {
	return cmp.Or(
		f.moveSum(max(c.Value-c.Waiting, 0), key, column),
		f.moveSum(c.Waiting, key, column, waitMark),
		f.moveSum(c.Base, key, column, baseMark))
}

func (f *functionSums) moveSum(sum float64, path ...string) error {
	weight, err := weightOf(sum)
	if err != nil || sum == 0 {
		return err
	}
	return f.moved.AddStrings(spill.Totals{Weight: weight}, path...)
}

func (f *functionSums) finish() (Tree, error) {
	if err := f.move(); err != nil {
		return Tree{}, err
	}
	var key string
	var self, total Cost
	offer := func() error {
		if key == "" {
			return nil
		}
		return f.pruner.offer(key, 1, self, total)
	}
	err := f.moved.Each(func(path []string, shared int, totals spill.Totals) error {
		if shared == 0 {
			if err := offer(); err != nil {
				return err
			}
			key, self, total = path[0], Cost{}, Cost{}
		}
		_, cost := splitCost(path, totals.Weight)
		if path[1] == selfColumn {
			self.add(cost)
		} else {
			total.add(cost)
		}
		return nil
	})
	if err == nil {
		err = offer()
	}
	return f.pruner.tree(Cost{}, f.whole), err
}
