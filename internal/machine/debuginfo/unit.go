package debuginfo

import (
	"github.com/profpipe/profpipe/internal/machine/cursor"
	"github.com/profpipe/profpipe/internal/machine/object"
	"github.com/profpipe/profpipe/internal/machine/span"
)

// unit is a compilation unit. Its header and root entry are read when it is
// opened, and the rest when an address falls in it.
type unit struct {
	dwarf *DWARF
	encoding
	offset, size uint64 // in .debug_info, with the header
	rootAt       uint64 // from offset
	abbrevs      *abbreviations
	root         entry
	base         uint64 // the address that range lists count from
	data         []byte // all of the unit, or only its start

	loaded    bool
	scopes    []scope
	ranges    span.Index[scopeID]
	lines     *lineTable
	functions map[uint64]function // by the entry's position in data
}

type abbreviationsKey struct {
	offset   uint64
	encoding encoding
}

// unitSize returns the size of the unit at an offset, with its header, or 0 if it is not whole.
func (d *DWARF) unitSize(section *object.Section, offset uint64) uint64 {
	if offset >= section.Size() {
		return 0
	}
	rest := section.Size() - offset
	c := d.cursor(section.Bytes(offset, min(12, rest)))
	length, _ := c.InitialLength()
	if c.Failed || length > rest-uint64(c.At) {
		return 0
	}
	return length + uint64(c.At)
}

// unitAt returns the unit that starts at an offset, or nil.
func (d *DWARF) unitAt(offset uint64) *unit {
	u, known := d.units[offset]
	if !known {
		const usualRoot = 256
		u = &unit{dwarf: d, offset: offset, size: d.unitSize(d.info, offset)}
		if !u.open(min(u.size, usualRoot)) && !u.open(u.size) {
			d.damagedf("the unit at %#x of .debug_info cannot be read", offset)
			u = nil
		}
		d.units[offset] = u
	}
	return u
}

// open reads the header and the root entry from the unit's first bytes.
func (u *unit) open(size uint64) bool {
	const typeUnit, skeleton, splitCompile, splitType = 2, 4, 5, 6
	d := u.dwarf
	u.data = d.info.Bytes(u.offset, size)
	c := d.cursor(u.data)
	_, u.offsetSize = c.InitialLength()
	var abbrevOffset uint64
	if u.version = int(c.Unsigned(2)); u.version < 5 {
		abbrevOffset, u.addressSize = c.Unsigned(u.offsetSize), int(c.Byte())
	} else {
		kind := c.Byte()
		u.addressSize, abbrevOffset = int(c.Byte()), c.Unsigned(u.offsetSize)
		switch kind {
		case skeleton, splitCompile:
			c.Skip(8)
		case typeUnit, splitType:
			c.Skip(8 + uint64(u.offsetSize))
		}
	}
	if c.Failed || u.version < 2 || u.version > 5 || u.addressSize != 4 && u.addressSize != 8 {
		return false
	}
	key := abbreviationsKey{abbrevOffset, u.encoding}
	if u.abbrevs = d.abbreviations[key]; u.abbrevs == nil {
		u.abbrevs = &abbreviations{encoding: u.encoding, rest: d.cursor(d.abbrev.All()), sparse: map[uint64]*abbreviation{}}
		u.abbrevs.rest.MoveTo(abbrevOffset)
		d.abbreviations[key] = u.abbrevs
	}
	u.rootAt = uint64(c.At)
	if code := c.ULEB(); code != 0 {
		a := u.abbrevs.find(code)
		if a == nil {
			return false
		}
		u.readEntry(&c, a, &u.root)
	}
	u.base, _ = u.address(u.root[fieldLowPC])
	return !c.Failed
}

// cursorAt returns a cursor over the whole unit.
func (u *unit) cursorAt(position uint64) cursor.Cursor {
	if uint64(len(u.data)) < u.size {
		if all := u.dwarf.info.Bytes(u.offset, u.size); all != nil {
			u.data = all
		}
	}
	c := u.dwarf.cursor(u.data)
	c.MoveTo(position)
	return c
}

// indexed reads an item of a table of numbers.
func (u *unit) indexed(section *object.Section, base value, index uint64, size int) (uint64, bool) {
	c := u.dwarf.cursor(section.Bytes(base.number+index*uint64(size), uint64(size)))
	v := c.Unsigned(size)
	return v, base.present() && !c.Failed
}

func (u *unit) indexedAddress(index uint64) (uint64, bool) {
	return u.indexed(u.dwarf.addr, u.root[fieldAddrBase], index, u.addressSize)
}

// address reports false for a value that is no address.
func (u *unit) address(v value) (uint64, bool) {
	switch v.form {
	case formAddr:
		return v.number, true
	case formAddrx, formAddrx1, formAddrx2, formAddrx3, formAddrx4, formGNUAddrIndex:
		return u.indexedAddress(v.number)
	case formLLVMAddrxOffset:
		base, ok := u.indexedAddress(v.number >> 32)
		return base + uint64(uint32(v.number)), ok
	}
	return 0, false
}

// text returns a string attribute, or "". data is what v was read from.
func (u *unit) text(v value, data []byte) string {
	d := u.dwarf
	switch v.form {
	case formString:
		c := d.cursor(data)
		c.MoveTo(v.number)
		return string(c.Text())
	case formStrp:
		return d.str.String(v.number)
	case formLineStrp:
		return d.lineStr.String(v.number)
	case formStrx, formStrx1, formStrx2, formStrx3, formStrx4:
		if offset, ok := u.indexed(d.strOffsets, u.root[fieldStrOffsetsBase], v.number, u.offsetSize); ok {
			return d.str.String(offset)
		}
	case formStrpSup, formGNUStrpAlt:
		if supplement := d.supplement(); supplement != nil {
			return supplement.str.String(v.number)
		}
	}
	return ""
}

// follow returns the unit, or nil, and the position in it of the entry that v refers to.
func (u *unit) follow(v value) (*unit, uint64) {
	d := u.dwarf
	switch v.form {
	case formRef1, formRef2, formRef4, formRef8, formRefUdata:
		return u, v.number
	case formRefSup4, formRefSup8, formGNURefAlt:
		d = d.supplement()
	case formRefAddr:
	default:
		return nil, 0
	}
	if d == nil {
		return nil, 0
	}
	target := d.unitHolding(v.number)
	if target == nil {
		return nil, 0
	}
	return target, v.number - target.offset
}
