package spill

import (
	"slices"

	"github.com/profpipe/profpipe/wire"
)

// Stacks finds the paths of a stream's stacks. It remembers the path of each call, so
// that a stack costs only as much as it has calls that no earlier one had.
type Stacks[N ~uint32] struct {
	tables  *wire.Tables
	extend  func(path N, frame wire.FrameID) N
	known   []knownStack[N] // by StackID
	pending []wire.StackID
}

// knownStack is where a stack leads from one start. Most are only ever asked about from one.
type knownStack[N ~uint32] struct {
	start N // plus one, so that the zero value is unknown
	end   N
}

// NewStacks returns Stacks in t. extend returns the path that has the strings of a frame after another.
func NewStacks(t *Tally, tables *wire.Tables, extend func(path Node, frame wire.FrameID) Node) *Stacks[Node] {
	return Own(t, NewStacksInTree(tables, extend))
}

// NewStacksInTree is [NewStacks] for a tree that is no Tally. Call Reset when its nodes get other numbers.
func NewStacksInTree[N ~uint32](tables *wire.Tables, extend func(path N, frame wire.FrameID) N) *Stacks[N] {
	s := &Stacks[N]{tables: tables, extend: extend}
	tables.OnReset(s.Reset)
	return s
}

// Reset forgets all paths.
func (s *Stacks[N]) Reset() { s.known = s.known[:0] }

// Release frees the memory, once the last row has been added.
func (s *Stacks[N]) Release() { s.known = nil }

// Under returns the path that has a stack's frames, from its root, after start.
func (s *Stacks[N]) Under(start N, stack wire.StackID) N {
	if more := int(stack) + 1 - len(s.known); more > 0 {
		s.known = append(wire.Grow(s.tables, s.known, more), make([]knownStack[N], more)...)
	}
	known := s.known
	s.pending = s.pending[:0]
	for ; stack != 0 && known[stack].start != start+1; stack = s.tables.Caller(stack) {
		s.pending = append(s.pending, stack)
	}
	path := start
	if stack != 0 {
		path = known[stack].end
	}
	for _, id := range slices.Backward(s.pending) {
		path = s.extend(path, s.tables.Leaf(id))
		known[id] = knownStack[N]{start + 1, path}
	}
	return path
}
