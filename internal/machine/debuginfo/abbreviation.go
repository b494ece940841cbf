package debuginfo

import (
	"debug/dwarf"
	"unsafe"
)

// abbreviation is the layout that entries with one code share.
type abbreviation struct {
	attributes  []attribute
	size        int32 // of all attributes, or variableSize
	tag         dwarf.Tag
	hasChildren bool
	hasCode     bool // it has attributes for addresses
}

type attribute struct {
	constant uint32 // for formImplicitConst; lines, files and columns need no more
	form     form
	field    field
	size     int8 // or variableSize
}

// abbreviations is a table of them, by code.
type abbreviations struct {
	dense  []abbreviation // codes 1, 2, 3 and so on, as compilers number them
	sparse map[uint64]*abbreviation
}

// abbreviationsKey tells tables apart. Units may share one, but the sizes of its forms depend on the unit.
type abbreviationsKey struct {
	offset   uint64
	encoding encoding
}

func (t *abbreviations) find(code uint64) *abbreviation {
	if code-1 < uint64(len(t.dense)) {
		return &t.dense[code-1]
	}
	return t.sparse[code]
}

func (u *unit) abbreviations() *abbreviations {
	return u.dwarf.abbreviations.Load(abbreviationsKey{u.abbrevOffset, u.encoding}, func() (*abbreviations, int) {
		return u.readAbbreviations(0)
	})
}

// readAbbreviations reads the unit's table up to lastCode, or to its end or any damage.
func (u *unit) readAbbreviations(lastCode uint64) (t *abbreviations, size int) {
	const maxCodes = 1 << 16
	t = &abbreviations{sparse: map[uint64]*abbreviation{}}
	w := u.dwarf.window(u.dwarf.abbrev, u.abbrevOffset, u.dwarf.abbrev.Size())
	var code uint64
	var a abbreviation
	parse := func() {
		code = w.ULEB()
		if code != 0 {
			a = u.parseAbbreviation(&w, a.attributes[:0])
		}
	}
	for count := 0; count < maxCodes && w.decode(parse) && code != 0; count++ {
		kept := a
		kept.attributes = append([]attribute(nil), a.attributes...)
		size += 2*int(unsafe.Sizeof(a)) + cap(kept.attributes)*int(unsafe.Sizeof(attribute{}))
		if code == uint64(len(t.dense))+1 {
			t.dense = append(t.dense, kept)
		} else {
			t.sparse[code] = new(kept)
		}
		if code == lastCode {
			break
		}
	}
	return t, size
}

func (e encoding) parseAbbreviation(w *window, attributes []attribute) abbreviation {
	const maxAttributes = 256 // those without bytes would let a small entry take any time
	a := abbreviation{tag: dwarf.Tag(w.ULEB()), hasChildren: w.Byte() != 0, attributes: attributes}
	for len(a.attributes) < maxAttributes {
		name := dwarf.Attr(w.ULEB())
		f := form(w.ULEB())
		if name == 0 && f == 0 {
			return a
		}
		attr := attribute{field: fieldOf(name), form: f, size: int8(e.sizeOf(f))}
		if f == formImplicitConst {
			attr.constant = uint32(w.SLEB())
		}
		a.attributes = append(a.attributes, attr)
		a.hasCode = a.hasCode || attr.field == fieldLowPC || attr.field == fieldRanges
		if attr.size == variableSize || a.size == variableSize {
			a.size = variableSize
		} else {
			a.size += int32(attr.size)
		}
	}
	w.Fail()
	return a
}
