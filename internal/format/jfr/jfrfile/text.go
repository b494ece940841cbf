package jfrfile

import (
	"bytes"
	"slices"
	"unicode/utf16"
	"unicode/utf8"
)

// The encodings of a string, which its first byte gives.
const (
	stringNull = iota
	stringEmpty
	stringPooled
	stringUTF8
	stringUTF16 // a varint for each unit
	stringLatin1
)

// maxText is the length past which a string counts as damage. The JVM's names stop at 64 KiB.
const maxText = 1 << 20

func (c *cursor) skipString() {
	switch c.byte() {
	case stringNull, stringEmpty:
	case stringPooled:
		c.varint()
	case stringUTF8, stringLatin1:
		c.skip(c.count())
	case stringUTF16:
		for n := c.count(); n > 0 && !c.bad; n-- {
			c.varint()
		}
	default:
		c.bad = true
	}
}

// string reads a string, or the ID under which the pool of strings has it.
func (c *cursor) string() (text string, id uint64, pooled bool) {
	encoding := c.byte()
	switch encoding {
	case stringNull, stringEmpty:
		return "", 0, false
	case stringPooled:
		return "", c.varint(), true
	}
	length := c.count()
	if length > maxText || encoding > stringLatin1 {
		c.bad = true
		return "", 0, false
	}
	if encoding == stringUTF8 {
		return decodeModified(c.bytes(length)), 0, false
	}
	if ahead := c.ahead(1); length <= len(ahead) && isASCII(ahead[:length]) { // which every encoding spells alike
		c.skip(length)
		return string(ahead[:length]), 0, false
	}
	units := make([]uint16, length)
	for i := range units {
		if encoding == stringLatin1 {
			units[i] = uint16(c.byte())
		} else {
			units[i] = uint16(c.varint())
		}
	}
	return string(utf16.Decode(units)), 0, false
}

func isASCII(data []byte) bool {
	return !slices.ContainsFunc(data, func(b byte) bool { return b >= utf8.RuneSelf })
}

// decodeModified decodes UTF-8 as HotSpot writes it: with two bytes for NUL, and a character beyond
// U+FFFF as two surrogates of three bytes each (The Java Virtual Machine Specification, 4.4.7).
func decodeModified(data []byte) string {
	if utf8.Valid(data) {
		return string(data)
	}
	surrogate := func(b []byte) rune { return 0xd000 | rune(b[1]&0x3f)<<6 | rune(b[2]&0x3f) }
	var text []byte
	for len(data) > 0 {
		switch {
		case len(data) >= 6 && data[0] == 0xed && data[1]&0xf0 == 0xa0 && data[3] == 0xed && data[4]&0xf0 == 0xb0:
			text, data = utf8.AppendRune(text, utf16.DecodeRune(surrogate(data), surrogate(data[3:]))), data[6:]
		case bytes.HasPrefix(data, []byte("\xc0\x80")):
			text, data = append(text, 0), data[2:]
		default:
			text, data = append(text, data[0]), data[1:]
		}
	}
	return string(text)
}
