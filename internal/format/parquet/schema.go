package parquet

import "slices"

// The enumerations of parquet.thrift.
type (
	physicalType  int32
	repetition    int32
	convertedType int32
)

const (
	boolean   physicalType = 0
	integer32 physicalType = 1
	integer64 physicalType = 2
	double    physicalType = 5
	byteArray physicalType = 6

	required repetition = 0
	optional repetition = 1
	repeated repetition = 2

	plain           convertedType = -1
	utf8Text        convertedType = 0
	mapOfPairs      convertedType = 1
	listOfElements  convertedType = 3
	timestampMicros convertedType = 10
)

// element is a node of the schema: a column, or a group of others.
type element struct {
	name       string
	repetition repetition
	converted  convertedType
	column     *column
	children   []element
}

// columns is the schema's leaves. docs/exporting.md describes them.
type columns struct {
	event, unit, count, weight, time, timestamp, duration column
	host, pid, tid, comm, cpu, function, object, cut      column

	frameFunction, frameFile, frameLine, frameObject    column
	frameAddress, frameOffset, frameMode, frameIsInline column

	labelKeys, labelValues                 column
	fieldKeys, fieldNumbers, fieldSpelling column
}

func (c *columns) schema() element {
	leaf := func(name string, of *column, physical physicalType) element {
		of.physical = physical
		e := element{name: name, repetition: optional, converted: plain, column: of}
		if physical == byteArray {
			e.converted = utf8Text
		}
		return e
	}
	group := func(name string, r repetition, converted convertedType, children ...element) element {
		return element{name: name, repetition: r, converted: converted, children: children}
	}
	mapOf := func(name string, keys *column, value element) element {
		key := leaf("key", keys, byteArray)
		key.repetition = required
		return group(name, required, mapOfPairs, group("key_value", repeated, plain, key, value))
	}
	timestamp := leaf("timestamp", &c.timestamp, integer64)
	timestamp.converted = timestampMicros
	frame := group("element", required, plain,
		leaf("function", &c.frameFunction, byteArray), leaf("file", &c.frameFile, byteArray),
		leaf("line", &c.frameLine, integer64), leaf("dso", &c.frameObject, byteArray),
		leaf("address", &c.frameAddress, byteArray), leaf("offset", &c.frameOffset, byteArray),
		leaf("mode", &c.frameMode, byteArray), leaf("inlined", &c.frameIsInline, boolean))
	fieldValue := group("value", required, plain,
		leaf("number", &c.fieldNumbers, integer64), leaf("text", &c.fieldSpelling, byteArray))
	return group("sample", required, plain,
		leaf("event", &c.event, byteArray), leaf("unit", &c.unit, byteArray),
		leaf("count", &c.count, integer64), leaf("weight", &c.weight, double),
		leaf("time", &c.time, integer64), timestamp, leaf("duration", &c.duration, integer64),
		leaf("host", &c.host, byteArray), leaf("pid", &c.pid, integer32), leaf("tid", &c.tid, integer32),
		leaf("comm", &c.comm, byteArray), leaf("cpu", &c.cpu, integer32),
		leaf("function", &c.function, byteArray), leaf("dso", &c.object, byteArray), leaf("cut", &c.cut, boolean),
		group("stack", required, listOfElements, group("list", repeated, plain, frame)),
		mapOf("labels", &c.labelKeys, leaf("value", &c.labelValues, byteArray)),
		mapOf("fields", &c.fieldKeys, fieldValue))
}

// leaves returns the columns below e, and tells each its path and levels, which begin as those of above.
func (e element) leaves(above column) (all []*column) {
	for _, child := range e.children {
		next := column{path: append(slices.Clip(above.path), child.name), inList: above.inList, defined: above.defined}
		next.inList = next.inList || child.repetition == repeated
		if child.repetition != required {
			next.defined++
		}
		if child.column != nil {
			child.column.path, child.column.inList, child.column.defined = next.path, next.inList, next.defined
			all = append(all, child.column)
		}
		all = append(all, child.leaves(next)...)
	}
	return all
}

// flatten lists e and all below it, each before its children.
func (e element) flatten() []element {
	all := []element{e}
	for _, child := range e.children {
		all = append(all, child.flatten()...)
	}
	return all
}

// encode writes a SchemaElement.
func (e element) encode(t *thrift) {
	if e.column != nil {
		t.int32(1, int32(e.column.physical))
	}
	t.int32(3, int32(e.repetition))
	t.text(4, e.name)
	if e.column == nil {
		t.int32(5, int32(len(e.children)))
	}
	if e.converted != plain {
		t.int32(6, int32(e.converted))
	}
}
