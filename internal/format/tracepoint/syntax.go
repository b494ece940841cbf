package tracepoint

import (
	"bytes"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/profpipe/profpipe/wire"
)

// The payloads that are not printed as key=value. Their fields get the names that perf.data has for them.
var (
	// The plugins of libtraceevent shorten the scheduler's events.
	shortSwitch = regexp.MustCompile(`^(.*):(\d+) \[(-?\d+)\] (\S+) ==> (.*):(\d+) \[(-?\d+)\]$`)
	shortWakeup = regexp.MustCompile(`^(.*):(\d+) \[(-?\d+)\](?: success=\d+|<CANT FIND FIELD success>)? CPU:(\d+)$`)
	probeSite   = regexp.MustCompile(`^\(([0-9a-f]+)(?: <- ([0-9a-f]+))?\)`)

	switchNames = []string{"prev_comm", "prev_pid", "prev_prio", "prev_state", "next_comm", "next_pid", "next_prio"}
	wakeupNames = []string{"comm", "pid", "prio", "target_cpu"}
)

// appendOwnSyntax reports whether the payload has a syntax of its own, and appends its fields if so.
func (p *TextParser) appendOwnSyntax(fields []wire.Field, event string, payload []byte) ([]wire.Field, bool) {
	starts := func(prefix string) bool { return bytes.HasPrefix(payload, []byte(prefix)) }
	switch {
	case strings.HasPrefix(event, "sched:sched_switch") && !starts("prev_comm="):
		return p.appendMatch(fields, shortSwitch.FindSubmatch(payload), switchNames)
	case strings.HasPrefix(event, "sched:sched_wak") && !starts("comm="):
		return p.appendMatch(fields, shortWakeup.FindSubmatch(payload), wakeupNames)
	case starts("NR "):
		return p.appendRawCall(fields, payload[len("NR "):]), true
	case strings.HasPrefix(event, "syscalls:sys_exit") && starts("0x"):
		_, number, ok := parseNumber(payload)
		return append(fields, wire.Field{Name: "ret", Type: wire.FieldSigned, Number: number}), ok
	case strings.HasPrefix(event, "syscalls:sys_enter") && !starts("__syscall_nr="):
		return p.appendArguments(fields, payload)
	case starts("("):
		return p.appendProbe(fields, payload)
	}
	return nil, false
}

func (p *TextParser) appendMatch(fields []wire.Field, match [][]byte, names []string) ([]wire.Field, bool) {
	if match == nil {
		return nil, false
	}
	for i, name := range names {
		fields = append(fields, p.field(name, match[i+1]))
	}
	return fields, true
}

func hexField(name string, kind wire.FieldType, digits []byte) wire.Field {
	number, _ := strconv.ParseUint(string(digits), 16, 64)
	return wire.Field{Name: name, Type: kind, Number: number}
}

var rawArgumentNames = [...]string{"args[0]", "args[1]", "args[2]", "args[3]", "args[4]", "args[5]"}

// appendRawCall reads what follows "NR ": "1 (1, 7ffd5000, 20, 0, 0, 0)" on entry, and "1 = 32" on return.
func (p *TextParser) appendRawCall(fields []wire.Field, text []byte) []wire.Field {
	id, text, _ := bytes.Cut(text, []byte(" "))
	fields = append(fields, p.field("id", id))
	if result, returns := bytes.CutPrefix(text, []byte("= ")); returns {
		return append(fields, p.field("ret", result))
	}
	text = bytes.Trim(text, "()")
	for i := 0; i < len(rawArgumentNames) && len(text) > 0; i++ {
		var digits []byte
		digits, text, _ = bytes.Cut(text, []byte(", "))
		fields = append(fields, hexField(rawArgumentNames[i], wire.FieldUnsigned, digits))
	}
	return fields
}

// appendProbe reads "(401136) size=3", or for a return probe "(401136 <- 401190) result=0".
func (p *TextParser) appendProbe(fields []wire.Field, payload []byte) ([]wire.Field, bool) {
	match := probeSite.FindSubmatch(payload)
	switch {
	case match == nil:
		return nil, false
	case match[2] == nil:
		fields = append(fields, hexField("__probe_ip", wire.FieldPointer, match[1]))
	default:
		fields = append(fields, hexField("__probe_func", wire.FieldPointer, match[1]),
			hexField("__probe_ret_ip", wire.FieldPointer, match[2]))
	}
	rest := bytes.TrimLeft(payload[len(match[0]):], " (")
	return p.Append(fields, "", rest), true
}

// appendArguments reads `fd: 0x00000003, filename: 0x7ffd5000 "/etc/hosts"`.
func (p *TextParser) appendArguments(fields []wire.Field, payload []byte) ([]wire.Field, bool) {
	key, payload := cutArgumentKey(payload)
	if key == nil {
		return nil, false
	}
	for key != nil && len(fields) < maxMembers {
		name := p.name(key)
		number, pointee, _ := bytes.Cut(payload, []byte(" "))
		var quoted []byte
		if bytes.HasPrefix(pointee, []byte(`"`)) {
			quoted, payload = cutQuoted(pointee)
		}
		key, payload = nextArgumentKey(payload)
		fields = append(fields, p.argument(name, bytes.TrimSuffix(number, []byte(","))))
		if quoted != nil {
			name = p.name([]byte("__" + name + "_val"))
			fields = append(fields, wire.Field{Name: name, Type: wire.FieldText, Text: quoted})
		}
	}
	return fields, true
}

// cutArgumentKey splits text that begins with "name: ". For other text, the name is nil.
func cutArgumentKey(text []byte) (name, rest []byte) {
	end := 0
	for end < len(text) && isNameByte(text[end]) {
		end++
	}
	rest, found := bytes.CutPrefix(text[end:], []byte(": "))
	if end == 0 || !found {
		return nil, text
	}
	return text[:end], rest
}

// nextArgumentKey is cutArgumentKey for the first name that follows a comma.
func nextArgumentKey(text []byte) (name, rest []byte) {
	for name == nil && len(text) > 0 {
		_, text, _ = bytes.Cut(text, []byte(", "))
		name, text = cutArgumentKey(text)
	}
	return name, text
}

// cutQuoted splits `"text", rest` after the closing quote. The kernel does not escape the quotes within.
func cutQuoted(text []byte) (quoted, rest []byte) {
	end := bytes.Index(text[1:], []byte(`", `))
	if end < 0 {
		return bytes.TrimSuffix(text[1:], []byte(`"`)), nil
	}
	return text[1 : 1+end], text[2+end:]
}

// argument reads a system call's argument. Nearly all are printed in hexadecimal, so size has to tell pointers apart.
func (p *TextParser) argument(name string, text []byte) wire.Field {
	field := p.field(name, text)
	if field.Type == wire.FieldPointer && field.Number <= math.MaxUint32 {
		field.Type = wire.FieldUnsigned
	}
	if field.Type == wire.FieldUnsigned && len(text) > 1 && text[0] == '0' && text[1] != 'x' {
		field.Number, _ = strconv.ParseUint(string(text), 8, 64) // a file's mode
	}
	return field
}
