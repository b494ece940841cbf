package jfrfile

import (
	"io"
	"slices"
)

// cursor reads the numbers of a chunk through a window, as the chunk may be larger than memory.
// Past its limit it gives zeros and sets bad, so a caller checks once for each record.
type cursor struct {
	content *io.SectionReader
	window  []byte
	base    int64 // the offset of window
	offset  int64
	limit   int64
	bad     bool
	err     error // from the system, and not from the content
}

func newCursor(content *io.SectionReader, windowSize int) *cursor {
	return &cursor{content: content, window: make([]byte, 0, windowSize)}
}

// seek starts a reading of [offset, limit).
func (c *cursor) seek(offset, limit int64) {
	c.offset, c.limit, c.bad = offset, limit, false
}

func (c *cursor) left() uint64 { return uint64(c.limit - c.offset) }

// ahead returns the next bytes, which are at least want unless the limit comes first.
func (c *cursor) ahead(want int64) []byte {
	end := c.base + int64(len(c.window))
	if c.offset < c.base || min(c.offset+want, c.limit) > end {
		n, err := c.content.ReadAt(c.window[:cap(c.window)], c.offset)
		if err != nil && !isEnd(err) {
			c.err = err
		}
		c.base, c.window, end = c.offset, c.window[:n], c.offset+int64(n)
	}
	return c.window[c.offset-c.base : min(end, c.limit)-c.base]
}

func (c *cursor) byte() byte {
	b := c.ahead(1)
	if len(b) == 0 {
		c.bad = true
		return 0
	}
	c.offset++
	return b[0]
}

// varint reads seven bits a byte, lowest first. A ninth byte is the last, and has eight.
func (c *cursor) varint() uint64 {
	const longest = 9
	var value uint64
	for i, b := range c.ahead(longest) {
		if b < 0x80 || i == longest-1 {
			c.offset += int64(i + 1)
			return value | uint64(b)<<(7*i)
		}
		value |= uint64(b&0x7f) << (7 * i)
	}
	c.bad = true
	return 0
}

// count reads the length of a list, whose entries take at least a byte each.
func (c *cursor) count() int {
	n := c.varint()
	if n > c.left() {
		c.bad = true
		return 0
	}
	return int(n)
}

func (c *cursor) skip(n int) {
	if uint64(n) > c.left() {
		c.bad = true
		return
	}
	c.offset += int64(n)
}

func (c *cursor) bytes(n int) []byte {
	all := slices.Grow([]byte(nil), n)
	for len(all) < n {
		b := c.ahead(1)
		if len(b) == 0 {
			c.bad = true
			return nil
		}
		b = b[:min(len(b), n-len(all))]
		all = append(all, b...)
		c.offset += int64(len(b))
	}
	return all
}
