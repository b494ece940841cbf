package perfscript

import (
	"bytes"
	"math"

	"github.com/profpipe/profpipe/internal/machine/perfpath"
	"github.com/profpipe/profpipe/wire"
)

const (
	unknown       = "[unknown]"
	inlinedSuffix = " (inlined)"
)

// site is a place in the code as perf prints it, "address name+0x12 (object)".
// The name and the object are empty where they are unknown.
type site struct {
	number       wire.Opt[uint64] // an address or an offset
	isAddress    bool             // the number has leading zeros, which is how Write says so
	name, object []byte
	inFunction   wire.Opt[uint64] // symoff
	inObject     wire.Opt[uint64] // dsoff
	inlined      bool
	hasObject    bool // if only "([unknown])"
	guessed      bool // the parentheses at its end could be an object or part of the name
}

// parseSite reads a frame. ObjectsUsual decides what can only be guessed.
func parseSite(text []byte, objectsUsual bool) (s site, ok bool) {
	text = trimEnd(text)
	w := wordAt(text, 0)
	n, ok := parseHex(w.text)
	if !ok || hasPrefix(text[w.end:], "\t") && len(w.text) == addressWidth && !endsInObject(text) {
		return s, false
	}
	s.number, s.isAddress = wire.Some(n), len(w.text) == addressWidth && w.text[0] == '0'
	text = text[w.end:]
	text, s.inlined = bytes.CutSuffix(text, []byte(inlinedSuffix))
	if !s.inlined {
		open, sure := findObject(text)
		s.guessed = open >= 0 && !sure && !perfpath.IsKernelAddress(n)
		if open >= 0 && (!s.guessed || objectsUsual) {
			s.setObject(text[open+1 : len(text)-1])
			text = text[:open]
		}
	}
	s.setName(trimStart(trimEnd(text)))
	if n == 0 && len(s.name) > 0 && !s.isAddress {
		s.number = wire.Opt[uint64]{} // no function is there: the number only fills its column
	}
	return s, true
}

func (s *site) setName(text []byte) {
	s.name, s.inFunction = cutOffset(text)
	if string(s.name) == unknown {
		s.name = nil
	}
}

func (s *site) setObject(text []byte) {
	s.hasObject = true
	s.object, s.inObject = cutOffset(text)
	if string(s.object) == unknown || string(s.object) == "unknown" {
		s.object = nil
	}
}

// cutOffset splits "text+0x12".
func cutOffset(text []byte) ([]byte, wire.Opt[uint64]) {
	if plus := bytes.LastIndexByte(text, '+'); plus >= 0 && hasPrefix(text[plus:], "+0x") {
		if n, ok := parseHex(text[plus+len("+0x"):]); ok {
			return text[:plus], wire.Some(n)
		}
	}
	return text, wire.Opt[uint64]{}
}

// findObject returns where the " (object)" at the end of text has its
// parenthesis, or -1. Names and paths both hold parentheses, balanced or not.
func findObject(text []byte) (open int, sure bool) {
	if !hasSuffix(text, ")") {
		return -1, false
	}
	balanced := startOfObject(text)
	if balanced == len(text) || balanced == 0 || !isBlank(text[balanced-1]) {
		balanced = -1
	} else if before := text[:balanced-1]; isPath(text[balanced+1:]) || balanced == len(text)-len("()") ||
		endsInOffset(before) || hasSuffix(before, unknown) {
		return balanced, true
	}
	for i := len(text) - 2; i > 0; i-- {
		if text[i] == '(' && isBlank(text[i-1]) && isPath(text[i+1:]) {
			if endsInOffset(text[:i-1]) || !isBalanced(text[i:]) {
				return i, true
			}
			break
		}
	}
	return balanced, false
}

func isPath(text []byte) bool { return text[0] == '/' || text[0] == '[' }

func endsInOffset(text []byte) bool {
	_, offset := cutOffset(text[max(len(text)-len("+0x")-addressWidth, 0):])
	return offset.Known
}

func isBalanced(text []byte) bool {
	return bytes.Count(text, []byte("(")) == bytes.Count(text, []byte(")"))
}

func endsInObject(text []byte) bool {
	_, sure := findObject(trimEnd(text))
	return sure
}

// sourceLine is what the srcline field adds after a frame.
type sourceLine struct {
	file                []byte // empty if perf found none
	line, discriminator uint32
	inlined             bool // it is the frame that was
}

// parseSourceLine reads "file:12", or what perf prints in its place: "??:0",
// "object[address]" or "function+12".
func parseSourceLine(text []byte) (s sourceLine, ok bool) {
	const discriminator = " (discriminator "
	text, s.inlined = bytes.CutSuffix(trimEnd(text), []byte(inlinedSuffix))
	if i := bytes.LastIndex(text, []byte(discriminator)); i >= 0 && hasSuffix(text, ")") {
		n, _ := parseDecimal(text[i+len(discriminator) : len(text)-1])
		text, s.discriminator = text[:i], uint32(n)
	}
	mark := bytes.LastIndexAny(text, ":[+")
	if mark < 0 {
		return s, false
	}
	after := text[mark+1:]
	if text[mark] == '[' {
		return s, hasSuffix(after, "]") && isHex(after[:len(after)-1])
	}
	n, ok := parseDecimal(after)
	if text[mark] == ':' && n <= math.MaxUint32 {
		s.line = uint32(n)
		if string(text[:mark]) != "??" {
			s.file = text[:mark]
		}
		return s, ok || string(after) == "?"
	}
	return s, ok
}
