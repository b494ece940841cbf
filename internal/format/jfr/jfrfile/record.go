package jfrfile

import (
	"slices"

	"github.com/profpipe/profpipe/wire"
)

// Record is an event, a constant, or an entry of an array. The zero value has no fields.
type Record struct {
	chunk *Chunk
	typ   *Type
	// values has each field's number or ID or, for a string, array or struct, its offset.
	values []uint64
}

// Index is the place of a constant in its type's pool, from 1. Unlike IDs, indexes are dense, and so suit a cache.
type Index uint32

// value passes over one value, and returns what a Record keeps of it.
func (c *cursor) value(t *Type, depth int) uint64 {
	offset := c.offset
	switch t.encoding {
	case asByte:
		return uint64(c.byte())
	case asVarint:
		return c.varint()
	case asFloat:
		c.skip(4)
	case asDouble:
		c.skip(8)
	case asString:
		c.skipString()
	case asStruct:
		// Every value takes a byte or more, so no layout can take longer to read than its chunk is long.
		c.bad = c.bad || len(t.fields) == 0 || depth > maxNesting
		for i := 0; i < len(t.fields) && !c.bad; i++ {
			c.field(&t.fields[i], depth+1)
		}
	}
	return uint64(offset)
}

func (c *cursor) field(f *field, depth int) uint64 {
	if !f.array {
		return c.entry(f, depth)
	}
	offset := c.offset
	n := c.count()
	if !f.pooled && f.typ.onlyVarints {
		c.skipVarints(n * len(f.typ.fields))
		return uint64(offset)
	}
	for ; n > 0 && !c.bad; n-- {
		c.entry(f, depth)
	}
	return uint64(offset)
}

func (c *cursor) entry(f *field, depth int) uint64 {
	if f.pooled {
		return c.varint()
	}
	return c.value(f.typ, depth)
}

func (r *Record) read(in *cursor, t *Type) (ok bool) {
	r.typ, r.values = t, r.values[:0]
	if t.onlyVarints {
		r.values = slices.Grow(r.values, len(t.fields))[:len(t.fields)]
		in.varints(r.values)
		return !in.bad
	}
	for i := 0; i < len(t.fields) && !in.bad; i++ {
		r.values = append(r.values, in.field(&t.fields[i], 0))
	}
	return !in.bad
}

// readKnown is read for a value that was passed over before. It need not pass over a last array, such as a stack's.
func (r *Record) readKnown(in *cursor, t *Type) {
	r.typ, r.values = t, make([]uint64, len(t.fields))
	for i := range t.fields {
		if i == len(t.fields)-1 && t.fields[i].array {
			r.values[i] = uint64(in.offset)
		} else {
			r.values[i] = in.field(&t.fields[i], 0)
		}
	}
}

// Constant returns a value of a type's pool, or the zero Record for index 0.
func (c *Chunk) Constant(t *Type, index Index) *Record {
	r := &Record{chunk: c}
	if index > 0 && int(index) <= len(t.pool) {
		c.constants.seek(t.pool[index-1].offset, c.end)
		r.readKnown(c.constants, t)
	}
	return r
}

// find returns the index of the constant with an ID, or 0. Of several, it is the first.
func (t *Type) find(id uint64) Index {
	low, high := 0, len(t.pool)
	for low < high {
		if middle := (low + high) / 2; t.pool[middle].id < id {
			low = middle + 1
		} else {
			high = middle
		}
	}
	if low == len(t.pool) || t.pool[low].id != id {
		return 0
	}
	return Index(low + 1)
}

// Field returns the first of the named fields that the record has.
func (r *Record) Field(names ...string) Field {
	if r.typ == nil {
		return NoField
	}
	return r.typ.Field(names...)
}

func (r *Record) has(f Field) bool { return uint(f) < uint(len(r.values)) }

// Number returns an integer or a boolean, or the ID to which a field refers.
func (r *Record) Number(f Field) uint64 {
	if !r.has(f) {
		return 0
	}
	return r.values[f]
}

// Span returns a length of time, in whichever unit the metadata says that it is.
func (r *Record) Span(f Field) wire.Nanos {
	if !r.has(f) {
		return 0
	}
	span := wire.Nanos(r.values[f])
	switch r.typ.fields[f].timeUnit {
	case "NANOSECONDS":
		return span
	case "MICROSECONDS":
		return span * 1e3
	case "MILLISECONDS":
		return span * 1e6
	case "SECONDS":
		return span * 1e9
	}
	return r.chunk.nanos(int64(span))
}

// Index returns the constant to which a field refers, or 0 if the chunk has none such.
func (r *Record) Index(f Field) Index {
	if !r.has(f) {
		return 0
	}
	return r.typ.Index(f, r.values[f])
}

// Index returns the constant that a field refers to when its [Record.Number] is id, or 0.
func (t *Type) Index(f Field, id uint64) Index {
	if f == NoField || !t.fields[f].pooled {
		return 0
	}
	return t.fields[f].typ.find(id)
}

// Text returns the named field as a string. For a symbol, a class and the like, that is its name.
func (r *Record) Text(name string) string { return r.text(r.Field(name), 0) }

func (r *Record) text(f Field, depth int) string {
	if !r.has(f) || r.typ.fields[f].array {
		return ""
	}
	t := r.typ.fields[f].typ
	if r.typ.fields[f].pooled {
		return r.chunk.pooledText(t, r.Index(f), depth)
	}
	return r.chunk.textAt(t, int64(r.values[f]), depth)
}

// Name returns the name of a constant such as a class, a frame type or a thread state.
func (c *Chunk) Name(t *Type, index Index) string { return c.pooledText(t, index, 0) }

func (c *Chunk) pooledText(t *Type, index Index, depth int) string {
	if index == 0 || int(index) > len(t.pool) {
		return ""
	}
	return c.textAt(t, t.pool[index-1].offset, depth)
}

func (c *Chunk) textAt(t *Type, offset int64, depth int) string {
	if depth > maxNesting || t.encoding != asString && t.encoding != asStruct {
		return ""
	}
	c.constants.seek(offset, c.end)
	if t.encoding == asStruct {
		r := Record{chunk: c}
		r.readKnown(c.constants, t)
		return r.text(max(t.Field("name"), 0), depth+1)
	}
	text, id, pooled := c.constants.string()
	if pooled {
		return c.pooledText(t, t.find(id), depth+1)
	}
	return text
}

// Entries yields the structs of an array field. The record is reused.
func (r *Record) Entries(f Field) func(yield func(*Record) bool) {
	return func(yield func(*Record) bool) {
		if !r.has(f) || !r.typ.fields[f].array || r.typ.fields[f].pooled {
			return
		}
		t := r.typ.fields[f].typ
		// The caller may fetch constants between two entries, which moves their cursor.
		in := r.chunk.constants
		in.seek(int64(r.values[f]), r.chunk.end)
		entry := Record{chunk: r.chunk, values: slices.Grow([]uint64(nil), len(t.fields))}
		for n := in.count(); n > 0 && entry.read(in, t); n-- {
			next := in.offset
			if !yield(&entry) {
				return
			}
			in.seek(next, r.chunk.end)
		}
	}
}
