package debuginfo

import "debug/dwarf"

// field is the place in an [entry] of an attribute that matters here.
type field uint8

const (
	fieldIgnored field = iota
	fieldName
	fieldLinkageName
	fieldOrigin
	fieldSpecification
	fieldType
	fieldExternal
	fieldArtificial
	fieldDeclaration
	fieldDeclFile
	fieldDeclLine
	fieldDeclColumn
	fieldLowPC
	fieldHighPC
	fieldRanges
	fieldCallFile
	fieldCallLine
	fieldCallColumn
	fieldDiscriminator
	fieldLanguage
	fieldLineTable
	fieldCompDir
	fieldStrOffsetsBase
	fieldAddrBase
	fieldRnglistsBase
	fieldRangesBase
	fieldSplitFile
	fieldSplitID
	fieldCount
)

// entry holds the attributes of one debugging information entry.
type entry [fieldCount]value

// The attributes of vendors, from before DWARF had its own.
const (
	mipsLinkageName  dwarf.Attr = 0x2007
	gnuDwoName       dwarf.Attr = 0x2130
	gnuDwoID         dwarf.Attr = 0x2131
	gnuRangesBase    dwarf.Attr = 0x2132
	gnuAddrBase      dwarf.Attr = 0x2133
	gnuDiscriminator dwarf.Attr = 0x2136
)

var fields = [...]field{
	dwarf.AttrName:           fieldName,
	dwarf.AttrLinkageName:    fieldLinkageName,
	mipsLinkageName:          fieldLinkageName,
	dwarf.AttrAbstractOrigin: fieldOrigin,
	dwarf.AttrSpecification:  fieldSpecification,
	dwarf.AttrType:           fieldType,
	dwarf.AttrExternal:       fieldExternal,
	dwarf.AttrArtificial:     fieldArtificial,
	dwarf.AttrDeclaration:    fieldDeclaration,
	dwarf.AttrDeclFile:       fieldDeclFile,
	dwarf.AttrDeclLine:       fieldDeclLine,
	dwarf.AttrDeclColumn:     fieldDeclColumn,
	dwarf.AttrLowpc:          fieldLowPC,
	dwarf.AttrHighpc:         fieldHighPC,
	dwarf.AttrRanges:         fieldRanges,
	dwarf.AttrCallFile:       fieldCallFile,
	dwarf.AttrCallLine:       fieldCallLine,
	dwarf.AttrCallColumn:     fieldCallColumn,
	gnuDiscriminator:         fieldDiscriminator,
	dwarf.AttrLanguage:       fieldLanguage,
	dwarf.AttrStmtList:       fieldLineTable,
	dwarf.AttrCompDir:        fieldCompDir,
	dwarf.AttrStrOffsetsBase: fieldStrOffsetsBase,
	dwarf.AttrAddrBase:       fieldAddrBase,
	gnuAddrBase:              fieldAddrBase,
	dwarf.AttrRnglistsBase:   fieldRnglistsBase,
	gnuRangesBase:            fieldRangesBase,
	dwarf.AttrDwoName:        fieldSplitFile,
	gnuDwoName:               fieldSplitFile,
	gnuDwoID:                 fieldSplitID,
}

func fieldOf(attribute dwarf.Attr) field {
	if int(attribute) < len(fields) {
		return fields[attribute]
	}
	return fieldIgnored
}

// walker visits an entry and then its descendants, in the order in which they are stored.
// Most are of no interest, so it decodes the attributes of an entry only when asked.
type walker struct {
	window
	encoding
	table *abbreviations

	// These describe the current entry.
	*abbreviation
	offset       uint64
	depth        int // 0 for the first entry
	attributesAt int // in the window

	nextDepth int
}

// walk returns a walker that is before the entry at an offset.
func (u *unit) walk(offset uint64) walker {
	return walker{window: u.dwarf.window(u.dwarf.info, offset, u.limit), encoding: u.encoding, table: u.abbreviations()}
}

// next moves to the next entry. At damage it reports false, and the window has failed.
func (w *walker) next() bool {
	for !w.atEnd() && (w.nextDepth > 0 || w.abbreviation == nil) {
		offset := w.position()
		a := w.skipEntry()
		switch {
		case w.retry(offset):
		case w.Failed, a == nil && w.nextDepth == 0:
			return false
		case a == nil: // the end of a list of children
			w.nextDepth--
		default:
			w.abbreviation, w.offset, w.depth = a, offset, w.nextDepth
			if a.hasChildren {
				w.nextDepth++
			}
			return true
		}
	}
	return false
}

func (w *walker) skipEntry() *abbreviation {
	code := w.ULEB()
	if code == 0 {
		return nil
	}
	a := w.table.find(code)
	w.attributesAt = w.At
	switch {
	case a == nil:
		w.Fail()
	case a.size != variableSize:
		w.Skip(uint64(a.size))
	default:
		for _, attr := range a.attributes {
			if attr.size == variableSize {
				w.read(&w.window, attr.form)
			} else {
				w.Skip(uint64(attr.size))
			}
		}
	}
	return a
}

// readInto decodes the current entry's attributes.
func (w *walker) readInto(e *entry) {
	*e = entry{}
	w.At = w.attributesAt
	for _, attr := range w.attributes {
		if attr.form == formImplicitConst {
			e[attr.field] = value{attr.form, uint64(attr.constant)}
		} else {
			e[attr.field] = w.read(&w.window, attr.form)
		}
	}
}

// reference is the place of an entry. The zero value refers to none.
type reference struct {
	unit   *unit
	offset uint64 // in the unit's section
}

// read decodes the entry, and returns its tag, or 0 if there is none.
func (r reference) read(e *entry) dwarf.Tag {
	*e = entry{}
	if r.unit == nil {
		return 0
	}
	w := r.unit.walk(r.offset)
	if !w.next() {
		return 0
	}
	w.readInto(e)
	return w.tag
}

// follow returns the entry that an attribute refers to.
func (u *unit) follow(v value) reference {
	var target *unit
	switch v.form {
	case formRef1, formRef2, formRef4, formRef8, formRefUdata:
		return reference{u, u.offset + v.number}
	case formRefSup4, formRefSup8, formGNURefAlt:
		target = u.dwarf.supplement().unitHolding(v.number)
	case formRefAddr:
		if u.linked != u {
			return u.followInSplit(v.number)
		}
		target = u.dwarf.unitHolding(v.number)
	}
	return reference{target, v.number}
}
