package debuginfo

import (
	"debug/elf"
	"fmt"
	"iter"
	"sync"

	"github.com/profpipe/profpipe/internal/machine/cache"
	"github.com/profpipe/profpipe/internal/machine/object"
	"github.com/profpipe/profpipe/internal/machine/span"
)

// DWARF reads versions 2 to 5 of a linked file's debug information. Unlike
// debug/dwarf, it reads and decompresses only what the addresses asked for need,
// allocates nothing for the entries that it skips, and follows references into other files.
type DWARF struct {
	// MissingSplit is the first .dwo file that an address needed and that was not found.
	MissingSplit string
	// Damage is the first fault that was met.
	Damage error

	file       *object.File
	bigEndian  bool
	links      Links
	parent     *DWARF // the linked file's, if this is a file that it refers to
	supplement func() *DWARF
	packages   func() []*splitPackage
	code       span.Index[struct{}]

	info, abbrev, line, str, lineStr, strOffsets, addr, ranges, rnglists *object.Section

	unitStarts []uint64 // as far as they are known, and then where the next would start
	rangesLeft uint64
	claims     []uint64 // a buffer

	listed         *coverage // from .debug_aranges
	unlisted       *coverage // the other units, which are read only if an address is not listed
	sequenceStarts *coverage

	// The keys are offsets: of a unit, a line table or an entry.
	units, splitUnits *cache.Map[uint64, *unit]
	abbreviations     *cache.Map[abbreviationsKey, *abbreviations]
	outlines          *cache.Map[uint64, *outline]
	lineTables        *cache.Map[uint64, *lineTable]
	paths             *cache.Map[fileKey, string]
	bodies            *cache.Map[uint64, *body]
	functions         *cache.Map[uint64, *function]
	spellings         *cache.Map[uint64, spelling]

	shelvedOutlines map[outlineKey]shelvedOutline
	shelvedLines    map[uint64]cache.Shelved[span.Span[stretch]]
}

// Links finds the other files over which a file's DWARF is spread. Any of them may be nil.
type Links struct {
	// Supplement returns the file that dwz shared out of it, or nil.
	Supplement func() *object.File
	// Packages yields the files that may be its .dwp.
	Packages iter.Seq[*object.File]
	// Split yields the files that may be the .dwo of a name, which was compiled in a folder.
	Split func(name, folder string) iter.Seq[*object.File]
}

// NewDWARF returns a file's DWARF, or nil if it has none that can be used.
func NewDWARF(f *object.File, links Links) *DWARF {
	if !f.HasDWARF() || f.ELF.Type == elf.ET_REL { // its addresses await relocation
		return nil
	}
	d := newDWARF(f, "", nil)
	d.links = links
	d.supplement = sync.OnceValue(d.openSupplement)
	d.packages = sync.OnceValue(d.openPackages)
	for _, s := range f.ELF.Sections {
		if s.Flags&elf.SHF_EXECINSTR != 0 {
			d.code.Add(s.Addr, s.Addr+s.Size, struct{}{})
		}
	}
	d.code.Sort()
	d.listed = d.newCoverage(d.listedRanges)
	d.unlisted = d.newCoverage(d.unlistedRanges)
	d.sequenceStarts = d.newCoverage(d.allSequenceStarts)
	return d
}

// newDWARF finds a file's sections, whose names end in a suffix.
func newDWARF(f *object.File, suffix string, parent *DWARF) *DWARF {
	section := func(name string) *object.Section { return f.Section(".debug_" + name + suffix) }
	return &DWARF{
		file: f, bigEndian: f.ELF.Data == elf.ELFDATA2MSB, parent: parent,
		supplement: func() *DWARF { return nil },

		info: section("info"), abbrev: section("abbrev"), line: section("line"),
		str: section("str"), lineStr: section("line_str"), strOffsets: section("str_offsets"),
		addr: section("addr"), ranges: section("ranges"), rnglists: section("rnglists"),

		unitStarts:    []uint64{0},
		units:         cache.NewMap[uint64, *unit](cache.Tables),
		splitUnits:    cache.NewMap[uint64, *unit](cache.Tables),
		abbreviations: cache.NewMap[abbreviationsKey, *abbreviations](cache.Details),
		outlines:      cache.NewMap[uint64, *outline](cache.Tables),
		lineTables:    cache.NewMap[uint64, *lineTable](cache.Tables),
		paths:         cache.NewMap[fileKey, string](cache.Details),
		bodies:        cache.NewMap[uint64, *body](cache.Details),
		functions:     cache.NewMap[uint64, *function](cache.Details),
		spellings:     cache.NewMap[uint64, spelling](cache.Details),
	}
}

func (d *DWARF) openSupplement() *DWARF {
	if d.links.Supplement == nil {
		return nil
	}
	shared := d.links.Supplement()
	if shared == nil {
		return nil
	}
	return newDWARF(shared, "", d)
}

func (d *DWARF) isCode(address uint64) bool { return d.code.Find(address) != nil }

func (d *DWARF) damagedf(format string, args ...any) {
	switch {
	case d.parent != nil:
		d.parent.damagedf("in %s, %w", d.file.Path, fmt.Errorf(format, args...))
	case d.Damage == nil:
		d.Damage = fmt.Errorf(format, args...)
	}
}

// UnitName returns the name of the compilation unit that covers an address, or "". d may be nil.
func (d *DWARF) UnitName(address uint64) string {
	u := d.find(address, nil).unit
	if u == nil {
		return ""
	}
	return u.text(u.root[fieldName])
}

// Checksum returns the MD5 sum that DWARF 5 may have for a source file of the code at an address.
// file is a [Location.File]. d may be nil.
func (d *DWARF) Checksum(address uint64, file string) (sum [16]byte, found bool) {
	u := d.find(address, nil).unit
	if u == nil {
		return sum, false
	}
	return u.linked.lines().checksum(file)
}

// find returns the function at an address. If only lines cover that, the result has a unit but no offset.
// Of functions that the linker folded into one, it takes the first that is wanted, or else the first.
func (d *DWARF) find(address uint64, isWanted func(*Location) bool) (first reference) {
	if d == nil {
		return first
	}
	d.claims = d.appendUnitsCovering(d.claims[:0], address)
	for _, offset := range d.claims {
		u := d.unitAt(offset).withEntries()
		if u == nil {
			continue
		}
		o := u.outline()
		if o.damaged { // without its inlined calls, lines would go to the wrong functions
			continue
		}
		if first.unit == nil {
			first.unit = u
		}
		candidates := o.functionsAt(address)
		for _, candidate := range candidates {
			r := reference{u, candidate.Value}
			if isWanted == nil || len(d.claims) == 1 && len(candidates) == 1 || isWanted(new(r.location())) {
				return r
			}
			if first.offset == 0 {
				first = r
			}
		}
	}
	return first
}

// Append appends the inline chain at an address, innermost first. Code that has
// a line but no function's entry gives one Location without a name. d may be nil.
func (d *DWARF) Append(chain []Location, address uint64) []Location {
	return d.AppendWanted(chain, address, nil)
}

// AppendWanted is Append with a choice among the functions that a linker has folded into one.
// The whole chain belongs to one of them: one that isWanted, if the DWARF still describes that.
func (d *DWARF) AppendWanted(chain []Location, address uint64, isWanted func(*Location) bool) []Location {
	outer := d.find(address, isWanted)
	u := outer.unit
	if u == nil {
		return chain
	}
	lines := u.linked.lines()
	if outer.offset == 0 {
		if at, placed := lines.find(address, outer, outer); placed {
			chain = append(chain, lines.locate(Location{}, at))
		}
		return chain
	}
	b := outer.body()
	id := b.innermost(address)
	at, placed := lines.find(address, outer, b.scopes[id].origin)
	for id != noScope {
		s := &b.scopes[id]
		l := s.origin.location()
		l.unit = u
		if placed {
			l = lines.locate(l, at)
		}
		chain = append(chain, l)
		id, at, placed = s.caller, s.call, true
	}
	return chain
}

// IsFolded reports whether the code at a function's address stands for several functions of the source.
// Symbols cannot tell, as those of folded functions look like the aliases of one. d may be nil.
func (d *DWARF) IsFolded(address uint64, other string) bool {
	u := d.find(address, nil).unit
	if u == nil {
		return false
	}
	// A linker drops the entries of a function that it folds, but moves its lines to the copy that stays.
	sequences := 0
	for range d.sequenceStarts.Around(address).Holding(address) {
		sequences++
	}
	return sequences > 1 || u.definesWithoutCode(other)
}
