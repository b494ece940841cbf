package otlp

import (
	"cmp"
	"encoding/binary"
	"math"

	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/internal/format/protobuf"
	"github.com/profpipe/profpipe/internal/machine/addrmap"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/spill/spool"
	"github.com/profpipe/profpipe/wire"
)

// dictionary numbers the entries of the message being written as they are first used, across generations.
// It encodes each at once, and keeps only a digest to know it again. When it is full it forgets
// them all, and what is used again is defined again, which only makes the message larger.
type dictionary struct {
	tables  *wire.Tables
	encoded [stackTable + 1]*spool.Buffer
	lengths [stackTable + 1]uint64
	indices spill.Digests
	err     error // the first failure to spool
	field   []byte

	stacks    *wire.Cache[wire.StackID, uint64]
	locations *wire.Cache[wire.FrameID, uint64]
	functions *wire.Cache[wire.FunctionID, uint64]
}

// tableOrder has the strings first, by which detection is sure of a message at once.
var tableOrder = [...]protobuf.Number{
	stringTable, mappingTable, locationTable, functionTable, linkTable, attributeTable, stackTable,
}

func newDictionary(t *wire.Tables, memory spill.Bytes) *dictionary {
	d := &dictionary{tables: t}
	d.stacks = wire.NewCache(t, d.stack)
	d.locations = wire.NewCache(t, d.location)
	d.functions = wire.NewCache(t, d.function)
	for _, table := range tableOrder {
		d.encoded[table], d.lengths[table] = spool.New(memory/8), 1
		_, err := d.encoded[table].Write(protobuf.AppendHead(nil, table, 0))
		d.err = cmp.Or(d.err, err)
	}
	return d
}

func (d *dictionary) close() {
	for _, table := range tableOrder {
		d.encoded[table].Close()
	}
}

// define returns the index of an entry, and adds it if it is new.
func (d *dictionary) define(table protobuf.Number, entry []byte) uint64 {
	if len(entry) == 0 {
		return 0
	}
	d.field = protobuf.AppendBytes(d.field[:0], table, entry)
	if d.indices.Len() == spill.MostDigests {
		d.indices.Reset()
	}
	index, isNew := d.indices.Intern(d.field, uint32(d.lengths[table]))
	if !isNew {
		return uint64(index)
	}
	d.lengths[table]++
	_, err := d.encoded[table].Write(d.field)
	d.err = cmp.Or(d.err, err)
	return uint64(index)
}

func (d *dictionary) text(text string) uint64 { return d.define(stringTable, safetext.UTF8(text)) }

func (d *dictionary) valueType(t valueType) []byte {
	fields := protobuf.Numbers{valueTypeName: d.text(t.name), valueTypeUnit: d.text(t.unit)}
	return fields.AppendTo(nil)
}

// appendAttribute appends to packed indices that of the attribute which has the values of labels with one key.
func (d *dictionary) appendAttribute(indices []byte, labels ...wire.Label) []byte {
	fields := protobuf.Numbers{attributeKey: d.text(labels[0].Key), attributeUnit: d.text(labels[0].Unit)}
	entry := protobuf.AppendBytes(fields.AppendTo(nil), attributeValue, encodeValue(labels))
	return binary.AppendUvarint(indices, d.define(attributeTable, entry))
}

// encodeValue returns an AnyValue. Keys must be distinct, so the labels of one key become an array.
func encodeValue(labels []wire.Label) []byte {
	switch {
	case len(labels) > 1:
		var array []byte
		for i := range labels {
			array = protobuf.AppendBytes(array, listEntry, encodeValue(labels[i:i+1]))
		}
		return protobuf.AppendBytes(nil, valueArray, array)
	case labels[0].Number.Known:
		return protobuf.AppendNumber(nil, valueInt, uint64(labels[0].Number.Value))
	}
	return protobuf.AppendBytes(nil, valueString, safetext.UTF8(labels[0].Text))
}

// appendPair encodes labels with one key as a KeyValue.
func appendPair(b []byte, number protobuf.Number, labels ...wire.Label) []byte {
	pair := protobuf.AppendBytes(nil, pairKey, safetext.UTF8(labels[0].Key))
	return protobuf.AppendBytes(b, number, protobuf.AppendBytes(pair, pairValue, encodeValue(labels)))
}

// appendPacked encodes a packed list, unless it is empty.
func appendPacked(b []byte, number protobuf.Number, packed []byte) []byte {
	if len(packed) == 0 {
		return b
	}
	return protobuf.AppendBytes(b, number, packed)
}

func (d *dictionary) stack(id wire.StackID) uint64 {
	var indices []byte
	for frame := range d.tables.Frames(id) {
		indices = binary.AppendUvarint(indices, d.locations.Get(frame))
	}
	return d.define(stackTable, appendPacked(nil, stackLocations, indices))
}

func (d *dictionary) location(id wire.FrameID) uint64 {
	frame := d.tables.Frame(id)
	at := addrmap.Locate(d.tables, &frame)
	fields := protobuf.Numbers{locationMapping: d.mapping(at), locationAddress: at.Address.Value}
	if frame.Return && at.Address.Value > at.Start {
		fields[locationAddress]-- // consumers look addresses up as they are
	}
	entry := fields.AppendTo(nil)
	for _, l := range frame.Lines {
		line := protobuf.Numbers{
			lineFunction: d.functions.Get(l.Function), lineNumber: uint64(l.Line), lineColumn: uint64(l.Column),
		}
		entry = protobuf.AppendBytes(entry, locationLine, line.AppendTo(nil))
	}

	var attributes []byte
	switch {
	case frame.Mode == wire.ModeKernel:
		attributes = d.appendAttribute(attributes, wire.Label{Key: frameTypeKey, Text: "kernel"})
	case frame.Mode == wire.ModeUser && frame.Kind == wire.FrameNative && at.Object.Kind == wire.ObjectUser:
		attributes = d.appendAttribute(attributes, wire.Label{Key: frameTypeKey, Text: "native"})
	}
	if frame.Kind != wire.FrameNative && int(frame.Kind) < len(frameKinds) {
		attributes = d.appendAttribute(attributes, wire.Label{Key: frameKindKey, Text: frameKinds[frame.Kind]})
	}
	return d.define(locationTable, appendPacked(entry, locationAttributes, attributes))
}

func (d *dictionary) mapping(at addrmap.Location) uint64 {
	fields := protobuf.Numbers{mappingFile: d.text(at.Name())}
	if at.Open {
		at.Limit = math.MaxUint64
	}
	if at.Start < at.Limit { // else the protocol wants no range at all
		fields[mappingStart], fields[mappingLimit], fields[mappingOffset] = at.Start, at.Limit, at.Offset
	}
	var attributes []byte
	if at.Object.BuildID != "" {
		attributes = d.appendAttribute(nil, wire.Label{Key: buildIDKey, Text: at.Object.BuildID})
	}
	return d.define(mappingTable, appendPacked(fields.AppendTo(nil), mappingAttributes, attributes))
}

func (d *dictionary) function(id wire.FunctionID) uint64 {
	f := d.tables.Function(id)
	fields := protobuf.Numbers{
		functionName: d.text(f.Name), functionSystemName: d.text(f.LinkageName),
		functionFile: d.text(f.File), functionStartLine: uint64(f.StartLine),
	}
	return d.define(functionTable, fields.AppendTo(nil))
}
