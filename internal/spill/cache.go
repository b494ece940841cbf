package spill

import "github.com/profpipe/profpipe/wire"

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
