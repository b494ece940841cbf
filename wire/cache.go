package wire

import "slices"

// Cache remembers an answer for each ID of one table, and forgets them all when
// the generation changes. A hit costs an index into a slice.
type Cache[ID ~uint32, V any] struct {
	compute func(ID) V
	lifetime
	entries []cacheEntry[V]
	// stamp marks the entries that are valid, so that Reset need not visit them. It is never 0.
	stamp uint32
}

type cacheEntry[V any] struct {
	value V
	stamp uint32
}

// lifetime notices a new generation in either of two Tables.
type lifetime struct {
	from, to    *Tables
	generations uint64 // their sum, which grows with either
}

func (l *lifetime) holds() bool { return l.generations == l.from.generation+l.to.generation }
func (l *lifetime) renew()      { l.generations = l.from.generation + l.to.generation }

// NewCache returns a cache of compute's answers for the IDs of t.
func NewCache[ID ~uint32, V any](t *Tables, compute func(ID) V) *Cache[ID, V] {
	return NewCacheBetween(t, t, compute)
}

// NewCacheBetween is [NewCache] for answers that hold IDs of other tables, such
// as a Writer's. It forgets them when either generation changes.
func NewCacheBetween[ID ~uint32, V any](from, to *Tables, compute func(ID) V) *Cache[ID, V] {
	return &Cache[ID, V]{compute: compute, lifetime: lifetime{from: from, to: to}, stamp: 1}
}

// Get returns the answer for id, computing it on first use.
func (c *Cache[ID, V]) Get(id ID) V {
	if c.has(id) && c.holds() {
		return c.entries[id].value
	}
	return c.miss(id)
}

func (c *Cache[ID, V]) has(id ID) bool {
	return int(id) < len(c.entries) && c.entries[id].stamp == c.stamp
}

func (c *Cache[ID, V]) miss(id ID) V {
	c.refresh()
	value := c.compute(id)
	c.makeRoom(id)
	c.entries[id] = cacheEntry[V]{value, c.stamp}
	return value
}

// refresh frees the answers of an earlier generation.
func (c *Cache[ID, V]) refresh() {
	if !c.holds() {
		c.free()
		c.renew()
	}
}

func (c *Cache[ID, V]) free() {
	clear(c.entries)
	c.entries = c.entries[:0]
}

func (c *Cache[ID, V]) makeRoom(id ID) {
	if more := int(id) + 1 - len(c.entries); more > 0 {
		c.entries = withRoom(c.entries, more, c.from.size)[:id+1]
	}
}

// Reset forgets all answers.
func (c *Cache[ID, V]) Reset() {
	c.stamp++
	if c.stamp == 0 {
		c.free()
		c.stamp = 1
	}
}

// turnTo forgets all answers, whose IDs will be those of other tables from now on.
func (c *Cache[ID, V]) turnTo(to *Tables) {
	stale := !c.holds()
	c.to = to
	c.renew()
	c.Reset()
	if stale {
		c.free()
	}
}

// StackCache is a [Cache] for an answer that follows from a stack's innermost frame and the answer
// for its callers. Each call is looked at once, however many stacks share it.
type StackCache[V any] struct {
	cache   Cache[StackID, V]
	empty   V
	extend  func(callers V, frame FrameID) V
	pending []StackID
}

// NewStackCache returns a cache whose answer for the empty stack is empty. extend must not call Get.
func NewStackCache[V any](t *Tables, empty V, extend func(callers V, frame FrameID) V) *StackCache[V] {
	return NewStackCacheBetween(t, t, empty, extend)
}

// NewStackCacheBetween is to [NewStackCache] as [NewCacheBetween] is to [NewCache].
func NewStackCacheBetween[V any](from, to *Tables, empty V, extend func(V, FrameID) V) *StackCache[V] {
	return &StackCache[V]{cache: *NewCacheBetween[StackID, V](from, to, nil), empty: empty, extend: extend}
}

// Get returns the answer for a stack.
func (s *StackCache[V]) Get(id StackID) V {
	if c := &s.cache; c.has(id) && c.holds() {
		return c.entries[id].value
	}
	return s.miss(id)
}

func (s *StackCache[V]) miss(id StackID) V {
	c := &s.cache
	c.refresh()
	c.makeRoom(id)
	entries, calls := c.entries, c.from.calls
	s.pending = s.pending[:0]
	for ; id != 0 && entries[id].stamp != c.stamp; id = calls[id].callers {
		s.pending = append(s.pending, id)
	}
	value := s.empty
	if id != 0 {
		value = entries[id].value
	}
	for _, id := range slices.Backward(s.pending) {
		value = s.extend(value, calls[id].frame)
		entries[id] = cacheEntry[V]{value, c.stamp}
	}
	return value
}

// Reset forgets all answers.
func (s *StackCache[V]) Reset() { s.cache.Reset() }

// Memo is a [Cache] for keys that are not the IDs of one table, such as names that
// a reader has defined in a Writer. A hit costs a lookup in a map.
type Memo[K comparable, V any] struct {
	compute func(K) V
	lifetime
	entries map[K]V
}

// NewMemo returns a memo of compute's answers, which last as long as the generation of t.
// compute may be nil, if the caller uses only Map.
func NewMemo[K comparable, V any](t *Tables, compute func(K) V) *Memo[K, V] {
	return &Memo[K, V]{compute: compute, lifetime: lifetime{from: t, to: t}}
}

// Get returns the answer for a key, computing it on first use.
func (m *Memo[K, V]) Get(key K) V {
	value, ok := m.Map()[key]
	if !ok {
		value = m.compute(key)
		m.Map()[key] = value
	}
	return value
}

// Map returns the answers of this generation, for the caller to look up and add to.
// Unlike Get, indexing it with string(bytes) allocates nothing.
func (m *Memo[K, V]) Map() map[K]V {
	if !m.holds() || m.entries == nil {
		m.entries = map[K]V{}
		m.renew()
	}
	return m.entries
}

// Reset forgets all answers.
func (m *Memo[K, V]) Reset() { m.entries = nil }
