package unwind

import (
	"bytes"
	"encoding/binary"
)

// cursor reads little-endian DWARF data. After its first failure it is at the
// end and gives zeros, so a parser checks once.
type cursor struct {
	data   []byte
	at     int
	failed bool
}

func (c *cursor) more() bool { return c.at < len(c.data) }

func (c *cursor) fail() { c.at, c.failed = len(c.data), true }

func (c *cursor) take(size uint64) []byte {
	if size > uint64(len(c.data)-c.at) {
		c.fail()
		return nil
	}
	c.at += int(size)
	return c.data[c.at-int(size) : c.at]
}

// part returns a cursor over the next size bytes, which keeps their positions, and skips them.
func (c *cursor) part(size uint64) cursor {
	start := c.at
	if c.take(size); c.failed {
		return *c
	}
	return cursor{data: c.data[:c.at], at: start}
}

// unsigned reads a number of 1 to 8 bytes.
func (c *cursor) unsigned(size uint64) uint64 {
	var word [8]byte
	copy(word[:], c.take(size))
	return binary.LittleEndian.Uint64(word[:])
}

func (c *cursor) signed(size uint64) int64 {
	unused := 64 - 8*size
	return int64(c.unsigned(size)<<unused) >> unused
}

func (c *cursor) u8() uint8 { return uint8(c.unsigned(1)) }

func (c *cursor) uleb() uint64 {
	value, size := binary.Uvarint(c.data[c.at:])
	if size <= 0 {
		c.fail()
		return 0
	}
	c.at += size
	return value
}

func (c *cursor) sleb() int64 {
	var value int64
	for shift := 0; shift < 64; shift += 7 {
		b := c.u8()
		value |= int64(b&0x7f) << shift
		if b < 0x80 {
			unused := max(64-7-shift, 0)
			return value << unused >> unused
		}
	}
	c.fail()
	return 0
}

// text reads a string of fewer than limit bytes, and its NUL.
func (c *cursor) text(limit int) []byte {
	rest := c.data[c.at:]
	text, _, ended := bytes.Cut(rest[:min(limit, len(rest))], []byte{0})
	if !ended {
		c.fail()
		return nil
	}
	c.at += len(text) + 1
	return text
}
