package perffile

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// Order is the byte order of the machine that made a recording. Unlike
// binary.ByteOrder it is no interface, so its methods are inlined.
type Order struct{ Big bool }

// U16 reads a number at the start of b, as do U32 and U64.
func (o Order) U16(b []byte) uint16 {
	v := binary.LittleEndian.Uint16(b)
	if o.Big {
		return bits.ReverseBytes16(v)
	}
	return v
}

// U32 is like U16.
func (o Order) U32(b []byte) uint32 {
	v := binary.LittleEndian.Uint32(b)
	if o.Big {
		return bits.ReverseBytes32(v)
	}
	return v
}

// U64 is like U16.
func (o Order) U64(b []byte) uint64 {
	v := binary.LittleEndian.Uint64(b)
	if o.Big {
		return bits.ReverseBytes64(v)
	}
	return v
}

// field returns a C bit-field, given its place on a little-endian machine.
// Big-endian compilers lay the fields out from the top bit.
func (o Order) field(word uint64, first, width int) uint64 {
	if o.Big {
		first = 64 - first - width
	}
	return word >> first & (1<<width - 1)
}

// cursor reads fields in turn. Past the end it gives zeros and sets short, so a parser checks once.
type cursor struct {
	rest  []byte
	order Order
	short bool
}

func (c *cursor) bytes(n uint64) []byte {
	if n > uint64(len(c.rest)) {
		c.rest, c.short = nil, true
		return nil
	}
	b := c.rest[:n]
	c.rest = c.rest[n:]
	return b
}

// array returns n elements of a size that is far below 2^32.
func (c *cursor) array(n, size uint64) []byte { return c.bytes(min(n, 1<<32) * size) }

func (c *cursor) u32() uint32 {
	b := c.bytes(4)
	if b != nil {
		return c.order.U32(b)
	}
	return 0
}

func (c *cursor) u64() uint64 {
	if len(c.rest) < 8 {
		c.rest, c.short = nil, true
		return 0
	}
	v := c.order.U64(c.rest)
	c.rest = c.rest[8:]
	return v
}

// counted reads a string of a feature section: a length, then bytes padded with NULs.
func (c *cursor) counted() string { return string(untilNUL(c.bytes(uint64(c.u32())))) }

// terminated reads a string and the NUL that ends it.
func (c *cursor) terminated() []byte {
	text := untilNUL(c.rest)
	c.bytes(uint64(len(text)) + 1)
	return text
}

func untilNUL(b []byte) []byte {
	if end := bytes.IndexByte(b, 0); end >= 0 {
		return b[:end]
	}
	return b
}
