package debuginfo

import (
	"cmp"

	"github.com/profpipe/profpipe/internal/machine/object"
)

// With -gsplit-dwarf, the linked file has only a skeleton of each unit, with its addresses and lines.
// The entries are in a .dwo file beside the object file, or in the .dwp file that gathers those.
// An ID, which the skeleton and the split unit share, shows that the two are of one compilation.

// withEntries returns the unit that has u's entries: its split unit, if it has one that can be found. u may be nil.
func (u *unit) withEntries() *unit {
	if u == nil || !u.root[fieldSplitFile].present() {
		return u
	}
	return u.dwarf.splitUnits.Load(u.offset, u.findSplit)
}

func (u *unit) findSplit() (split *unit, size int) {
	const openFileSize = 8 << 10
	d := u.dwarf
	for _, p := range d.packages() {
		if b, found := p.find(u.splitID); found {
			split = p.dwarf.readSplit(b.info, b, u)
		}
		if split != nil && split.splitID == u.splitID {
			return split, unitSize
		}
	}
	name := u.text(u.root[fieldSplitFile])
	if d.links.Split != nil {
		for file := range d.links.Split(name, u.text(u.root[fieldCompDir])) {
			if split := u.splitIn(file); split != nil {
				return split, unitSize + openFileSize
			}
			file.Close()
		}
	}
	d.MissingSplit = cmp.Or(d.MissingSplit, name)
	return u, 0
}

// splitIn returns a skeleton's unit in a .dwo file, or nil. gcc gives each type unit a section of its own.
func (u *unit) splitIn(file *object.File) *unit {
	for _, info := range file.SectionsNamed(".debug_info.dwo") {
		d := newDWARF(file, ".dwo", u.dwarf)
		d.info = info
		for _, offset := range d.allUnits() {
			if split := d.readSplit(offset, bases{}, u); split != nil && split.splitID == u.splitID {
				return split
			}
		}
	}
	return nil
}

// readSplit reads a split unit, or returns nil. b has the starts of its contributions to the file's sections.
func (d *DWARF) readSplit(offset uint64, b bases, skeleton *unit) *unit {
	u := d.readUnit(offset, b)
	if u == nil {
		return nil
	}
	u.linked = skeleton
	// A split unit has no attributes for its bases: its tables follow the headers of its contributions.
	var stringsHeader, rangesHeader uint64
	if u.version >= 5 {
		lengthSize := uint64(2*u.offsetSize - 4)
		stringsHeader, rangesHeader = lengthSize+4, lengthSize+8
	} else {
		u.bases.rangeOffsets = skeleton.root[fieldRangesBase].number
	}
	u.bases.stringIndexes = value{formSecOffset, b.stringIndexes.number + stringsHeader}
	u.bases.rangeIndexes = value{formSecOffset, b.rangeOffsets + rangesHeader}
	return u
}

// followInSplit resolves a reference that counts from the start of what was one .dwo file's section.
func (u *unit) followInSplit(offset uint64) reference {
	offset += u.bases.info
	if u.offset <= offset && offset < u.limit {
		return reference{u, offset}
	}
	other := u.dwarf.unitHolding(offset)
	if other == nil {
		return reference{}
	}
	sibling := u.dwarf.splitUnits.Load(other.offset, func() (*unit, int) {
		sibling := u.dwarf.readUnit(other.offset, u.bases)
		if sibling != nil {
			sibling.linked, sibling.bases = u.linked, u.bases
		}
		return sibling, unitSize
	})
	return reference{sibling, offset}
}

// splitPackage is a .dwp file. Its index is a hash table from a unit's ID to a row, which gives the unit's
// offset in each section (DWARF 5, section 7.3.5). GNU's version 2, for DWARF 4, differs only in the columns.
type splitPackage struct {
	dwarf          *DWARF
	index          *object.Section
	isGNU          bool
	columns, slots uint64
}

const packageHeaderSize = 16

func (d *DWARF) openPackages() (packages []*splitPackage) {
	const gnuVersion, maxColumns = 2, 16
	if d.links.Packages == nil {
		return nil
	}
	for file := range d.links.Packages {
		p := &splitPackage{dwarf: newDWARF(file, ".dwo", d), index: file.Section(".debug_cu_index")}
		header := p.dwarf.cursor(p.index.Bytes(0, packageHeaderSize))
		p.isGNU = header.Unsigned(4) == gnuVersion
		p.columns = header.Unsigned(4)
		header.Skip(4) // the number of rows
		p.slots = header.Unsigned(4)
		if header.Failed || p.columns > maxColumns || p.slots > p.index.Size()/12 {
			p.dwarf.damagedf("the index of units cannot be read")
			continue
		}
		packages = append(packages, p)
	}
	return packages
}

func (p *splitPackage) word(offset uint64) uint64 {
	n, _ := p.dwarf.number(p.index, offset, 4)
	return n
}

// find returns where the contributions of a unit start.
func (p *splitPackage) find(id uint64) (b bases, found bool) {
	const info, abbrev, stringOffsets, rangeLists = 1, 3, 6, 8
	row := p.rowOf(id)
	if row == 0 {
		return b, false
	}
	headings := packageHeaderSize + 12*p.slots
	for column := range p.columns {
		offset := p.word(headings + 4*(row*p.columns+column))
		switch section := p.word(headings + 4*column); {
		case section == info:
			b.info = offset
		case section == abbrev:
			b.abbrev = offset
		case section == stringOffsets:
			b.stringIndexes.number = offset
		case section == rangeLists && !p.isGNU:
			b.rangeOffsets = offset
		}
	}
	return b, true
}

// rowOf returns 0 for a unit that the package lacks.
func (p *splitPackage) rowOf(id uint64) uint64 {
	mask := p.slots - 1
	slot, step := id&mask, id>>32&mask|1
	for range p.slots {
		held, _ := p.dwarf.number(p.index, packageHeaderSize+8*slot, 8)
		row := p.word(packageHeaderSize + 8*p.slots + 4*slot)
		if held == id || row == 0 {
			return row
		}
		slot = (slot + step) & mask
	}
	return 0
}
