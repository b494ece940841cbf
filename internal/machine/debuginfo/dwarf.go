package debuginfo

import (
	"debug/elf"
	"fmt"
	"sort"
	"sync"

	"github.com/profpipe/profpipe/internal/machine/cursor"
	"github.com/profpipe/profpipe/internal/machine/object"
	"github.com/profpipe/profpipe/internal/machine/span"
)

// DWARF reads versions 2 to 5 of a linked file's debug information. Unlike
// debug/dwarf, it reads and decompresses only what the addresses asked for need,
// allocates nothing for the entries that it skips, and follows dwz's references.
type DWARF struct {
	// Split says that an address fell in a unit whose entries are in a .dwo file.
	Split bool
	// Damage is the first fault that was met.
	Damage error

	file       *object.File
	supplement func() *DWARF
	code       span.Index[struct{}]

	info, abbrev, line, str, lineStr, strOffsets, addr, ranges, rnglists *object.Section

	units         map[uint64]*unit // by offset; nil for a damaged one
	unitStarts    []uint64         // as far as they are known, and then where the next would start
	abbreviations map[abbreviationsKey]*abbreviations
	rangesLeft    uint64

	listed   span.Index[uint64] // offsets of units, from .debug_aranges
	unlisted span.Index[uint64] // the other units, which are read only if an address is not listed
	scanned  bool
}

// NewDWARF returns a file's DWARF, or nil if it has none that can be used.
// supplement returns the file that dwz shared out of it, or nil.
func NewDWARF(f *object.File, supplement func() *object.File) *DWARF {
	if !f.HasDWARF() || f.ELF.Type == elf.ET_REL { // its addresses await relocation
		return nil
	}
	d := newDWARF(f)
	d.supplement = sync.OnceValue(func() *DWARF {
		if shared := supplement(); shared != nil {
			return newDWARF(shared)
		}
		return nil
	})
	for _, s := range f.ELF.Sections {
		if s.Flags&elf.SHF_EXECINSTR != 0 {
			d.code.Add(s.Addr, s.Addr+s.Size, struct{}{})
		}
	}
	d.code.Sort()
	d.readAranges(f.Section(".debug_aranges").All())
	return d
}

func newDWARF(f *object.File) *DWARF {
	d := &DWARF{
		file: f, supplement: func() *DWARF { return nil },
		info: f.Section(".debug_info"), abbrev: f.Section(".debug_abbrev"), line: f.Section(".debug_line"),
		str: f.Section(".debug_str"), lineStr: f.Section(".debug_line_str"), strOffsets: f.Section(".debug_str_offsets"),
		addr: f.Section(".debug_addr"), ranges: f.Section(".debug_ranges"), rnglists: f.Section(".debug_rnglists"),
		units: map[uint64]*unit{}, unitStarts: []uint64{0}, abbreviations: map[abbreviationsKey]*abbreviations{},
	}
	d.rangesLeft = 4*(d.ranges.Size()+d.rnglists.Size()) + d.info.Size()
	return d
}

func (d *DWARF) cursor(data []byte) cursor.Cursor {
	return cursor.New(data, d.file.ELF.ByteOrder)
}

func (d *DWARF) isCode(address uint64) bool { return d.code.Find(address) != nil }

func (d *DWARF) damagedf(format string, args ...any) {
	if d.Damage == nil {
		d.Damage = fmt.Errorf(format, args...)
	}
}

func (d *DWARF) readAranges(data []byte) {
	for c := d.cursor(data); c.More(); {
		start := c.At
		length, offsetSize := c.InitialLength()
		set := c
		if c.Skip(length); c.Failed {
			break
		}
		set.Data = data[:c.At]
		set.Skip(2) // version
		offset, size := set.Unsigned(offsetSize), int(set.Byte())
		if segmentSize := set.Byte(); size != 4 && size != 8 || segmentSize != 0 {
			continue
		}
		set.Skip(uint64((start - set.At) & (2*size - 1))) // to a multiple of a pair's size
		for set.More() {
			if address, length := set.Unsigned(size), set.Unsigned(size); d.isCode(address) {
				d.listed.Add(address, address+length, offset)
			}
		}
	}
	d.listed.Sort()
}

// findUnitsUpTo extends unitStarts past an offset, if the section goes that far.
func (d *DWARF) findUnitsUpTo(offset uint64) {
	for next := d.unitStarts[len(d.unitStarts)-1]; next <= offset && next < d.info.Size(); {
		size := d.unitSize(d.info, next)
		if size == 0 {
			d.damagedf("the unit at %#x of .debug_info is cut short", next)
			return
		}
		next += size
		d.unitStarts = append(d.unitStarts, next)
	}
}

// unitHolding returns the unit around an offset in .debug_info, or nil.
func (d *DWARF) unitHolding(offset uint64) *unit {
	d.findUnitsUpTo(offset)
	after := sort.Search(len(d.unitStarts), func(i int) bool { return d.unitStarts[i] > offset })
	if after == len(d.unitStarts) {
		return nil
	}
	return d.unitAt(d.unitStarts[after-1])
}

// scanUnits finds the code of the units that .debug_aranges leaves out, as clang does all of its own.
func (d *DWARF) scanUnits() {
	d.scanned = true
	isListed := map[uint64]bool{}
	for _, s := range d.listed {
		isListed[s.Value] = true
	}
	d.findUnitsUpTo(d.info.Size())
	var ranges []addressRange
	for _, offset := range d.unitStarts[:len(d.unitStarts)-1] {
		if isListed[offset] {
			continue
		}
		if u := d.unitAt(offset); u != nil {
			ranges = u.appendRanges(ranges[:0], &u.root)
			for _, r := range ranges {
				d.unlisted.Add(r.start, r.limit, offset)
			}
		}
	}
	d.unlisted.Sort()
}

// unitCovering returns the unit of the code at an address, or nil. Where several
// claim a function that they all instantiated, the linker kept the first one's.
func (d *DWARF) unitCovering(address uint64) *unit {
	if d == nil {
		return nil
	}
	index := d.listed
	if index.Find(address) == nil {
		if !d.scanned {
			d.scanUnits()
		}
		index = d.unlisted
	}
	first := d.info.Size()
	for i := range index.Holding(address) {
		first = min(first, index[i].Value)
	}
	if first == d.info.Size() {
		return nil
	}
	return d.unitAt(first)
}

// UnitName returns the name of the compilation unit that covers an address, or "". d may be nil.
func (d *DWARF) UnitName(address uint64) string {
	if u := d.unitCovering(address); u != nil {
		return u.text(u.root[fieldName], u.data)
	}
	return ""
}

// Append appends the inline chain at an address, innermost first. Code that has
// a line but no function's entry gives one Location without a name. d may be nil.
func (d *DWARF) Append(chain []Location, address uint64) []Location {
	u := d.unitCovering(address)
	if u == nil {
		return chain
	}
	if !u.loaded {
		u.load()
	}
	at, placed := u.lines.find(address)
	id := u.innermost(address)
	if id == noScope && placed {
		return append(chain, u.location(function{}, at))
	}
	for id != noScope {
		s := &u.scopes[id]
		l := u.location(u.functionAt(s.position, 0), at)
		if !placed {
			l.File = ""
		}
		chain = append(chain, l)
		id, at, placed = s.caller, s.call, true
	}
	return chain
}

func (u *unit) location(f function, at place) Location {
	return Location{Name: f.name, LinkageName: f.linkageName, StartLine: f.startLine,
		File: u.lines.path(at.file), Line: at.line, Column: at.column, Discriminator: at.discriminator}
}
