package debuginfo

import (
	"sort"
	"unsafe"

	"github.com/profpipe/profpipe/internal/machine/object"
)

// unit is the header and the root entry of a compilation unit: what it takes to decode its other entries.
type unit struct {
	dwarf *DWARF
	encoding
	offset, limit uint64 // in .debug_info, with the header
	rootOffset    uint64
	abbrevOffset  uint64
	root          entry
	splitID       uint64 // pairs a skeleton with its split unit
	baseAddress   uint64 // from which range lists count
	bases         bases

	// linked is the unit in the linked file, which has the addresses and the lines:
	// a split unit's skeleton, or else the unit itself.
	linked *unit
}

// bases says where a unit's parts start in the sections that it shares with other units.
type bases struct {
	stringIndexes, rangeIndexes value
	rangeOffsets                uint64
	// info and abbrev are other than 0 only in a .dwp file.
	info, abbrev uint64
}

const unitSize = int(unsafe.Sizeof(unit{}))

// unitAt returns the unit that starts at an offset, or nil.
func (d *DWARF) unitAt(offset uint64) *unit {
	return d.units.Load(offset, func() (*unit, int) { return d.readUnit(offset, bases{}), unitSize })
}

// readUnit returns nil if the unit is damaged.
func (d *DWARF) readUnit(offset uint64, b bases) *unit {
	u := &unit{dwarf: d, offset: offset, limit: offset + d.extent(d.info, offset), bases: b}
	u.linked = u
	w := walker{window: d.window(d.info, offset, u.limit)}
	isWhole := w.decode(func() { u.readHeader(&w.window) })
	isKnown := 2 <= u.version && u.version <= 5 && (u.addressSize == 4 || u.addressSize == 8)
	if !isWhole || !isKnown || !u.readRoot(&w) {
		d.damagedf("the unit at %#x of .debug_info cannot be read", offset)
		return nil
	}
	u.bases.stringIndexes = u.root[fieldStrOffsetsBase]
	u.bases.rangeIndexes = u.root[fieldRnglistsBase]
	u.baseAddress, _ = u.address(u.root[fieldLowPC])
	if id := u.root[fieldSplitID]; id.present() {
		u.splitID = id.number
	}
	return u
}

func (u *unit) readHeader(w *window) {
	const typeUnit, skeleton, splitCompile, splitType = 2, 4, 5, 6
	_, u.offsetSize = w.InitialLength()
	u.version = int(w.Unsigned(2))
	if u.version < 5 {
		u.abbrevOffset = u.bases.abbrev + w.Unsigned(u.offsetSize)
		u.addressSize = int(w.Byte())
		return
	}
	kind := w.Byte()
	u.addressSize = int(w.Byte())
	u.abbrevOffset = u.bases.abbrev + w.Unsigned(u.offsetSize)
	switch kind {
	case skeleton, splitCompile:
		u.splitID = w.Unsigned(8)
	case typeUnit, splitType:
		w.Skip(8 + uint64(u.offsetSize))
	}
}

// readRoot reads no more abbreviations than it must, as most units are opened only to learn what they cover.
func (u *unit) readRoot(w *walker) bool {
	u.rootOffset = w.position()
	peek := u.dwarf.window(u.dwarf.info, u.rootOffset, u.limit)
	var code uint64
	if !peek.decode(func() { code = peek.ULEB() }) || code == 0 {
		return !peek.Failed
	}
	w.encoding = u.encoding
	var found bool
	w.table, found = u.dwarf.abbreviations.Get(abbreviationsKey{u.abbrevOffset, u.encoding})
	if !found {
		w.table, _ = u.readAbbreviations(code)
	}
	if !w.next() {
		return false
	}
	w.readInto(&u.root)
	return true
}

// findUnitsUpTo extends unitStarts past an offset, if the section goes that far.
func (d *DWARF) findUnitsUpTo(offset uint64) {
	for next := d.unitStarts[len(d.unitStarts)-1]; next <= offset && next < d.info.Size(); {
		size := d.extent(d.info, next)
		if size == 0 {
			d.damagedf("the unit at %#x of .debug_info is cut short", next)
			return
		}
		next += size
		d.unitStarts = append(d.unitStarts, next)
	}
}

// allUnits returns the offset of every unit.
func (d *DWARF) allUnits() []uint64 {
	d.findUnitsUpTo(d.info.Size())
	return d.unitStarts[:len(d.unitStarts)-1]
}

// unitHolding returns the unit around an offset in .debug_info, or nil. d may be nil.
func (d *DWARF) unitHolding(offset uint64) *unit {
	if d == nil {
		return nil
	}
	d.findUnitsUpTo(offset)
	after := sort.Search(len(d.unitStarts), func(i int) bool { return d.unitStarts[i] > offset })
	if after == len(d.unitStarts) {
		return nil
	}
	return d.unitAt(d.unitStarts[after-1])
}

// indexed reads an item of a table of numbers.
func (u *unit) indexed(section *object.Section, base value, index uint64, size int) (uint64, bool) {
	n, ok := u.dwarf.number(section, base.number+index*uint64(size), size)
	return n, ok && base.present()
}

func (u *unit) indexedAddress(index uint64) (uint64, bool) {
	return u.indexed(u.linked.dwarf.addr, u.linked.root[fieldAddrBase], index, u.addressSize)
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

// text returns a string attribute of an entry, or "".
func (u *unit) text(v value) string { return u.textFrom(u.dwarf.info, v) }

// textFrom returns a string that was read from a section, or "".
func (u *unit) textFrom(section *object.Section, v value) string {
	d := u.dwarf
	switch v.form {
	case formString:
		return section.String(v.number)
	case formStrp:
		return d.str.String(v.number)
	case formLineStrp:
		return d.lineStr.String(v.number)
	case formStrx, formStrx1, formStrx2, formStrx3, formStrx4, formGNUStrIndex:
		if offset, ok := u.indexed(d.strOffsets, u.bases.stringIndexes, v.number, u.offsetSize); ok {
			return d.str.String(offset)
		}
	case formStrpSup, formGNUStrpAlt:
		if supplement := d.supplement(); supplement != nil {
			return supplement.str.String(v.number)
		}
	}
	return ""
}

// mayBeCPlusPlus reports whether the unit's language is C++, or is not given, as in the units that dwz makes.
func (u *unit) mayBeCPlusPlus() bool {
	const cpp98, objectiveCpp, cpp03, cpp11, cpp14, cpp17, cpp20, cpp23 = 0x04, 0x11, 0x19, 0x1a, 0x21, 0x2a, 0x2b, 0x3a
	switch u.root[fieldLanguage].number {
	case 0, cpp98, objectiveCpp, cpp03, cpp11, cpp14, cpp17, cpp20, cpp23:
		return true
	}
	return false
}
