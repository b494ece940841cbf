package debuginfo

// addressRange is the addresses [start, limit).
type addressRange struct{ start, limit uint64 }

// appendRanges appends the code that an entry covers.
func (u *unit) appendRanges(ranges []addressRange, e *entry) []addressRange {
	if start, ok := u.address(e[fieldLowPC]); ok && e[fieldHighPC].present() {
		limit, isAddress := u.address(e[fieldHighPC])
		if !isAddress {
			limit = start + e[fieldHighPC].number
		}
		return u.dwarf.appendIfLinked(ranges, start, limit)
	}
	switch list := e[fieldRanges]; {
	case !list.present():
		return ranges
	case u.version < 5:
		return u.appendRangePairs(ranges, list.number)
	case list.form == formRnglistx:
		base := u.root[fieldRnglistsBase]
		offset, ok := u.indexed(u.dwarf.rnglists, base, list.number, u.offsetSize)
		if !ok {
			return ranges
		}
		return u.appendRangeList(ranges, base.number+offset)
	default:
		return u.appendRangeList(ranges, list.number)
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

// appendRangePairs reads .debug_ranges, of DWARF 4 and earlier.
func (u *unit) appendRangePairs(ranges []addressRange, offset uint64) []addressRange {
	d, base := u.dwarf, u.base
	c := d.cursor(d.ranges.All())
	for c.MoveTo(offset); d.spend(); {
		switch start, limit := c.Unsigned(u.addressSize), c.Unsigned(u.addressSize); {
		case c.Failed || start == 0 && limit == 0:
			return ranges
		case start == 1<<(8*u.addressSize)-1:
			base = limit
		default:
			ranges = d.appendIfLinked(ranges, base+start, base+limit)
		}
	}
	return ranges
}

// appendRangeList reads .debug_rnglists (DWARF 5, section 2.17.3).
func (u *unit) appendRangeList(ranges []addressRange, offset uint64) []addressRange {
	const baseAddressx, startxEndx, startxLength, offsetPair, baseAddress, startEnd, startLength = 1, 2, 3, 4, 5, 6, 7
	d, base := u.dwarf, u.base
	c := d.cursor(d.rnglists.All())
	indexed := func() uint64 {
		address, _ := u.indexedAddress(c.ULEB())
		return address
	}
	for c.MoveTo(offset); d.spend(); {
		var start, limit uint64
		switch c.Byte() {
		case baseAddressx:
			base = indexed()
		case baseAddress:
			base = c.Unsigned(u.addressSize)
		case startxEndx:
			start, limit = indexed(), indexed()
		case startxLength:
			start = indexed()
			limit = start + c.ULEB()
		case offsetPair:
			start, limit = base+c.ULEB(), base+c.ULEB()
		case startEnd:
			start, limit = c.Unsigned(u.addressSize), c.Unsigned(u.addressSize)
		case startLength:
			start = c.Unsigned(u.addressSize)
			limit = start + c.ULEB()
		default:
			return ranges
		}
		if !c.Failed {
			ranges = d.appendIfLinked(ranges, start, limit)
		}
	}
	return ranges
}

// spend takes one range from the file's allowance, which keeps entries that
// all share one long list from taking quadratic time and memory.
func (d *DWARF) spend() bool {
	if d.rangesLeft == 0 {
		d.damagedf("its address ranges repeat beyond belief")
		return false
	}
	d.rangesLeft--
	return true
}
