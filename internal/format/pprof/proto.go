package pprof

import (
	"encoding/binary"
	"errors"
	"io"
)

// fieldNumber names a field of profile.proto.
type fieldNumber uint64

const (
	profileSampleType  fieldNumber = 1
	profileSample      fieldNumber = 2
	profileMapping     fieldNumber = 3
	profileLocation    fieldNumber = 4
	profileFunction    fieldNumber = 5
	profileString      fieldNumber = 6
	profileDropFrames  fieldNumber = 7
	profileKeepFrames  fieldNumber = 8
	profileTime        fieldNumber = 9
	profileDuration    fieldNumber = 10
	profilePeriodType  fieldNumber = 11
	profilePeriod      fieldNumber = 12
	profileComment     fieldNumber = 13
	profileDefaultType fieldNumber = 14
	profileLastField   fieldNumber = 15

	valueTypeName fieldNumber = 1
	valueTypeUnit fieldNumber = 2

	// definitionID is the first field of a mapping, a location and a function.
	definitionID fieldNumber = 1

	mappingStart           fieldNumber = 2
	mappingLimit           fieldNumber = 3
	mappingOffset          fieldNumber = 4
	mappingFile            fieldNumber = 5
	mappingBuildID         fieldNumber = 6
	mappingHasFunctions    fieldNumber = 7
	mappingHasFilenames    fieldNumber = 8
	mappingHasLineNumbers  fieldNumber = 9
	mappingHasInlineFrames fieldNumber = 10

	locationMapping fieldNumber = 2
	locationAddress fieldNumber = 3
	locationLine    fieldNumber = 4

	lineFunction fieldNumber = 1
	lineNumber   fieldNumber = 2
	lineColumn   fieldNumber = 3

	functionName       fieldNumber = 2
	functionSystemName fieldNumber = 3
	functionFile       fieldNumber = 4
	functionStartLine  fieldNumber = 5

	sampleLocation fieldNumber = 1
	sampleValue    fieldNumber = 2
	sampleLabel    fieldNumber = 3

	labelKey    fieldNumber = 1
	labelText   fieldNumber = 2
	labelNumber fieldNumber = 3
	labelUnit   fieldNumber = 4
)

// encoding is what protocol buffers call a wire type.
type encoding uint8

const (
	asVarint  encoding = 0
	asFixed64 encoding = 1
	asBytes   encoding = 2
	asFixed32 encoding = 5
)

var errMalformed = errors.New("not a field of a protocol buffer")

// field is one field of a protocol buffer, as it lies in the input.
type field struct {
	number   fieldNumber
	encoding encoding
	value    uint64 // of a varint; otherwise the length that data should have
	data     []byte
}

// cutField splits the first field off b. If b ends inside it, the error is
// io.ErrUnexpectedEOF, and the field has what there is of its data.
func cutField(b []byte) (f field, rest []byte, err error) {
	tag, b, err := cutVarint(b)
	if err != nil {
		return f, nil, err
	}
	f = field{number: fieldNumber(tag >> 3), encoding: encoding(tag & 7)}
	switch {
	case f.number == 0:
		err = errMalformed
	case f.encoding == asVarint || f.encoding == asBytes:
		f.value, b, err = cutVarint(b)
	case f.encoding == asFixed64:
		f.value = 8
	case f.encoding == asFixed32:
		f.value = 4
	default:
		err = errMalformed
	}
	if err != nil || f.encoding == asVarint {
		return f, b, err
	}
	if f.value > uint64(len(b)) {
		f.data = b
		return f, nil, io.ErrUnexpectedEOF
	}
	f.data = b[:f.value]
	return f, b[f.value:], nil
}

func cutVarint(b []byte) (value uint64, rest []byte, err error) {
	value, n := binary.Uvarint(b)
	switch {
	case n == 0:
		return 0, nil, io.ErrUnexpectedEOF
	case n < 0:
		return 0, nil, errMalformed
	}
	return value, b[n:], nil
}

func eachField(message []byte, visit func(field) error) error {
	for len(message) > 0 {
		f, rest, err := cutField(message)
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

// eachNumber visits the numbers of a repeated field, packed or not.
func (f field) eachNumber(visit func(uint64) error) error {
	switch f.encoding {
	case asVarint:
		return visit(f.value)
	case asBytes:
		for b := f.data; len(b) > 0; {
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
	return errMalformed
}

// numbers holds the varint fields of a message, by their field numbers. One that is absent is 0.
type numbers [profileLastField + 1]uint64

func numbersOf(message []byte) (numbers, error) {
	var n numbers
	err := eachField(message, func(f field) error {
		if f.encoding == asVarint && f.number <= profileLastField {
			n[f.number] = f.value
		}
		return nil
	})
	return n, err
}

// appendTo encodes the fields that are not 0.
func (n *numbers) appendTo(b []byte) []byte {
	for number, value := range n {
		if value != 0 {
			b = appendNumber(b, fieldNumber(number), value)
		}
	}
	return b
}

func appendNumber(b []byte, number fieldNumber, value uint64) []byte {
	return binary.AppendUvarint(append(b, byte(number<<3)|byte(asVarint)), value)
}

func appendBytes[T string | []byte](b []byte, number fieldNumber, data T) []byte {
	b = append(b, byte(number<<3)|byte(asBytes))
	b = binary.AppendUvarint(b, uint64(len(data)))
	return append(b, data...)
}
