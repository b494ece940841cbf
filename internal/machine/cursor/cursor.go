// Package cursor decodes the numbers and strings of which the sections of object
// files are made: DWARF, call frame information, Go's tables and block maps.
//
// Such data comes from files that may be damaged. So that a parser need not check
// every read, a [Cursor] that fails moves to the end, gives zeros from then on, and
// remembers the failure for one check when the parser is done.
package cursor

import (
	"bytes"
	"encoding/binary"
)

// Cursor reads Data from the position At onwards.
type Cursor struct {
	Data      []byte
	At        int
	BigEndian bool
	// Failed says that a read went past the end, or that the parser called Fail.
	Failed bool
}

// New returns a cursor at the start of data, whose numbers have the given byte order.
func New(data []byte, order binary.ByteOrder) Cursor {
	return Cursor{Data: data, BigEndian: order == binary.BigEndian}
}

// More reports whether any bytes are left.
func (c *Cursor) More() bool { return c.At < len(c.Data) }

// Left returns the number of bytes that are left.
func (c *Cursor) Left() uint64 { return uint64(len(c.Data) - c.At) }

// Fail marks the data as damaged, and moves to the end.
func (c *Cursor) Fail() {
	c.At = len(c.Data)
	c.Failed = true
}

// MoveTo moves to a position, counted from the start of Data.
func (c *Cursor) MoveTo(position uint64) {
	if c.Failed || position > uint64(len(c.Data)) {
		c.Fail()
		return
	}
	c.At = int(position)
}

// Skip passes over size bytes.
func (c *Cursor) Skip(size uint64) {
	if size > c.Left() {
		c.Fail()
		return
	}
	c.At += int(size)
}

// Take returns the next size bytes, without copying them.
func (c *Cursor) Take(size uint64) []byte {
	start := c.At
	c.Skip(size)
	if c.Failed {
		return nil
	}
	return c.Data[start:c.At]
}

// Part skips the next size bytes, and returns a cursor over them in which they keep their positions.
func (c *Cursor) Part(size uint64) Cursor {
	start := c.At
	c.Skip(size)
	if c.Failed {
		return *c
	}
	return Cursor{Data: c.Data[:c.At], At: start, BigEndian: c.BigEndian}
}

// Byte reads one byte.
func (c *Cursor) Byte() byte {
	if c.At >= len(c.Data) {
		c.Failed = true
		return 0
	}
	c.At++
	return c.Data[c.At-1]
}

// Unsigned reads a number of size bytes. Of more than eight, it gives the low 64 bits.
func (c *Cursor) Unsigned(size int) uint64 {
	field := c.Take(uint64(size))
	var value uint64
	switch {
	case c.BigEndian:
		for _, b := range field {
			value = value<<8 | uint64(b)
		}
	case len(field) == 4:
		value = uint64(binary.LittleEndian.Uint32(field))
	case len(field) >= 8:
		value = binary.LittleEndian.Uint64(field)
	default:
		for i, b := range field {
			value |= uint64(b) << (8 * i)
		}
	}
	return value
}

// Signed reads a two's complement number of one to eight bytes.
func (c *Cursor) Signed(size int) int64 {
	unused := 64 - 8*size
	return int64(c.Unsigned(size)<<unused) >> unused
}

// ULEB reads an unsigned LEB128 number. Linkers pad some with empty groups, so
// its length is free, but it fails if a bit lies beyond the 64th.
func (c *Cursor) ULEB() uint64 {
	first := c.Byte()
	if first < 0x80 {
		return uint64(first)
	}
	value := uint64(first & 0x7f)
	for shift := uint(7); ; shift += 7 {
		b := c.Byte()
		group := uint64(b & 0x7f)
		if c.Failed || group<<shift>>shift != group {
			c.Fail()
			return 0
		}
		value |= group << shift
		if b < 0x80 {
			return value
		}
	}
}

// SLEB reads a signed LEB128 number. Of a wider one, it gives the low 64 bits.
func (c *Cursor) SLEB() int64 {
	var value int64
	for shift := 0; ; shift += 7 {
		b := c.Byte()
		if c.Failed {
			return 0
		}
		value |= int64(b&0x7f) << shift
		if b < 0x80 {
			unused := max(64-7-shift, 0)
			return value << unused >> unused
		}
	}
}

// Text reads a string and the NUL that ends it, without copying.
func (c *Cursor) Text() []byte { return c.TextWithin(len(c.Data)) }

// TextWithin is Text for a string that must be shorter than limit bytes.
func (c *Cursor) TextWithin(limit int) []byte {
	rest := c.Data[c.At:]
	length := bytes.IndexByte(rest[:min(limit, len(rest))], 0)
	if length < 0 {
		c.Fail()
		return nil
	}
	c.At += length + 1
	return rest[:length]
}

// InitialLength reads the length that opens a DWARF unit, whose form tells the size of the unit's offsets.
func (c *Cursor) InitialLength() (length uint64, offsetSize int) {
	const dwarf64 = 0xffffffff
	length = c.Unsigned(4)
	if length == dwarf64 {
		return c.Unsigned(8), 8
	}
	return length, 4
}
