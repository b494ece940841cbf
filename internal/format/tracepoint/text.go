package tracepoint

import (
	"bytes"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/profpipe/profpipe/wire"
)

// TextParser finds the fields in payloads as perf script prints them. Its zero value is ready.
type TextParser struct {
	// Unescape, if set, undoes the escapes within quoted values.
	Unescape func([]byte) string

	names map[string]string // so that a name allocates nothing
}

// Append appends the fields of a payload of the named event. Their texts are parts of the payload.
func (p *TextParser) Append(fields []wire.Field, event string, payload []byte) []wire.Field {
	payload = bytes.TrimSpace(payload)
	if own, ok := p.appendOwnSyntax(fields, event, payload); ok {
		return own
	}
	for start, equals := findKey(payload, 0); start >= 0 && len(fields) < maxMembers; {
		name := p.name(payload[start:equals])
		var text []byte
		text, start, equals = cutValue(payload, equals+1, name)
		fields = append(fields, p.field(name, text))
	}
	return fields
}

func (p *TextParser) name(text []byte) string {
	const maxNames, maxLength = 1 << 12, 256
	text = text[:min(len(text), maxLength)]
	name, ok := p.names[string(text)]
	if ok {
		return name
	}
	if p.names == nil || len(p.names) == maxNames {
		p.names = map[string]string{}
	}
	name = string(text)
	p.names[name] = name
	return name
}

func isNameByte(c byte) bool {
	return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || c == '_' || c == '[' || c == ']'
}

// findKey returns where the next word of the form "name=" begins, and where its "=" is, or -1.
func findKey(payload []byte, from int) (start, equals int) {
	for at := from; ; at = equals + 1 {
		next := bytes.IndexByte(payload[at:], '=')
		if next < 0 {
			return -1, -1
		}
		equals = at + next
		start = equals
		for start > at && isNameByte(payload[start-1]) {
			start--
		}
		if start < equals && payload[start] > '9' && (start == 0 || payload[start-1] == ' ') {
			return start, equals
		}
	}
}

// cutValue returns the value that begins at from, and the next key. A value may hold spaces.
func cutValue(payload []byte, from int, name string) (text []byte, start, equals int) {
	start, equals = findKey(payload, from+lengthOfOpaque(payload[from:], name))
	text = payload[from:]
	if start >= 0 {
		text = payload[from : start-1]
	}
	if !isComm(name) {
		text = bytes.TrimRight(bytes.TrimSuffix(text, []byte(" ==>")), ", ")
	}
	return text, start, equals
}

// maxComm is the most bytes in the name of a thread.
const maxComm = 15

func isComm(name string) bool { return strings.HasSuffix(name, "comm") }

// lengthOfOpaque returns how much of a value cannot hold a key: a quoted string, or a thread's name before its ID.
func lengthOfOpaque(rest []byte, name string) int {
	if len(rest) > 0 && rest[0] == '"' {
		return bytes.IndexByte(rest[1:], '"') + 1
	}
	if !isComm(name) {
		return 0
	}
	window := rest[:min(len(rest), maxComm+len(" child_pid="))]
	id := bytes.Index(window, []byte("pid="))
	return max(bytes.LastIndexByte(window[:max(id, 0)], ' '), 0)
}

// field gives a value the type that its spelling shows.
func (p *TextParser) field(name string, text []byte) wire.Field {
	last := len(text) - 1
	switch {
	case last > 0 && text[0] == '"' && text[last] == '"':
		text = text[1:last]
		if p.Unescape != nil && bytes.IndexByte(text, '\\') >= 0 {
			text = []byte(p.Unescape(text))
		}
	case isComm(name), last < 0:
	case text[0] == '{' && text[last] == '}':
		if raw, err := hex.AppendDecode(nil, text[1:last]); err == nil {
			return wire.Field{Name: name, Type: wire.FieldBytes, Text: raw}
		}
	default:
		if kind, number, ok := parseNumber(withoutUnit(text)); ok {
			return wire.Field{Name: name, Type: kind, Number: number}
		}
	}
	return wire.Field{Name: name, Type: wire.FieldText, Text: text}
}

// withoutUnit drops the end of "120 [ns]" and of "4096B".
func withoutUnit(text []byte) []byte {
	if number, _, found := bytes.Cut(text, []byte(" [")); found && text[len(text)-1] == ']' {
		return number
	}
	if bytes.HasPrefix(text, []byte("0x")) {
		return text
	}
	return bytes.TrimSuffix(text, []byte("B"))
}

func parseNumber(text []byte) (kind wire.FieldType, number uint64, ok bool) {
	const pointerDigits = 16
	if len(text) == 0 || len(text) > len("18446744073709551615") {
		return 0, 0, false
	}
	var err error
	switch first := text[0]; {
	case string(text) == "(nil)":
		return wire.FieldPointer, 0, true
	case bytes.HasPrefix(text, []byte("0x")):
		kind = wire.FieldPointer
		number, err = strconv.ParseUint(string(text[len("0x"):]), 16, 64)
	case len(text) == pointerDigits && (first == 'f' || first == '0'): // as the kernel prints %p
		kind = wire.FieldPointer
		number, err = strconv.ParseUint(string(text), 16, 64)
	case first == '-':
		var signed int64
		signed, err = strconv.ParseInt(string(text), 10, 64)
		kind, number = wire.FieldSigned, uint64(signed)
	case first >= '0' && first <= '9':
		number, err = strconv.ParseUint(string(text), 10, 64)
	default:
		return 0, 0, false
	}
	return kind, number, err == nil
}

// ReadsAsText reports whether a value, printed without quotes, would be read back as the same text.
func ReadsAsText(text []byte) bool {
	if len(text) == 0 || bytes.ContainsAny(text, " \"={,") {
		return false
	}
	_, _, isNumber := parseNumber(withoutUnit(text))
	return !isNumber
}
