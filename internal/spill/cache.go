package spill

import (
	"slices"

	"github.com/profpipe/profpipe/wire"
)

// A cache that kept a token past a spill would give wrong sums and no error.
// So the Tally hands out the caches of its tokens and nodes, and empties them itself.

type resetter interface{ Reset() }

// Own has the Tally reset a cache whenever tokens lose their meaning, and returns it.
// It is for the constructors of caches that those below do not fit.
func Own[C resetter](t *Tally, cache C) C {
	t.caches = append(t.caches, cache)
	return cache
}

func (t *Tally) resetCaches() {
	for _, cache := range t.caches {
		cache.Reset()
	}
}

// NewCache is [wire.NewCache] for answers that hold tokens or nodes of t.
func NewCache[ID ~uint32, V any](t *Tally, tables *wire.Tables, compute func(ID) V) *wire.Cache[ID, V] {
	return Own(t, wire.NewCache(tables, compute))
}

// NewMemo is [wire.NewMemo] for answers that hold tokens or nodes of t.
func NewMemo[K comparable, V any](t *Tally, tables *wire.Tables, compute func(K) V) *wire.Memo[K, V] {
	return Own(t, wire.NewMemo(tables, compute))
}

// Slice is a cache that its user indexes or cuts as it likes, and that a spill empties.
type Slice[V any] struct{ Entries []V }

// NewSlice returns an empty Slice for tokens or nodes of t.
func NewSlice[V any](t *Tally) *Slice[V] { return Own(t, new(Slice[V])) }

// At returns an entry, which is zero if it has not been set since the last spill.
func (s *Slice[V]) At(index int) *V {
	if more := index + 1 - len(s.Entries); more > 0 {
		s.Entries = append(s.Entries, make([]V, more)...)
	}
	return &s.Entries[index]
}

// Reset empties the Slice.
func (s *Slice[V]) Reset() { s.Entries = s.Entries[:0] }

// Stacks finds the paths of a stream's stacks. It remembers the path of each call, so
// that a stack costs only as much as it has calls that no earlier one had.
type Stacks struct {
	tables  *wire.Tables
	extend  func(path Node, frame wire.FrameID) Node
	known   []knownStack // by StackID
	pending []wire.StackID
}

// knownStack is where a stack leads from one start. Most are only ever asked about from one.
type knownStack struct {
	start Node // plus one, so that the zero value is unknown
	end   Node
}

// NewStacks returns Stacks in t. extend returns the path that has the strings of a frame after another.
func NewStacks(t *Tally, tables *wire.Tables, extend func(path Node, frame wire.FrameID) Node) *Stacks {
	s := &Stacks{tables: tables, extend: extend}
	tables.OnReset(s.Reset)
	return Own(t, s)
}

// Reset forgets all paths.
func (s *Stacks) Reset() { s.known = s.known[:0] }

// Release frees the memory, once the last row has been added.
func (s *Stacks) Release() { s.known = nil }

// Under returns the path that has a stack's frames, from its root, after start.
func (s *Stacks) Under(start Node, stack wire.StackID) Node {
	if more := int(stack) + 1 - len(s.known); more > 0 {
		s.known = append(wire.Grow(s.tables, s.known, more), make([]knownStack, more)...)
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
		known[id] = knownStack{start + 1, path}
	}
	return path
}
