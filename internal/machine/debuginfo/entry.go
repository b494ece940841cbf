package debuginfo

import (
	"debug/dwarf"

	"github.com/profpipe/profpipe/internal/machine/cursor"
)

// field is the place in an [entry] of an attribute that matters here.
type field uint8

const (
	fieldIgnored field = iota
	fieldName
	fieldLinkageName
	fieldOrigin
	fieldSpecification
	fieldDeclLine
	fieldLowPC
	fieldHighPC
	fieldRanges
	fieldCallFile
	fieldCallLine
	fieldCallColumn
	fieldDiscriminator
	fieldLineTable
	fieldCompDir
	fieldStrOffsetsBase
	fieldAddrBase
	fieldRnglistsBase
	fieldSplitFile
	fieldCount
)

// entry holds the attributes of one debugging information entry.
type entry [fieldCount]value

func fieldOf(attribute dwarf.Attr) field {
	const mipsLinkageName, gnuDwoName, gnuAddrBase, gnuDiscriminator = 0x2007, 0x2130, 0x2133, 0x2136
	switch attribute {
	case dwarf.AttrName:
		return fieldName
	case dwarf.AttrLinkageName, mipsLinkageName:
		return fieldLinkageName
	case dwarf.AttrAbstractOrigin:
		return fieldOrigin
	case dwarf.AttrSpecification:
		return fieldSpecification
	case dwarf.AttrDeclLine:
		return fieldDeclLine
	case dwarf.AttrLowpc:
		return fieldLowPC
	case dwarf.AttrHighpc:
		return fieldHighPC
	case dwarf.AttrRanges:
		return fieldRanges
	case dwarf.AttrCallFile:
		return fieldCallFile
	case dwarf.AttrCallLine:
		return fieldCallLine
	case dwarf.AttrCallColumn:
		return fieldCallColumn
	case gnuDiscriminator:
		return fieldDiscriminator
	case dwarf.AttrStmtList:
		return fieldLineTable
	case dwarf.AttrCompDir:
		return fieldCompDir
	case dwarf.AttrStrOffsetsBase:
		return fieldStrOffsetsBase
	case dwarf.AttrAddrBase, gnuAddrBase:
		return fieldAddrBase
	case dwarf.AttrRnglistsBase:
		return fieldRnglistsBase
	case dwarf.AttrDwoName, gnuDwoName:
		return fieldSplitFile
	}
	return fieldIgnored
}

// abbreviation is the layout that entries with one code share.
type abbreviation struct {
	tag         dwarf.Tag
	hasChildren bool
	hasCode     bool // it has attributes for addresses
	size        int  // of all attributes, or variableSize
	attributes  []attribute
}

type attribute struct {
	field    field
	form     form
	constant int64 // for formImplicitConst
}

// abbreviations is a table that is parsed only as far as it is used.
type abbreviations struct {
	encoding encoding
	rest     cursor.Cursor
	dense    []*abbreviation // codes 1, 2, 3 and so on, as compilers number them
	sparse   map[uint64]*abbreviation
}

func (t *abbreviations) find(code uint64) *abbreviation {
	if code-1 < uint64(len(t.dense)) {
		return t.dense[code-1]
	}
	if a := t.sparse[code]; a != nil {
		return a
	}
	for t.rest.More() {
		next := t.rest.ULEB()
		if next == 0 {
			t.rest.Fail()
			break
		}
		a := t.parse()
		if next == uint64(len(t.dense))+1 {
			t.dense = append(t.dense, a)
		} else {
			t.sparse[next] = a
		}
		if next == code {
			return a
		}
	}
	return nil
}

func (t *abbreviations) parse() *abbreviation {
	const maxAttributes = 256 // those without bytes would let a small entry take any time
	c := &t.rest
	a := &abbreviation{tag: dwarf.Tag(c.ULEB()), hasChildren: c.Byte() != 0, attributes: make([]attribute, 0, 8)}
	for len(a.attributes) < maxAttributes {
		name, f := c.ULEB(), form(c.ULEB())
		if c.Failed {
			break
		} else if name == 0 && f == 0 {
			return a
		}
		attr := attribute{field: fieldOf(dwarf.Attr(name)), form: f}
		if f == formImplicitConst {
			attr.constant = c.SLEB()
		}
		a.attributes = append(a.attributes, attr)
		a.hasCode = a.hasCode || attr.field == fieldLowPC || attr.field == fieldRanges
		if size := t.encoding.sizeOf(f); size == variableSize || a.size == variableSize {
			a.size = variableSize
		} else {
			a.size += size
		}
	}
	c.Fail()
	return nil
}

func (e encoding) readEntry(c *cursor.Cursor, a *abbreviation, into *entry) {
	*into = entry{}
	for _, attr := range a.attributes {
		if attr.form == formImplicitConst {
			into[attr.field] = value{attr.form, uint64(attr.constant)}
		} else {
			into[attr.field] = e.read(c, attr.form)
		}
	}
}

func (e encoding) skipEntry(c *cursor.Cursor, a *abbreviation) {
	if a.size != variableSize {
		c.Skip(uint64(a.size))
		return
	}
	for _, attr := range a.attributes {
		e.read(c, attr.form)
	}
}
