// Package calltree builds call trees of a bounded size. Small nodes are folded
// into their parent, and the figures of those that remain stay exact.
//
// A source holds summed paths. For each view it feeds them in order to a maker (a builder
// for callees and callers, functionSums for the list of functions), which offers every
// finished node to a pruner. The pruner keeps the largest.
package calltree

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Cost is an amount of an event's unit. Neither part is negative. Base is the
// old side of a comparison or, in a single profile, the paths whose weight is
// below zero.
type Cost struct {
	Value, Base float64
	Waiting     float64 // the part of Value that threads spent off the CPU
}

// Size is the room that a cost takes in a picture.
func (c Cost) Size() float64 { return c.Value + c.Base }

// Net is the total of a single profile, or the change in a comparison.
func (c Cost) Net() float64 { return c.Value - c.Base }

func (c *Cost) add(d Cost) {
	c.Value += d.Value
	c.Base += d.Base
	c.Waiting += d.Waiting
}

// Add is add, as [cost.SelfAndTotal] wants it. It cannot fail.
func (c *Cost) Add(d Cost) error {
	c.add(d)
	return nil
}

// rounded keeps the six decimal places of a weight, and so undoes the errors of
// adding fractions, which depend on their order.
func (c Cost) rounded() Cost {
	round := func(v float64) float64 {
		if v == math.Trunc(v) {
			return v
		}
		return math.Round(v*1e6) / 1e6
	}
	return Cost{round(c.Value), round(c.Base), round(c.Waiting)}
}

// Node is a frame under one path of callers.
type Node struct {
	Frame *Frame
	Depth int32 // 0 for the root
	// Self is the cost of the paths that end here. Total adds that of all
	// longer ones, whether or not their nodes were kept.
	Self, Total Cost
}

// Tree is a call tree.
type Tree struct {
	// Nodes has the root first, and after each node its subtrees, the largest first.
	Nodes []Node
	// Threshold is the size below which nodes were left out, or 0 if none was.
	Threshold float64
}

// Total returns the cost of the whole profile.
func (t *Tree) Total() Cost { return t.Nodes[0].Total }

// FoldingNote returns a sentence on what was left out, or "" if nothing was.
func (t *Tree) FoldingNote() string {
	if t.Threshold == 0 {
		return ""
	}
	toDigits := func(n int) float64 {
		share, _ := strconv.ParseFloat(strconv.FormatFloat(100*t.Threshold/t.Total().Size(), 'g', n, 64), 64)
		return share
	}
	share := toDigits(5)
	if share != toDigits(10) { // so it is not one that the user typed
		share = toDigits(2)
	}
	return "Frames below " + strconv.FormatFloat(share, 'f', -1, 64) +
		"% are folded into their parent. Totals are exact."
}

// largestFirst turns nodes that follow their subtrees into the order of [Tree.Nodes].
func largestFirst(postorder []Node) []Node {
	// The subtree of node i is postorder[starts[i]:i+1].
	starts := make([]int32, len(postorder))
	for i := range postorder {
		start := int32(i)
		for start > 0 && postorder[start-1].Depth > postorder[i].Depth {
			start = starts[start-1]
		}
		starts[i] = start
	}
	ordered := make([]Node, 0, len(postorder))
	for pending := []int32{int32(len(postorder) - 1)}; len(pending) > 0; {
		rest := len(pending) - 1
		parent := pending[rest]
		ordered, pending = append(ordered, postorder[parent]), pending[:rest]
		for child := parent - 1; child >= starts[parent]; child = starts[child] - 1 {
			pending = append(pending, child)
		}
		slices.SortFunc(pending[rest:], func(i, j int32) int {
			a, b := &postorder[i], &postorder[j]
			if order := cmp.Compare(a.Total.Size(), b.Total.Size()); order != 0 {
				return order
			}
			if order := strings.Compare(b.Frame.Name, a.Frame.Name); order != 0 {
				return order
			}
			return strings.Compare(b.Frame.key(), a.Frame.key())
		})
	}
	return ordered
}
