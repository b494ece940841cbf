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
	rawExit     = regexp.MustCompile(`^NR (-?\d+) = (-?\d+)$`)
	rawEnter    = regexp.MustCompile(`^NR (-?\d+) \((.*)\)$`)
	probeSite   = regexp.MustCompile(`^\(([0-9a-f]+)(?: <- ([0-9a-f]+))?\)`)
	argumentKey = regexp.MustCompile(`(?:^|, )(\w+): `)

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
	case starts("NR ") && bytes.HasSuffix(payload, []byte(")")):
		return p.appendRawArguments(fields, payload)
	case starts("NR "):
		return p.appendMatch(fields, rawExit.FindSubmatch(payload), []string{"id", "ret"})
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

// appendRawArguments reads "NR 1 (1, 7ffd5000, 20, 0, 0, 0)".
func (p *TextParser) appendRawArguments(fields []wire.Field, payload []byte) ([]wire.Field, bool) {
	match := rawEnter.FindSubmatch(payload)
	if match == nil {
		return nil, false
	}
	fields = append(fields, p.field("id", match[1]))
	for i, digits := range bytes.SplitN(match[2], []byte(", "), maxElements) {
		fields = append(fields, hexField(elementName("args", i), wire.FieldUnsigned, digits))
	}
	return fields, true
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
	key := argumentKey.FindSubmatchIndex(payload)
	if key == nil || key[0] != 0 {
		return nil, false
	}
	for key != nil && len(fields) < maxMembers {
		name := p.name(payload[key[2]:key[3]])
		payload = payload[key[1]:]
		number, pointee, _ := bytes.Cut(payload, []byte(" "))
		var quoted []byte
		if bytes.HasPrefix(pointee, []byte(`"`)) {
			quoted, payload = cutQuoted(pointee)
		}
		key = argumentKey.FindSubmatchIndex(payload)
		fields = append(fields, p.argument(name, bytes.TrimSuffix(number, []byte(","))))
		if quoted != nil {
			fields = append(fields, wire.Field{Name: "__" + name + "_val", Type: wire.FieldText, Text: quoted})
		}
	}
	return fields, true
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
