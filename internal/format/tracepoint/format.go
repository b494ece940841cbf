// Package tracepoint turns what a sample carries beside its stack into the fields of a stream.
//
// In perf.data, a payload is bytes that a [Format] describes: the file "format" of tracefs, which perf copies
// into the recording. In the text of perf script it has been printed, and a [TextParser] takes it apart. So that
// both give the same, a Format spells flags and enumerations as the description's "print fmt" does.
package tracepoint

import (
	"bytes"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/profpipe/profpipe/internal/machine/cursor"
	"github.com/profpipe/profpipe/wire"
)

const (
	// maxDescription is several times the size of the kernel's longest.
	maxDescription = 128 << 10
	maxMembers     = 256
	// maxElements is the longest array whose elements become fields. A longer one is kept as bytes.
	maxElements = 64
)

// Format describes the payloads of one tracepoint, kprobe or uprobe.
type Format struct {
	bigEndian bool
	members   []member
	// flagsAt is the offset of common_flags, or -1.
	flagsAt int
}

// placement tells where a member's value lies.
type placement uint8

const (
	inPlace placement = iota
	// The member holds the length and the offset of the value, which counts from the start of the payload
	// (__data_loc) or from the end of the member (__rel_loc).
	fromStart
	fromMember
	// toEnd is an array of no stated size, which takes the rest of the payload.
	toEnd
)

// member is one field of the C structure.
type member struct {
	name         string
	offset, size int
	placement    placement
	kind         wire.FieldType
	// elementSize is set for an array of numbers, whose elements are the fields name[0], name[1] and so on.
	elementSize  int
	elementNames []string
	spelling     *spelling // of a number that is printed as words
}

var (
	memberLine  = regexp.MustCompile(`field(?: special)?:\s*([^;]+);\s*offset:(\d+);\s*size:(\d+);(?:\s*signed:(\d))?`)
	declaration = regexp.MustCompile(`^(.*?)(\w+)\s*(?:\[([^\]]*)\])?$`)
)

// ParseFormat reads a description. It leaves out the members that it does not understand.
func ParseFormat(description []byte, bigEndian bool) *Format {
	f := &Format{bigEndian: bigEndian, flagsAt: -1}
	text := string(description[:min(len(description), maxDescription)])
	layout, printed, _ := strings.Cut(text, "\nprint fmt: ")
	for _, match := range memberLine.FindAllStringSubmatch(layout, maxMembers) {
		m, ok := parseMember(match[1], match[2], match[3], match[4] == "1")
		switch {
		case !ok:
		case m.name == "common_flags":
			f.flagsAt = m.offset
		case !strings.HasPrefix(m.name, "common_"):
			f.members = append(f.members, m)
		}
	}
	f.applyPrintFormat(printed)
	return f
}

func parseMember(declared, offset, size string, signed bool) (member, bool) {
	parts := declaration.FindStringSubmatch(strings.TrimSpace(declared))
	start, offsetErr := strconv.ParseUint(offset, 10, 16)
	length, sizeErr := strconv.ParseUint(size, 10, 16)
	if parts == nil || offsetErr != nil || sizeErr != nil {
		return member{}, false
	}
	cType := parts[1]
	m := member{name: parts[2], offset: int(start), size: int(length)}
	switch {
	case strings.HasPrefix(cType, "__data_loc"):
		m.placement = fromStart
	case strings.HasPrefix(cType, "__rel_loc"):
		m.placement = fromMember
	case m.size == 0:
		m.placement = toEnd
	}
	switch {
	case strings.Contains(cType, "*"), strings.HasPrefix(m.name, "__probe_"):
		m.kind = wire.FieldPointer
	case signed:
		m.kind = wire.FieldSigned
	}
	if m.placement != inPlace || strings.Contains(declared, "[") {
		m.makeArray(cType, parts[3])
	} else if !isWordSize(m.size) {
		m.kind = wire.FieldBytes
	}
	return m, true
}

func isWordSize(size int) bool { return size == 1 || size == 2 || size == 4 || size == 8 }

// elementSizes has the types of dynamic arrays whose size is the same on every machine.
var elementSizes = map[string]int{
	"u16": 2, "s16": 2, "short": 2, "u32": 4, "s32": 4, "int": 4, "u64": 8, "s64": 8,
}

func (m *member) makeArray(cType, length string) {
	words := strings.Fields(strings.ReplaceAll(cType, "[]", " "))
	element := ""
	if len(words) > 0 {
		element = strings.TrimPrefix(words[len(words)-1], "__")
	}
	size := elementSizes[element]
	if count, err := strconv.Atoi(length); err == nil && count > 0 && m.placement == inPlace {
		size = m.size / count
	}
	switch {
	case element == "char" && !slices.Contains(words, "unsigned"):
		m.kind = wire.FieldText
	case size > 1 && isWordSize(size):
		m.elementSize = size
	default:
		m.kind = wire.FieldBytes
	}
}

// Append appends the fields of a payload, but for those that lie outside it. Their texts are parts of the
// payload or of the Format, and must not be changed.
func (f *Format) Append(fields []wire.Field, payload []byte) []wire.Field {
	for i := range f.members {
		m := &f.members[i]
		value, ok := f.locate(m, payload)
		switch {
		case !ok:
		case m.elementSize > 0:
			fields = f.appendElements(fields, m, value)
		default:
			// A field is filled in its place, which spares a copy.
			fields = append(fields, wire.Field{})
			f.decode(&fields[len(fields)-1], m, value)
		}
	}
	return fields
}

func (f *Format) decode(field *wire.Field, m *member, value []byte) {
	field.Name, field.Type = m.name, m.kind
	switch {
	case m.kind == wire.FieldText:
		if end := bytes.IndexByte(value, 0); end >= 0 {
			value = value[:end]
		}
		field.Text = value
	case m.kind == wire.FieldBytes:
		field.Text = value
	case m.spelling != nil:
		field.Type, field.Text = wire.FieldText, m.spelling.of(f.number(value, m.kind))
	default:
		field.Number = f.number(value, m.kind)
	}
}

func (f *Format) locate(m *member, payload []byte) ([]byte, bool) {
	start, end := m.offset, m.offset+m.size
	if end > len(payload) {
		return nil, false
	}
	switch m.placement {
	case inPlace:
		return payload[start:end], true
	case toEnd:
		return payload[start:], true
	default:
	}
	location := f.number(payload[start:end], wire.FieldUnsigned)
	start = int(uint16(location))
	if m.placement == fromMember {
		start += end
	}
	end = start + int(uint16(location>>16))
	if end > len(payload) {
		return nil, false
	}
	return payload[start:end], true
}

func (f *Format) number(value []byte, kind wire.FieldType) uint64 {
	c := cursor.Cursor{Data: value, BigEndian: f.bigEndian}
	if kind == wire.FieldSigned {
		return uint64(c.Signed(len(value)))
	}
	return c.Unsigned(len(value))
}

func (f *Format) appendElements(fields []wire.Field, m *member, value []byte) []wire.Field {
	count := len(value) / m.elementSize
	if count > maxElements {
		return append(fields, wire.Field{Name: m.name, Type: wire.FieldBytes, Text: value})
	}
	for i := range count {
		if i == len(m.elementNames) {
			m.elementNames = append(m.elementNames, elementName(m.name, i))
		}
		number := f.number(value[i*m.elementSize:][:m.elementSize], m.kind)
		fields = append(fields, wire.Field{Name: m.elementNames[i], Type: m.kind, Number: number})
	}
	return fields
}

func elementName(array string, index int) string { return array + "[" + strconv.Itoa(index) + "]" }

// InInterrupt reports whether the tracepoint was hit by the handler of an interrupt, hard or soft.
func (f *Format) InInterrupt(payload []byte) bool {
	const hardIRQ, softIRQ, nmi = 0x08, 0x10, 0x40 // enum trace_flag_type
	return f.flagsAt >= 0 && f.flagsAt < len(payload) && payload[f.flagsAt]&(hardIRQ|softIRQ|nmi) != 0
}
