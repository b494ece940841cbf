package wire

// Cache remembers an answer for each ID of one table, and forgets them all when
// the generation changes. A hit costs an index into a slice.
type Cache[ID ~uint32, V any] struct {
	compute    func(ID) V
	from, to   *Tables
	generation uint64
	entries    []cacheEntry[V]
}

type cacheEntry[V any] struct {
	value V
	known bool
}

// NewCache returns a cache of compute's answers for the IDs of t.
func NewCache[ID ~uint32, V any](t *Tables, compute func(ID) V) *Cache[ID, V] {
	return NewCacheBetween(t, t, compute)
}

// NewCacheBetween is [NewCache] for answers that hold IDs of other tables, such
// as a Writer's. It forgets them when either generation changes.
func NewCacheBetween[ID ~uint32, V any](from, to *Tables, compute func(ID) V) *Cache[ID, V] {
	return &Cache[ID, V]{compute: compute, from: from, to: to}
}

// Get returns the answer for id, computing it on first use.
func (c *Cache[ID, V]) Get(id ID) V {
	if int(id) < len(c.entries) && c.entries[id].known && c.generation == c.from.generation+c.to.generation {
		return c.entries[id].value
	}
	return c.miss(id)
}

func (c *Cache[ID, V]) miss(id ID) V {
	if generation := c.from.generation + c.to.generation; generation != c.generation {
		c.Reset()
		c.generation = generation
	}
	value := c.compute(id)
	if more := int(id) + 1 - len(c.entries); more > 0 {
		c.entries = doubled(c.entries, more)[:id+1]
	}
	c.entries[id] = cacheEntry[V]{value, true}
	return value
}

// Reset forgets all answers.
func (c *Cache[ID, V]) Reset() {
	clear(c.entries)
	c.entries = c.entries[:0]
}
