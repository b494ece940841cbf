package jfrfile

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"math/bits"
	"slices"

	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// The two types of event that the metadata does not describe.
const (
	metadataEvent TypeID = 0
	poolsEvent    TypeID = 1
)

// Chunk is a part of a recording that stands alone: no ID outlives it.
type Chunk struct {
	header header
	types  map[TypeID]*Type
	named  map[string]*Type
	end    int64  // of the last whole event
	damage string // the first that was found

	// One cursor runs through the events, while the other fetches the constants that they refer to.
	events, constants *cursor
	room              spill.Bytes // for the places of constants
}

// constant is where a value of a pool lies.
type constant struct {
	id     uint64
	offset int64
}

// constantCost covers a constant, the slack of its slice, and a caller's cache.
const constantCost = 32

// The events are read in order, and the constants at random.
const eventsWindow, constantsWindow = 64 << 10, 1 << 10

// openChunk reads all the content into buffer, unless that is nil.
func openChunk(h header, content *io.SectionReader, buffer []byte, memory spill.Bytes) (*Chunk, error) {
	c := &Chunk{header: h, named: map[string]*Type{}, end: content.Size(), room: memory}
	c.events, c.constants = newCursor(content, eventsWindow), newCursor(content, constantsWindow)
	if buffer != nil {
		c.events.load(buffer)
		*c.constants = *c.events
	}
	c.loadMetadata()
	if c.types == nil {
		c.damage, c.end = "has no metadata that can be read", headerSize
	}
	for _, t := range c.Types() {
		c.named[t.Name] = t
	}
	// The header starts a chain of pools. To go forwards finds the same ones, and works in a cut chunk too.
	for id := range c.eachEvent {
		if id == poolsEvent {
			c.indexPools()
		} else if t := c.types[id]; t != nil {
			t.Events++
		}
		if c.room < 0 {
			return nil, fmt.Errorf("a chunk has over %d stacks and names, too many for memory; raise --memory",
				memory/constantCost)
		}
	}
	for _, t := range c.types {
		slices.SortFunc(t.pool, func(a, b constant) int {
			return cmp.Or(cmp.Compare(a.id, b.id), cmp.Compare(a.offset, b.offset))
		})
	}
	return c, c.failure()
}

func (c *Chunk) failure() error { return cmp.Or(c.events.err, c.constants.err) }

func (c *Chunk) noteDamage(offset int64) {
	if c.damage == "" {
		c.damage = fmt.Sprintf("is corrupt at its byte %d", offset)
	}
}

// Whole reports whether all of the chunk is there, so that a constant that it lacks was never written.
func (c *Chunk) Whole() bool { return c.header.finished() && c.end == c.header.Size && c.damage == "" }

// loadMetadata reads the metadata that the header points to or, if that is lost, the last that is whole.
func (c *Chunk) loadMetadata() {
	read := func(offset int64) map[TypeID]*Type {
		if id, ok := c.enterEvent(offset); ok && id == metadataEvent {
			return readMetadata(c.events)
		}
		return nil
	}
	c.types = read(c.header.MetadataOffset)
	if c.types != nil {
		return
	}
	const leastSize = 64 // tells metadata from padding, which has the same type
	var last int64
	for id, offset := range c.eachEvent {
		if id == metadataEvent && c.events.left() >= leastSize {
			last = offset
		}
	}
	c.types = read(last)
}

// enterEvent confines the events' cursor to the fields of the event at offset.
func (c *Chunk) enterEvent(offset int64) (id TypeID, ok bool) {
	if offset < headerSize || offset >= c.end {
		return 0, false
	}
	in := c.events
	in.seek(offset, c.end)
	size := in.varint()
	id = TypeID(in.varint())
	if in.bad || size < uint64(in.offset-offset) || size > uint64(c.end-offset) {
		return 0, false
	}
	in.limit = offset + int64(size)
	return id, true
}

// eachEvent enters each event in turn, and yields its type and offset.
func (c *Chunk) eachEvent(yield func(TypeID, int64) bool) {
	for offset := int64(headerSize); offset < c.end; {
		id, ok := c.enterEvent(offset)
		if !ok {
			c.noteDamage(offset)
			c.end = offset
			return
		}
		next := c.events.limit
		if !yield(id, offset) {
			return
		}
		offset = next
	}
}

// indexPools notes where the constants of one event lie. A type's pool may come in many parts.
func (c *Chunk) indexPools() {
	in := c.events
	in.varint() // the start time
	in.varint() // the duration
	in.varint() // the way to the previous such event
	in.byte()   // the reason for it
	for pools := in.count(); pools > 0 && !in.bad; pools-- {
		t := c.types[TypeID(in.varint())]
		for n := in.count(); n > 0 && !in.bad && c.room >= 0; n-- {
			if t == nil {
				in.bad = true
				break
			}
			id := in.varint()
			offset := in.offset
			in.value(t, 0)
			if !in.bad {
				t.pool = append(t.pool, constant{id, offset})
				c.room -= constantCost
			}
		}
	}
	if in.bad {
		c.noteDamage(in.offset)
	}
}

// Each visits the events of the given types in the file's order, which is not that of time.
// The record is reused. It returns the number of events that it could not decode.
func (c *Chunk) Each(types []*Type, visit func(which int, event *Record) error) (undecoded uint64, err error) {
	event := Record{chunk: c}
	for id, offset := range c.eachEvent {
		which := slices.IndexFunc(types, func(t *Type) bool { return t.ID == id })
		if which < 0 {
			continue
		}
		if !event.read(c.events, types[which]) {
			c.noteDamage(offset)
			undecoded++
			continue
		}
		if err := visit(which, &event); err != nil {
			return undecoded, err
		}
	}
	return undecoded, nil
}

// Types returns all the types, in the order of their IDs.
func (c *Chunk) Types() []*Type {
	return slices.SortedFunc(maps.Values(c.types), func(a, b *Type) int { return cmp.Compare(a.ID, b.ID) })
}

// Type returns the type with a name. If there is none, it returns one that has no fields and matches no event.
func (c *Chunk) Type(name string) *Type {
	if t := c.named[name]; t != nil {
		return t
	}
	return &Type{ID: math.MaxUint64, Name: name}
}

// Start returns when the chunk began, since the Unix epoch.
func (c *Chunk) Start() wire.Nanos { return wire.Nanos(c.header.StartNanos) }

// Duration returns how long the chunk ran.
func (c *Chunk) Duration() wire.Nanos { return wire.Nanos(max(c.header.DurationNanos, 0)) }

// Time converts a reading of the chunk's clock to Unix time.
func (c *Chunk) Time(ticks uint64) wire.Nanos {
	return c.Start() + c.nanos(int64(ticks)-c.header.StartTicks)
}

// nanos converts a number of ticks, which seldom come at 1 GHz.
func (c *Chunk) nanos(ticks int64) wire.Nanos {
	rate := uint64(c.header.TicksPerSecond)
	high, low := bits.Mul64(uint64(max(ticks, -ticks)), 1e9)
	if high >= rate/2+rate%2 {
		return 0 // centuries, which stands for "no value"
	}
	nanos, _ := bits.Div64(high, low, rate)
	if ticks < 0 {
		return -wire.Nanos(nanos)
	}
	return wire.Nanos(nanos)
}
