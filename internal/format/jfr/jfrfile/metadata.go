package jfrfile

import (
	"slices"
	"strconv"
)

// TypeID names a type within a chunk.
type TypeID uint64

// Type is the layout of an event or a constant. Forks of the JDK and of async-profiler add
// fields and change their order, so fields are only ever found by name.
type Type struct {
	ID     TypeID
	Name   string
	Events int // how many of this type the chunk holds

	encoding encoding
	fields   []field
	pool     []constant // by ID
	// onlyVarints is set for a short struct that has nothing else, as a stack's frame is.
	onlyVarints bool
}

// encoding tells how a value lies in the file.
type encoding uint8

const (
	asStruct encoding = iota
	asByte
	asVarint
	asFloat
	asDouble
	asString
)

func encodingOf(typeName string) encoding {
	switch typeName {
	case "boolean", "byte":
		return asByte
	case "char", "short", "int", "long":
		return asVarint
	case "float":
		return asFloat
	case "double":
		return asDouble
	case "java.lang.String":
		return asString
	}
	return asStruct
}

type field struct {
	name     string
	typ      *Type
	pooled   bool   // the value is an ID in the pool of typ
	array    bool   // a count comes first
	timeUnit string // of a span of time, such as "TICKS"
}

func (f *field) isVarint() bool { return !f.array && (f.pooled || f.typ.encoding == asVarint) }

// Field is the place of a field in its type.
type Field int

// NoField stands for a field that a type lacks. It reads as zero, or as empty.
const NoField Field = -1

// Field returns the first of the named fields that the type has.
func (t *Type) Field(names ...string) Field {
	for _, name := range names {
		if i := slices.IndexFunc(t.fields, func(f field) bool { return f.name == name }); i >= 0 {
			return Field(i)
		}
	}
	return NoField
}

// element is a node of the metadata, which is a tree like one of XML.
type element struct {
	name       string
	attributes [][2]string // each a key and its value
	children   []element
}

func (e *element) attribute(key string) string {
	for _, a := range e.attributes {
		if a[0] == key {
			return a[1]
		}
	}
	return ""
}

func (e *element) typeID(key string) TypeID {
	id, _ := strconv.ParseInt(e.attribute(key), 10, 64) // a type that is not found has no layout
	return TypeID(id)
}

// Limits on metadata, past which it counts as damage. The JDK's is 100 KB, in 4,000 elements and 5 levels.
const (
	maxMetadataSize  = 4 << 20
	maxMetadataItems = 1 << 18
	maxNesting       = 16
)

// metadataReader reads a metadata event: a table of strings, then elements that refer to it.
type metadataReader struct {
	*cursor
	strings []string
	items   int
}

// readMetadata returns the types that a metadata event describes, or nil if it is damaged.
func readMetadata(c *cursor) map[TypeID]*Type {
	if c.left() > maxMetadataSize {
		return nil
	}
	c.varint() // the start time
	c.varint() // the duration
	c.varint() // the serial number
	r := metadataReader{cursor: c}
	r.strings = make([]string, r.itemCount())
	for i := range r.strings {
		r.strings[i], _, _ = c.string()
	}
	root := r.element(0)
	if c.bad {
		return nil
	}
	for _, e := range root.children {
		if e.name == "metadata" {
			return typesOf(e.children)
		}
	}
	return nil
}

func (r *metadataReader) itemCount() int {
	n := r.count()
	r.items += n
	if r.items > maxMetadataItems {
		r.bad = true
		return 0
	}
	return n
}

func (r *metadataReader) text() string {
	index := r.varint()
	if index >= uint64(len(r.strings)) {
		r.bad = true
		return ""
	}
	return r.strings[index]
}

func (r *metadataReader) element(depth int) element {
	if depth > maxNesting {
		r.bad = true
		return element{}
	}
	e := element{name: r.text()}
	e.attributes = make([][2]string, r.itemCount())
	for i := range e.attributes {
		e.attributes[i] = [2]string{r.text(), r.text()}
	}
	e.children = make([]element, r.itemCount())
	for i := range e.children {
		e.children[i] = r.element(depth + 1)
	}
	return e
}

func typesOf(classes []element) map[TypeID]*Type {
	classes = slices.DeleteFunc(classes, func(e element) bool { return e.name != "class" })
	types := map[TypeID]*Type{}
	for _, class := range classes {
		id, name := class.typeID("id"), class.attribute("name")
		types[id] = &Type{ID: id, Name: name, encoding: encodingOf(name)}
	}
	for _, class := range classes {
		t := types[class.typeID("id")]
		for _, e := range class.children {
			if e.name == "field" && t.encoding == asStruct {
				t.fields = append(t.fields, fieldOf(&e, types))
			}
		}
		isShort := len(t.fields) > 0 && len(t.fields)*longestVarint <= constantsWindow
		t.onlyVarints = isShort && !slices.ContainsFunc(t.fields, func(f field) bool { return !f.isVarint() })
	}
	return types
}

func fieldOf(e *element, types map[TypeID]*Type) field {
	f := field{
		name:   e.attribute("name"),
		typ:    types[e.typeID("class")],
		pooled: e.attribute("constantPool") == "true",
		array:  e.attribute("dimension") == "1",
	}
	if f.typ == nil {
		f.typ = &Type{}
	}
	for _, annotation := range e.children {
		if t := types[annotation.typeID("class")]; t != nil && t.Name == "jdk.jfr.Timespan" {
			f.timeUnit = annotation.attribute("value")
		}
	}
	return f
}
