package parquet

import "encoding/binary"

// thrift encodes a struct in Thrift's compact protocol. Its fields must come in rising order, at most 15 apart.
type thrift struct {
	bytes     []byte
	lastField fieldID
}

type fieldID uint8

// The protocol's types.
const (
	thriftInt32  = 5
	thriftInt64  = 6
	thriftBinary = 8
	thriftList   = 9
	thriftStruct = 12
)

func (t *thrift) field(id fieldID, kind byte) {
	t.bytes = append(t.bytes, byte(id-t.lastField)<<4|kind)
	t.lastField = id
}

func (t *thrift) int32(id fieldID, v int32) {
	t.field(id, thriftInt32)
	t.bytes = binary.AppendVarint(t.bytes, int64(v))
}

func (t *thrift) int64(id fieldID, v int64) {
	t.field(id, thriftInt64)
	t.bytes = binary.AppendVarint(t.bytes, v)
}

func (t *thrift) text(id fieldID, v string) {
	t.field(id, thriftBinary)
	t.bareText(v)
}

func (t *thrift) bareText(v string) {
	t.bytes = append(binary.AppendUvarint(t.bytes, uint64(len(v))), v...)
}

// list begins a list, whose entries the caller then adds bare.
func (t *thrift) list(id fieldID, kind byte, length int) {
	const long = 15
	t.field(id, thriftList)
	t.bytes = append(t.bytes, byte(min(length, long))<<4|kind)
	if length >= long {
		t.bytes = binary.AppendUvarint(t.bytes, uint64(length))
	}
}

func (t *thrift) nested(id fieldID, fill func()) {
	t.field(id, thriftStruct)
	t.bareStruct(fill)
}

func (t *thrift) bareStruct(fill func()) {
	outer := t.lastField
	t.lastField = 0
	fill()
	t.bytes = append(t.bytes, 0)
	t.lastField = outer
}
