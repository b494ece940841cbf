// Package dprof reads the text of dprof, the profiler of Elbrus machines.
//
// Each line is a memory map, a sample or the program's own output. The reader sorts
// them out, and a rowWriter turns addresses into frames by the maps of each process.
package dprof

import (
	"bytes"
	"strconv"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/machine/addrmap"
	"github.com/profpipe/profpipe/wire"
)

// kind tells what a line is. The profiled program's own output lies between dprof's.
type kind uint8

const (
	foreign   kind = iota
	malformed      // dprof's, but not understood
	mapLine
	backtrace
	flatEvent
	flatTimer
	// bareNumber is a flat timer sample if its process is known to be profiled.
	// Otherwise it may be anything, such as a shell's "[1] 4242".
	bareNumber
)

// line is a parsed line. Its slices are reused.
type line struct {
	kind      kind
	pid       wire.PID
	event     []byte // empty for the timer
	addresses []uint64
	depth     int // as a backtrace states it
	region    addrmap.Region
	// The lengths of the addresses' text: of the last, and of all before it (0 if
	// there are none, -1 if they differ).
	lastWidth, width int
	leadingZero      bool // of the last address
	followsText      bool
}

const keyword = "DPROF"

// parse reads one line.
func (l *line) parse(text []byte) {
	if bytes.IndexByte(text, ']') < 0 {
		*l = line{addresses: l.addresses[:0]}
		return
	}
	// A path may really hold a no-break space, so the line is first tried as it is.
	if bytes.IndexByte(text, '\x1b') < 0 {
		l.parseAnywhere(text)
		if l.kind != foreign && l.kind != malformed {
			return
		}
	}
	l.parseAnywhere(ingest.Plain(text))
}

func (l *line) parseAnywhere(text []byte) {
	l.parseFrom(text)
	if l.kind != foreign {
		return
	}
	// The program may have left a line unfinished, for dprof's to land on.
	end := bytes.Index(text, []byte("] "+keyword))
	if end < 0 {
		end = len(text)
	}
	if open := bytes.LastIndexByte(text[:end], '['); open > 0 {
		// After other text, only an address of full width is surely no part of it.
		l.parseFrom(text[open:])
		if end == len(text) && len(l.event) == 0 && l.lastWidth < paddedWidth {
			l.kind = foreign
		}
		l.followsText = true
	}
}

func (l *line) parseFrom(text []byte) {
	*l = line{addresses: l.addresses[:0]}
	text, opens := bytes.CutPrefix(bytes.TrimSpace(text), []byte("["))
	number, rest, closes := bytes.Cut(text, []byte("]"))
	if !opens || !closes {
		return
	}
	pid, err := strconv.ParseUint(string(bytes.TrimSpace(number)), 10, 31)
	if err != nil {
		return
	}
	l.pid = wire.PID(pid)
	switch word, rest := cutWord(rest); string(word) {
	case keyword + "_PROC_MAPS":
		l.kind = l.parseMap(rest)
	case keyword + "-BACKTRACE":
		l.kind = l.parseBacktrace(rest)
	case "event":
		l.kind = l.parseFlatEvent(rest)
	default:
		l.kind = l.parseFlatTimer(word, rest)
	}
}

func (l *line) parseMap(text []byte) kind {
	verb, text := cutWord(text)
	var ok bool
	l.region, ok = addrmap.ParseLine(string(text))
	if !ok || string(verb) != "NEW" {
		return malformed
	}
	return mapLine
}

func (l *line) parseBacktrace(text []byte) kind {
	head, text, _ := bytes.Cut(text, []byte("(depth="))
	number, text, found := bytes.Cut(text, []byte("):"))
	depth, err := strconv.ParseUint(string(number), 10, 31)
	word, name := cutWord(head)
	l.event, l.depth = bytes.TrimSpace(name), int(depth)
	if !found || err != nil || len(word) > 0 && (string(word) != "EVENT" || len(l.event) == 0) {
		return malformed
	}
	for word, text = cutWord(text); len(word) > 0; word, text = cutWord(text) {
		if !l.addAddress(word) {
			return malformed
		}
	}
	return backtrace
}

// parseFlatEvent reads "NAME (WORD) at ADDRESS".
func (l *line) parseFlatEvent(text []byte) kind {
	name, text, opens := bytes.Cut(text, []byte("("))
	_, text, closes := bytes.Cut(text, []byte(")"))
	at, text := cutWord(text)
	l.event = bytes.TrimSpace(name)
	if !opens || !closes || string(at) != "at" || len(l.event) == 0 {
		return foreign
	}
	if !l.addAddress(bytes.TrimSpace(text)) {
		return malformed
	}
	return flatEvent
}

// paddedWidth is the length of a 32-bit address with its leading zeros.
const paddedWidth = 8

func (l *line) parseFlatTimer(word, rest []byte) kind {
	isHex := len(word) > 0 && len(bytes.TrimLeft(withoutPrefix(word), "0123456789abcdefABCDEF")) == 0
	hasDigit, hasLetter := bytes.ContainsAny(word, "0123456789"), bytes.ContainsAny(word, "abcdefxABCDEFX")
	switch {
	case bytes.HasPrefix(word, []byte(keyword)):
		return malformed
	case !isHex || len(word) < paddedWidth && (!hasDigit || len(rest) > 0):
		return foreign
	case len(rest) > 0 || !l.addAddress(word):
		return malformed
	case len(word) >= paddedWidth || hasLetter || word[0] == '0' && len(word) > 1:
		return flatTimer
	}
	return bareNumber
}

func (l *line) addAddress(word []byte) bool {
	digits, address := withoutPrefix(word), uint64(0)
	for _, c := range digits {
		digit := c - '0'
		if digit > 9 {
			digit = (c | 0x20) - 'a'
			if digit > 5 {
				return false
			}
			digit += 10
		}
		if address>>60 != 0 {
			return false
		}
		address = address<<4 | uint64(digit)
	}
	l.addresses = append(l.addresses, address)
	l.width, l.lastWidth = commonWidth(l.width, l.lastWidth), len(word)
	l.leadingZero = bytes.HasPrefix(word, []byte("0"))
	return len(digits) > 0
}

// commonWidth combines two widths, of which 0 is none, and -1 several.
func commonWidth(a, b int) int {
	switch {
	case a == 0:
		return b
	case b == 0 || a == b:
		return a
	}
	return -1
}

func withoutPrefix(word []byte) []byte {
	if len(word) >= 2 && word[0] == '0' && word[1]|0x20 == 'x' {
		return word[2:]
	}
	return word
}

// cutWord splits off the first word, which is empty if there is none.
func cutWord(text []byte) (word, rest []byte) {
	start := 0
	for start < len(text) && isBlank(text[start]) {
		start++
	}
	end := start
	for end < len(text) && !isBlank(text[end]) {
		end++
	}
	return text[start:end], text[end:]
}

func isBlank(c byte) bool { return c == ' ' || c == '\t' }
