// Package cache keeps what was read from object files within a memory budget.
//
// Symbols and debug information can be many times the size of --memory, but all of it
// can be read again. So each reader keeps its results in a [Map], and Maps share
// a [Pool], which drops whatever was used least recently. No answer may depend on
// what a Map still holds.
//
// The pools belong to the process, as the Go runtime's memory limit does: however many
// files and recordings are open, together they keep to the one budget.
package cache

import (
	"maps"
	"slices"
	"sync"

	"github.com/profpipe/profpipe/internal/spill"
)

// Pool is a budget, and the order in which the entries that share it were last used.
type Pool struct {
	lock         sync.Mutex // also guards the Maps that draw on the pool
	budget, used spill.Bytes
	overflowed   bool
	ring         link // ring.next is the latest entry, and ring.previous the oldest
}

// The pools are apart because their entries differ in what it costs to make them again. In one
// pool, a pass over a large section or a run of new functions would drop every table.
var (
	// Pages is for the bytes of files.
	Pages = NewPool(12 * spill.MiB)
	// Details is for what is quickly decoded from a few pages, such as one function.
	Details = NewPool(16 * spill.MiB)
	// Tables is for what takes a pass over a whole section or unit.
	Tables = NewPool(36 * spill.MiB)
	// Objects is for the files of a recording: where each was found, and its headers.
	Objects = NewPool(8 * spill.MiB)
)

// SetBudget divides a budget among the pools.
func SetBudget(budget spill.Bytes) {
	const leastObjects = 2 * spill.MiB // for the libraries of a large program
	objects := max(budget/8, leastObjects)
	budget = max(budget-objects, 0)
	Objects.resize(objects)
	Pages.resize(budget * 3 / 16)
	Details.resize(budget * 4 / 16)
	Tables.resize(budget * 9 / 16)
}

// Empty drops what the pools hold, for a command that has finished with names and has more to do.
func Empty() {
	for _, p := range []*Pool{Pages, Details, Tables, Objects} {
		p.lock.Lock()
		for p.ring.next != &p.ring {
			p.drop(p.ring.next)
		}
		p.lock.Unlock()
	}
}

// NewPool returns an empty pool.
func NewPool(budget spill.Bytes) *Pool {
	p := &Pool{budget: budget}
	p.ring.next = &p.ring
	p.ring.previous = &p.ring
	return p
}

// Budget returns how much the pool may hold.
func (p *Pool) Budget() spill.Bytes {
	p.lock.Lock()
	defer p.lock.Unlock()
	return p.budget
}

// HasOverflowed reports whether the pool has ever dropped an entry for want of room.
func (p *Pool) HasOverflowed() bool {
	p.lock.Lock()
	defer p.lock.Unlock()
	return p.overflowed
}

func (p *Pool) resize(budget spill.Bytes) {
	p.lock.Lock()
	defer p.lock.Unlock()
	p.budget = budget
	p.trim()
}

// trim drops the oldest entries. The latest stays whatever its size, since it is in use.
func (p *Pool) trim() {
	for p.used > p.budget && p.ring.previous != p.ring.next {
		p.drop(p.ring.previous)
		p.overflowed = true
	}
}

func (p *Pool) drop(l *link) {
	l.unlink()
	p.used -= l.size
	l.entry.leaveMap()
}

// link is an entry's place in its pool's order.
type link struct {
	next, previous *link
	size           spill.Bytes
	entry          interface{ leaveMap() }
}

func (l *link) unlink() {
	l.previous.next = l.next
	l.next.previous = l.previous
}

func (l *link) insertAfter(head *link) {
	l.previous = head
	l.next = head.next
	head.next.previous = l
	head.next = l
}

// Map holds values for as long as its pool has room for them.
type Map[K comparable, V any] struct {
	pool    *Pool
	entries map[K]*entry[K, V]
	peak    int // the most entries since the Go map was made
}

type entry[K comparable, V any] struct {
	link
	owner *Map[K, V]
	key   K
	value V
}

// entrySize is about what an entry takes beside the memory that its value points to.
const entrySize = 160

// NewMap returns an empty Map.
func NewMap[K comparable, V any](pool *Pool) *Map[K, V] { return &Map[K, V]{pool: pool} }

// Get returns the value of a key, if the Map still has it.
func (m *Map[K, V]) Get(key K) (value V, found bool) {
	m.pool.lock.Lock()
	e, found := m.entries[key]
	if found {
		e.unlink()
		e.insertAfter(&m.pool.ring)
		value = e.value
	}
	m.pool.lock.Unlock()
	return value, found
}

// Put stores a value that points to size bytes.
func (m *Map[K, V]) Put(key K, value V, size int) {
	p := m.pool
	p.lock.Lock()
	defer p.lock.Unlock()
	if old := m.entries[key]; old != nil {
		p.drop(&old.link)
	}
	if m.entries == nil {
		m.entries = map[K]*entry[K, V]{}
	}
	e := &entry[K, V]{owner: m, key: key, value: value}
	e.link = link{size: spill.Bytes(size) + entrySize, entry: e}
	e.insertAfter(&p.ring)
	m.entries[key] = e
	m.peak = max(m.peak, len(m.entries))
	p.used += e.size
	p.trim()
}

// Load returns the value of a key, and calls read for it and its size if the Map lacks it.
func (m *Map[K, V]) Load(key K, read func() (value V, size int)) V {
	value, found := m.Get(key)
	if !found {
		var size int
		value, size = read()
		m.Put(key, value, size)
	}
	return value
}

// Delete drops a key.
func (m *Map[K, V]) Delete(key K) {
	m.pool.lock.Lock()
	defer m.pool.lock.Unlock()
	if e := m.entries[key]; e != nil {
		m.pool.drop(&e.link)
	}
}

// Drain empties the Map, and returns the values that it had.
func (m *Map[K, V]) Drain() (values []V) {
	m.pool.lock.Lock()
	defer m.pool.lock.Unlock()
	for _, e := range slices.Collect(maps.Values(m.entries)) {
		values = append(values, e.value)
		m.pool.drop(&e.link)
	}
	return values
}

func (e *entry[K, V]) leaveMap() {
	m := e.owner
	delete(m.entries, e.key)
	if len(m.entries) > m.peak/4 {
		return
	}
	// A Go map never gives memory back, so one that has shrunk is made anew.
	old := m.entries
	m.entries = nil
	m.peak = len(old)
	if len(old) > 0 {
		m.entries = make(map[K]*entry[K, V], len(old))
		maps.Copy(m.entries, old)
	}
}
