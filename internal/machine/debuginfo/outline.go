package debuginfo

import (
	"cmp"
	"debug/dwarf"
	"slices"
	"sort"
	"unsafe"

	"github.com/profpipe/profpipe/internal/machine/span"
)

// outline is what one pass over a unit's entries leaves, so that each later question needs to read only a few.
// It takes about a hundredth of the unit's size.
type outline struct {
	functions span.Index[uint64] // the offsets of the entries that have code
	copies    []outOfLine        // by origin
	bookmarks []bookmark
	parents   []uint64 // of each bookmark in turn, from the root down
	damaged   bool
	// hasParameters is false under -g1, where a function without any need not be one that takes none.
	hasParameters bool
}

// outOfLine is the code of a function that may also be inlined.
type outOfLine struct{ origin, address uint64 }

// bookmark is a place from which a walk can resume. DWARF has no way from an entry to its
// parent, which only a walk from an earlier place finds.
type bookmark struct {
	offset             uint64
	firstParent, depth int32
}

const bookmarkDistance = 8 << 10

func (u *unit) outline() *outline {
	return u.dwarf.outlines.Load(u.offset, func() (*outline, int) {
		o := u.fetchOutline()
		if o == nil {
			o = u.readOutline()
			u.shelveOutline(o)
		}
		size := cap(o.bookmarks)*int(unsafe.Sizeof(bookmark{})) + cap(o.copies)*int(unsafe.Sizeof(outOfLine{}))
		return o, size + 8*cap(o.parents) + o.functions.Size()
	})
}

func (u *unit) readOutline() *outline {
	const maxDepth = 1000
	o := &outline{}
	var (
		e            entry
		ranges       []addressRange
		parents      []uint64
		nextBookmark uint64
	)
	u.allowRanges(u.limit - u.offset)
	w := u.walk(u.rootOffset)
	for w.next() && w.depth < maxDepth {
		parents = parents[:w.depth]
		if w.offset >= nextBookmark {
			o.bookmarks = append(o.bookmarks, bookmark{w.offset, int32(len(o.parents)), int32(len(parents))})
			o.parents = append(o.parents, parents...)
			nextBookmark = w.offset + bookmarkDistance
		}
		parents = append(parents, w.offset)
		o.hasParameters = o.hasParameters || w.tag == dwarf.TagFormalParameter || w.tag == dwarf.TagBaseType
		if w.tag != dwarf.TagSubprogram || !w.hasCode {
			continue
		}
		w.readInto(&e)
		ranges = u.appendRanges(ranges[:0], &e)
		for _, r := range ranges {
			o.functions.Add(r.start, r.limit, w.offset)
		}
		if len(ranges) > 0 && e[fieldOrigin].present() {
			o.copies = append(o.copies, outOfLine{u.follow(e[fieldOrigin]).offset, ranges[0].start})
		}
	}
	if w.Failed || w.depth >= maxDepth {
		u.dwarf.damagedf("the unit at %#x of .debug_info cannot be read", u.offset)
		return &outline{damaged: true}
	}
	o.functions = slices.Clone(o.functions) // without spare room
	o.functions.Sort()
	slices.SortStableFunc(o.copies, func(a, b outOfLine) int { return cmp.Compare(a.origin, b.origin) })
	return o
}

// functionsAt returns the innermost function that holds an address, with those that share its code.
func (o *outline) functionsAt(address uint64) span.Index[uint64] {
	for last := range o.functions.Holding(address) {
		first := last
		for first > 0 && o.functions[first-1].Start == o.functions[last].Start && address < o.functions[first-1].Limit {
			first--
		}
		return o.functions[first : last+1]
	}
	return nil
}

func (o *outline) copyOf(origin uint64) (address uint64, found bool) {
	i := sort.Search(len(o.copies), func(i int) bool { return o.copies[i].origin >= origin })
	if i == len(o.copies) || o.copies[i].origin != origin {
		return 0, false
	}
	return o.copies[i].address, true
}

// parents returns the offsets of the entries around one, from the root down.
func (r reference) parents() []uint64 {
	o := r.unit.outline()
	bookmarks := o.bookmarks
	after := sort.Search(len(bookmarks), func(i int) bool { return bookmarks[i].offset > r.offset })
	if after == 0 {
		return nil
	}
	from := bookmarks[after-1]
	parents := slices.Clone(o.parents[from.firstParent:][:from.depth])
	w := r.unit.walk(from.offset)
	w.nextDepth = len(parents)
	for w.next() && w.offset <= r.offset {
		parents = parents[:w.depth]
		if w.offset == r.offset {
			return parents
		}
		parents = append(parents, w.offset)
	}
	return nil
}

// definesWithoutCode reports whether the unit defines a function of a name, yet has no code for it.
// That is what gcc leaves of a function that it has folded into another.
func (u *unit) definesWithoutCode(name string) bool {
	var e entry
	for w := u.walk(u.rootOffset); w.next(); {
		if w.tag != dwarf.TagSubprogram || w.hasCode {
			continue
		}
		w.readInto(&e)
		if !e[fieldDeclaration].present() && u.text(e[fieldName]) == name {
			return true
		}
	}
	return false
}
