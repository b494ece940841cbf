package debuginfo

import "bytes"

// cursor decodes a piece of a section. Past the end it gives zeros and stays
// bad, so a parser checks once.
type cursor struct {
	data      []byte
	at        int
	bigEndian bool
	bad       bool
}

func (c *cursor) more() bool { return c.at < len(c.data) }

func (c *cursor) fail() { c.at, c.bad = len(c.data), true }

func (c *cursor) seek(offset uint64) {
	if c.at = int(offset); offset > uint64(len(c.data)) {
		c.fail()
	}
}

func (c *cursor) skip(n uint64) {
	if n > uint64(len(c.data)-c.at) {
		c.fail()
		return
	}
	c.at += int(n)
}

func (c *cursor) byte() byte {
	if c.at >= len(c.data) {
		c.bad = true
		return 0
	}
	c.at++
	return c.data[c.at-1]
}

// fixed reads an unsigned number of size bytes.
func (c *cursor) fixed(size int) (v uint64) {
	if size > len(c.data)-c.at {
		c.fail()
		return 0
	}
	for i, b := range c.data[c.at : c.at+size] {
		if c.bigEndian {
			v = v<<8 | uint64(b)
		} else {
			v |= uint64(b) << (8 * uint(i))
		}
	}
	c.at += size
	return v
}

func (c *cursor) uleb() (v uint64) {
	for shift := uint(0); ; shift += 7 {
		b := c.byte()
		if v |= uint64(b&0x7f) << shift; b < 0x80 {
			return v
		}
	}
}

func (c *cursor) sleb() int64 {
	start := c.at
	v := c.uleb()
	unused := uint(max(64-7*(c.at-start), 0))
	return int64(v<<unused) >> unused
}

// text reads a NUL-terminated string.
func (c *cursor) text() []byte {
	text, _, ended := bytes.Cut(c.data[c.at:], []byte{0})
	if !ended {
		c.fail()
		return nil
	}
	c.at += len(text) + 1
	return text
}

// initialLength reads the length that opens a DWARF unit, whose form tells the size of the unit's offsets.
func (c *cursor) initialLength() (length uint64, offsetSize int) {
	if length = c.fixed(4); length == 0xffffffff {
		return c.fixed(8), 8
	}
	return length, 4
}
