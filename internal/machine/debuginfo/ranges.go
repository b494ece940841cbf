package debuginfo

// addressRange is the addresses [start, limit).
type addressRange struct{ start, limit uint64 }

// appendRanges appends the code that an entry covers.
func (u *unit) appendRanges(ranges []addressRange, e *entry) []addressRange {
	start, ok := u.address(e[fieldLowPC])
	if ok && e[fieldHighPC].present() {
		limit, isAddress := u.address(e[fieldHighPC])
		if !isAddress {
			limit = start + e[fieldHighPC].number
		}
		return u.linked.dwarf.appendIfLinked(ranges, start, limit)
	}
	switch list := e[fieldRanges]; {
	case !list.present():
		return ranges
	case u.version < 5:
		return u.appendRangePairs(ranges, u.bases.rangeOffsets+list.number)
	case list.form == formRnglistx:
		offset, ok := u.indexed(u.dwarf.rnglists, u.bases.rangeIndexes, list.number, u.offsetSize)
		if !ok {
			return ranges
		}
		return u.appendRangeList(ranges, u.bases.rangeIndexes.number+offset)
	default:
		return u.appendRangeList(ranges, u.bases.rangeOffsets+list.number)
	}
}

// appendIfLinked leaves out the code that the linker discarded. That keeps its
// debug information, at an address such as 0, from which it could reach into real code.
func (d *DWARF) appendIfLinked(ranges []addressRange, start, limit uint64) []addressRange {
	if start < limit && d.isCode(start) {
		return append(ranges, addressRange{start, limit})
	}
	return ranges
}

// appendRangePairs reads .debug_ranges, of DWARF 4 and earlier. The linked file has those of split units too.
func (u *unit) appendRangePairs(ranges []addressRange, offset uint64) []addressRange {
	d, base := u.linked.dwarf, u.linked.baseAddress
	w := d.window(d.ranges, offset, d.ranges.Size())
	var start, limit uint64
	readPair := func() {
		start = w.Unsigned(u.addressSize)
		limit = w.Unsigned(u.addressSize)
	}
	for d.spend() && w.decode(readPair) && (start != 0 || limit != 0) {
		if start == 1<<(8*u.addressSize)-1 {
			base = limit
		} else {
			ranges = d.appendIfLinked(ranges, base+start, base+limit)
		}
	}
	return ranges
}

// The kinds of item in .debug_rnglists (DWARF 5, section 2.17.3).
const (
	rangeBaseIndex = iota + 1
	rangeIndexes
	rangeIndexAndLength
	rangeOffsets
	rangeBaseAddress
	rangeAddresses
	rangeAddressAndLength
)

func (u *unit) appendRangeList(ranges []addressRange, offset uint64) []addressRange {
	d, base := u.linked.dwarf, u.linked.baseAddress
	w := d.window(u.dwarf.rnglists, offset, u.dwarf.rnglists.Size())
	var kind byte
	var r addressRange
	readItem := func() { kind, r = u.readRangeItem(&w, base) }
	for d.spend() && w.decode(readItem) && rangeBaseIndex <= kind && kind <= rangeAddressAndLength {
		if kind == rangeBaseIndex || kind == rangeBaseAddress {
			base = r.start
		} else {
			ranges = d.appendIfLinked(ranges, r.start, r.limit)
		}
	}
	return ranges
}

func (u *unit) readRangeItem(w *window, base uint64) (kind byte, r addressRange) {
	kind = w.Byte()
	switch kind {
	case rangeBaseIndex, rangeIndexes, rangeIndexAndLength:
		r.start, _ = u.indexedAddress(w.ULEB())
	case rangeBaseAddress, rangeAddresses, rangeAddressAndLength:
		r.start = w.Unsigned(u.addressSize)
	case rangeOffsets:
		r.start = base + w.ULEB()
	}
	switch kind {
	case rangeIndexes:
		r.limit, _ = u.indexedAddress(w.ULEB())
	case rangeAddresses:
		r.limit = w.Unsigned(u.addressSize)
	case rangeIndexAndLength, rangeAddressAndLength:
		r.limit = r.start + w.ULEB()
	case rangeOffsets:
		r.limit = base + w.ULEB()
	}
	return kind, r
}

// allowRanges sets how many ranges one pass over some entries may read. That keeps
// entries that all share one long list from taking quadratic time and memory.
func (u *unit) allowRanges(entryBytes uint64) {
	u.linked.dwarf.rangesLeft = 4*(u.linked.dwarf.ranges.Size()+u.dwarf.rnglists.Size()) + entryBytes
}

// spend takes one range from the allowance.
func (d *DWARF) spend() bool {
	if d.rangesLeft == 0 {
		d.damagedf("its address ranges repeat beyond belief")
		return false
	}
	d.rangesLeft--
	return true
}
