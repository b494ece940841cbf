package wire

import (
	"cmp"
	"fmt"
	"slices"
)

// Extension holds what a later version stored with a record, and this one does not know.
// Copying a record copies it too, which is how a stage passes it on. It is empty in all
// that this version makes, and unless [Reader.PassUnknown] is set.
type Extension string

const (
	maxExtension    = 64 << 10
	maxLaterColumns = 64 // in a section
)

// laterValue is the value that a record has in a column of a later version. An Extension
// is a list of them, without those that are zero.
type laterValue struct {
	laterHeader
	number uint64
	// text is a text or, for a reference to a later version's table, the Extension of that record.
	text string
	// translated is set once number, an ID in one of our tables, is the Writer's and not the Reader's.
	translated bool
}

type laterHeader struct {
	column columnTag
	shape  shape
	table  sectionTag // for a reference
}

func (h laterHeader) refersToOurs() bool  { return h.shape == oneReference && h.table < sectionCount }
func (h laterHeader) refersToLater() bool { return h.shape == oneReference && h.table >= sectionCount }

func (s *section) laterValue(v *laterValue) {
	number(s, 0, &v.column)
	number(s, 0, &v.shape)
	number(s, 0, &v.table)
	number(s, 0, &v.number)
	s.text(0, &v.text)
	s.flags(0, &v.translated)
}

func extensionOf(values []laterValue) Extension {
	s := flatSection()
	for i := range values {
		s.laterValue(&values[i])
	}
	return Extension(s.columns[0].data)
}

func (e Extension) values() []laterValue {
	var values []laterValue
	s := section{decoding: true, flat: true, columns: []column{{data: []byte(e)}}}
	for s.columns[0].at < len(e) && s.failure() == nil {
		var v laterValue
		s.laterValue(&v)
		values = append(values, v)
	}
	return values
}

// laterColumn is a column that this version does not know, but can pass on.
type laterColumn struct {
	laterHeader
	values  column
	records int // that have a value so far, in a column being encoded
}

// padTo gives zeros to the records that had no value.
func (c *laterColumn) padTo(records int) {
	for ; c.records < records; c.records++ {
		c.values.put(0)
	}
}

func (c *laterColumn) finish(records int) part {
	c.padTo(records)
	return part{tag: uint32(c.column), shape: c.shape, table: c.table, data: c.values.data}
}

// extension decodes what the next record of a section has in the columns of a later version.
func (r *Reader) extension(s *section) Extension {
	if len(s.later) == 0 {
		return ""
	}
	var values []laterValue
	size := 0
	for i := range s.later {
		c := &s.later[i]
		v := r.laterValue(s, c)
		size += len(v.text)
		switch {
		case c.values.short:
			s.fail(errShortColumn)
		case size > maxExtension:
			r.unknown.drop(unknownPart{table: s.tag, column: c.column})
		case v.number != 0 || v.text != "":
			values = append(values, v)
		}
	}
	return extensionOf(values)
}

func (r *Reader) laterValue(s *section, c *laterColumn) laterValue {
	v := laterValue{laterHeader: c.laterHeader}
	switch {
	case c.shape == oneText:
		v.text = string(c.values.getText())
	case c.refersToLater():
		records := r.tables.later[c.table]
		if id := s.within(c.column, c.values.get(), uint64(len(records))); id != 0 {
			v.text = string(records[id-1])
		}
	case c.refersToOurs():
		v.number = s.within(c.column, c.values.get(), uint64(r.tables.length(c.table)-1))
	default:
		v.number = c.values.get()
	}
	return v
}

// encodeExtension gives the record that is being encoded its values in the columns of a later version.
func (w *Writer) encodeExtension(s *section, extension Extension) {
	for _, v := range extension.values() {
		if int(v.column) < len(s.columns) || v.refersToOurs() && !v.translated {
			continue // the stage moved it to another kind of record, or did not use a Copier
		}
		c := s.laterColumn(v.laterHeader)
		c.padTo(s.records)
		switch {
		case v.shape == oneText:
			putText(&c.values, v.text)
		case v.refersToLater():
			c.values.put(uint64(w.addLater(v.table, Extension(v.text))))
		default:
			c.values.put(v.number)
		}
		c.records++
	}
	w.entries += len(extension) / 16
}

// laterColumn returns the column with a header, which it adds in its place if need be.
func (s *section) laterColumn(h laterHeader) *laterColumn {
	i, found := slices.BinarySearchFunc(s.later, h.column, func(c laterColumn, tag columnTag) int {
		return cmp.Compare(c.column, tag)
	})
	if !found {
		s.later = slices.Insert(s.later, i, laterColumn{laterHeader: h})
	} else if s.later[i].laterHeader != h {
		s.fail(fmt.Errorf("column %d has two shapes", h.column))
	}
	return &s.later[i]
}

type laterRecord struct {
	table  sectionTag
	values Extension
}

// addLater returns the ID of a record in a table of a later version, encoding it if it is new.
func (w *Writer) addLater(table sectionTag, values Extension) int {
	key := laterRecord{table, values}
	if id, ok := w.index.later[key]; ok {
		return id
	}
	w.tables.appendLater(table, values)
	w.index.later[key] = len(w.tables.later[table])
	i := slices.IndexFunc(w.laterSections, func(s *section) bool { return s.tag == table })
	if i < 0 {
		i = len(w.laterSections)
		w.laterSections = append(w.laterSections, &section{tag: table})
	}
	w.encodeExtension(w.laterSections[i], values)
	w.laterSections[i].records++
	return w.index.later[key]
}

// translateExtension gives the references of a row's extension the IDs of the Writer.
func (c *Copier) translateExtension(extension Extension) Extension {
	values := extension.values()
	for i := range values {
		if v := &values[i]; v.refersToOurs() {
			v.number = uint64(c.translateID(v.table, uint32(v.number)))
			v.translated = true
		}
	}
	return extensionOf(values)
}

func (c *Copier) translateID(table sectionTag, id uint32) uint32 {
	switch table {
	case threadSection:
		return uint32(c.threads.Get(ThreadID(id)))
	case eventSection:
		return uint32(c.events.Get(EventID(id)))
	case objectSection:
		return uint32(c.out.AddObject(c.in.Object(ObjectID(id))))
	case mappingSection:
		return uint32(c.Mapping(MappingID(id)))
	case functionSection:
		return uint32(c.Function(FunctionID(id)))
	case frameSection:
		return uint32(c.Frame(FrameID(id)))
	case stackSection:
		return uint32(c.stack(StackID(id)))
	default:
		return uint32(c.labels.Get(LabelsID(id)))
	}
}
