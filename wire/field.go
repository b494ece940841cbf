package wire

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
