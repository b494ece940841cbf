package calltree

import (
	"math"

	"github.com/profpipe/profpipe/wire"
)

// builder makes a Tree of sorted paths. It holds only the latest path: a node
// is complete, and goes to the pruner, once a path leaves its subtree.
type builder struct {
	pruner *pruner
	open   []openNode // the root, then the latest path
}

type openNode struct {
	key         string
	self, total Cost
}

func newBuilder(p *pruner) *builder { return &builder{pruner: p, open: make([]openNode, 1)} }

func (b *builder) add(path []string, shared int, cost Cost) error {
	if err := b.closeBeyond(shared); err != nil {
		return err
	}
	for _, key := range path[len(b.open)-1:] {
		b.open = append(b.open, openNode{key: key})
	}
	leaf := &b.open[len(b.open)-1]
	leaf.self.add(cost)
	leaf.total.add(cost)
	return nil
}

func (b *builder) closeBeyond(depth int) error {
	for last := len(b.open) - 1; last > depth; last-- {
		node := &b.open[last]
		b.open[last-1].total.add(node.total)
		if err := b.pruner.offer(node.key, last, node.self, node.total); err != nil {
			return err
		}
		b.open = b.open[:last]
	}
	return nil
}

func (b *builder) finish() (Tree, error) {
	if err := b.closeBeyond(0); err != nil {
		return Tree{}, err
	}
	return b.pruner.tree(b.open[0].self, b.open[0].total), nil
}

func isMark(key string) bool { return key == baseMark || key == waitMark }

// splitCost takes the mark off a path, if it has one, and returns the cost that the path's weight stands for.
func splitCost(path []string, weight wire.Weight) ([]string, Cost) {
	if n := len(path); n > 0 && isMark(path[n-1]) {
		return path[:n-1], markedCost(weight, path[n-1])
	}
	return path, costOf(weight)
}

func costOf(weight wire.Weight) Cost {
	if weight.Sign() < 0 {
		return Cost{Base: weight.Abs().Float64()}
	}
	return Cost{Value: weight.Float64()}
}

func markedCost(weight wire.Weight, mark string) Cost {
	if mark == baseMark {
		return Cost{Base: weight.Abs().Float64()}
	}
	cost := costOf(weight)
	cost.Waiting = cost.Value
	return cost
}

// weightOf converts a part of a Cost, for a Tally to hold.
func weightOf(v float64) (wire.Weight, error) {
	if !(v >= 0 && v < 1e32) {
		return wire.Weight{}, wire.ErrOverflow
	}
	if v >= 1<<63 {
		high, low := math.Modf(v * 1e6 / (1 << 64))
		return wire.WeightFromBits(int64(high), uint64(low*(1<<64))), nil
	}
	whole, fraction := math.Modf(v)
	return wire.WeightOf(uint64(whole)).Add(wire.WeightFromBits(0, uint64(math.Round(fraction*1e6))))
}
