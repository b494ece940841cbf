// Package protobuf encodes and decodes protocol buffers field by field, for the formats that are built on them.
// Generated code would hold a whole profile in memory, and slow the start of every command.
//
// A [Reader] takes each [Field] off a stream, and a [List] keeps the entries of a table until they are needed.
package protobuf

import (
	"encoding/binary"
	"errors"
	"io"
)

// Number names a field of a message.
type Number uint64

// lastKept is the highest number that fits a tag of one byte.
const lastKept Number = 15

// Encoding is what protocol buffers call a wire type.
type Encoding uint8

// The encodings. Groups, which are obsolete, are not read.
const (
	AsVarint  Encoding = 0
	AsFixed64 Encoding = 1
	AsBytes   Encoding = 2
	AsFixed32 Encoding = 5
)

// ErrMalformed is the error for bytes that no encoder would write.
var ErrMalformed = errors.New("not a field of a protocol buffer")

// Field is one field of a protocol buffer, as it lies in the input.
type Field struct {
	Number   Number
	Encoding Encoding
	Value    uint64 // of a varint; otherwise the length that Data should have
	Data     []byte
}

// CutField splits the first field off b. If b ends inside it, the error is
// io.ErrUnexpectedEOF, and the field has what there is of its data.
func CutField(b []byte) (f Field, rest []byte, err error) {
	tag, b, err := cutVarint(b)
	if err != nil {
		return f, nil, err
	}
	f = Field{Number: Number(tag >> 3), Encoding: Encoding(tag & 7)}
	switch {
	case f.Number == 0:
		err = ErrMalformed
	case f.Encoding == AsVarint || f.Encoding == AsBytes:
		f.Value, b, err = cutVarint(b)
	case f.Encoding == AsFixed64:
		f.Value = 8
	case f.Encoding == AsFixed32:
		f.Value = 4
	default:
		err = ErrMalformed
	}
	if err != nil || f.Encoding == AsVarint {
		return f, b, err
	}
	if f.Value > uint64(len(b)) {
		f.Data = b
		return f, nil, io.ErrUnexpectedEOF
	}
	f.Data = b[:f.Value]
	return f, b[f.Value:], nil
}

func cutVarint(b []byte) (value uint64, rest []byte, err error) {
	value, n := binary.Uvarint(b)
	switch {
	case n == 0:
		return 0, nil, io.ErrUnexpectedEOF
	case n < 0:
		return 0, nil, ErrMalformed
	}
	return value, b[n:], nil
}

// EachField visits the fields of a message.
func EachField(message []byte, visit func(Field) error) error {
	for len(message) > 0 {
		f, rest, err := CutField(message)
		if err == nil {
			err = visit(f)
		}
		if err != nil {
			return err
		}
		message = rest
	}
	return nil
}

// EachNumber visits the numbers of a repeated field, packed or not.
func (f Field) EachNumber(visit func(uint64) error) error {
	switch f.Encoding {
	case AsVarint:
		return visit(f.Value)
	case AsBytes:
		for b := f.Data; len(b) > 0; {
			value, rest, err := cutVarint(b)
			if err == nil {
				err = visit(value)
			}
			if err != nil {
				return err
			}
			b = rest
		}
		return nil
	}
	return ErrMalformed
}

// Numbers holds the varint fields of a message, by their field numbers. One that is absent is 0.
type Numbers [lastKept + 1]uint64

// NumbersOf returns the varint fields of a message.
func NumbersOf(message []byte) (Numbers, error) {
	var n Numbers
	err := EachField(message, func(f Field) error {
		if f.Encoding == AsVarint && f.Number <= lastKept {
			n[f.Number] = f.Value
		}
		return nil
	})
	return n, err
}

// AppendTo encodes the fields that are not 0.
func (n *Numbers) AppendTo(b []byte) []byte {
	for number, value := range n {
		if value != 0 {
			b = AppendNumber(b, Number(number), value)
		}
	}
	return b
}

// AppendNumber encodes a varint field, whose number must be below 16.
func AppendNumber(b []byte, number Number, value uint64) []byte {
	return binary.AppendUvarint(append(b, byte(number<<3)|byte(AsVarint)), value)
}

// AppendBytes encodes a string or a message, whose number must be below 16.
func AppendBytes[T string | []byte](b []byte, number Number, data T) []byte {
	return append(AppendHead(b, number, int64(len(data))), data...)
}

// AppendHead encodes what comes before the data of a field that has a length.
func AppendHead(b []byte, number Number, length int64) []byte {
	return binary.AppendUvarint(append(b, byte(number<<3)|byte(AsBytes)), uint64(length))
}

// AppendFixed64 encodes a field of eight bytes.
func AppendFixed64(b []byte, number Number, value uint64) []byte {
	return binary.LittleEndian.AppendUint64(append(b, byte(number<<3)|byte(AsFixed64)), value)
}
