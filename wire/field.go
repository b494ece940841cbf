package wire

import "strings"

// FieldType tells how to read a [Field].
type FieldType uint8

// The types of field.
const (
	FieldUnsigned FieldType = iota
	FieldSigned             // Number holds an int64
	FieldPointer            // Number is an address, to be shown in hexadecimal
	FieldText
	FieldBytes // Text holds bytes that are not text
)

// HasNumber reports whether a field of this type has its value in Number, and not in Text.
func (t FieldType) HasNumber() bool { return t <= FieldPointer }

// Field is a value that belongs to one sample, such as an argument of a tracepoint.
// Unlike a [Label], it costs no definition however many values it takes.
type Field struct {
	Name   string
	Type   FieldType
	Number uint64
	Text   []byte // from a Reader, good until the next row
}

// Field returns the sample's first field with a name, or nil.
func (s *Sample) Field(name string) *Field {
	for i := range s.Fields {
		if s.Fields[i].Name == name {
			return &s.Fields[i]
		}
	}
	return nil
}

// fieldID names a fieldKey. Callers never see one, so a row can be copied without translating its fields.
type fieldID uint32

// fieldKey is what the stream defines once for all the fields of one name and type.
type fieldKey struct {
	name string
	kind FieldType
}

// addFieldKeys defines the keys of a row's fields, and returns them. The result is good until the next call.
func (w *Writer) addFieldKeys(fields []Field) []fieldID {
	previous := w.index.lastFields
	ids := previous[:0]
	for i := range fields {
		key := fieldKey{fields[i].Name, fields[i].Type}
		if i < len(previous) && w.tables.fieldKeys[previous[i]] == key {
			ids = append(ids, previous[i])
			continue
		}
		id, ok := w.index.fields[key]
		if !ok {
			id = fieldID(len(w.tables.fieldKeys))
			key.name = strings.Clone(key.name)
			w.tables.appendFieldKey(key)
			w.index.fields[key] = id
		}
		ids = append(ids, id)
	}
	w.index.lastFields = ids
	return ids
}
