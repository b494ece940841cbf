package calltree

import (
	"cmp"

	"github.com/profpipe/profpipe/internal/spill"
)

// functionSums adds up the self and total cost of every function. A map holds
// the sums of most profiles; past a size, they move to a Tally.
type functionSums struct {
	byKey map[string]*functionSum
	used  spill.Bytes
	// The paths of moved are a function's key, selfColumn or totalColumn, and perhaps baseMark.
	moved *spill.Tally
}

type functionSum struct {
	self, total Cost
	calls       int // on the latest path
}

const (
	// functionMapMemory is fixed, so that the rounding of sums does not depend on the budget.
	functionMapMemory = 4 * spill.MiB
	functionSumCost   = 96

	selfColumn, totalColumn = "self", "total"
)

func newFunctionSums(memory spill.Bytes) *functionSums {
	return &functionSums{byKey: map[string]*functionSum{}, moved: spill.NewTally(memory)}
}

// enter notes a call of the function whose frame has this key.
func (f *functionSums) enter(key string) *functionSum {
	key = functionKey(key)
	sum := f.byKey[key]
	if sum == nil {
		sum = new(functionSum)
		f.byKey[key] = sum
		f.used += functionSumCost + spill.Bytes(len(key))
	}
	sum.calls++
	return sum
}

// leave ends a call. Of recursive calls only the outermost adds to the total.
func (s *functionSum) leave(self, total Cost) {
	s.self.add(self)
	if s.calls--; s.calls == 0 {
		s.total.add(total)
	}
}

func (f *functionSums) moveIfFull() error {
	if f.used < functionMapMemory {
		return nil
	}
	return f.move()
}

// move leaves in the map only the functions on the latest path.
func (f *functionSums) move() error {
	f.used = 0
	for key, sum := range f.byKey {
		if sum.calls > 0 {
			continue
		}
		delete(f.byKey, key)
		if kindOf(key) == Thread {
			continue
		}
		err := cmp.Or(
			f.moveSum(sum.self.Value, key, selfColumn), f.moveSum(sum.self.Base, key, selfColumn, baseMark),
			f.moveSum(sum.total.Value, key, totalColumn), f.moveSum(sum.total.Base, key, totalColumn, baseMark))
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *functionSums) moveSum(sum float64, path ...string) error {
	weight, err := weightOf(sum)
	if err != nil || sum == 0 {
		return err
	}
	return f.moved.AddStrings(spill.Totals{Weight: weight}, path...)
}

// finish offers each function to p as a child of the root.
func (f *functionSums) finish(p *pruner, whole Cost) (Tree, error) {
	if err := f.move(); err != nil {
		return Tree{}, err
	}
	var key string
	var sum functionSum
	offer := func() error {
		if key == "" {
			return nil
		}
		return p.offer(key, 1, sum.self, sum.total)
	}
	err := f.moved.Each(func(path []string, shared int, totals spill.Totals) error {
		if shared == 0 {
			if err := offer(); err != nil {
				return err
			}
			key, sum = path[0], functionSum{}
		}
		if _, cost := splitCost(path, totals.Weight); path[1] == selfColumn {
			sum.self.add(cost)
		} else {
			sum.total.add(cost)
		}
		return nil
	})
	if err == nil {
		err = offer()
	}
	return p.tree(Cost{}, whole), err
}
