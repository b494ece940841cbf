package perfscript

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/profpipe/profpipe/internal/diag/safetext"
)

// Perf prints names as they are. Write cannot, so it spells the bytes that would
// break a line or a terminal as \xHH, after a comment that says so.

const escapeLength = len(`\x00`)

func escapeAt(text []byte) (c byte, ok bool) {
	if len(text) < escapeLength || !hasPrefix(text, `\x`) {
		return 0, false
	}
	n, ok := parseHex(text[2:escapeLength])
	return byte(n), ok
}

func unescape(text []byte) string {
	if bytes.IndexByte(text, '\\') < 0 {
		return string(text)
	}
	var b strings.Builder
	for len(text) > 0 {
		if c, ok := escapeAt(text); ok {
			b.WriteByte(c)
			text = text[escapeLength:]
		} else {
			b.WriteByte(text[0])
			text = text[1:]
		}
	}
	return b.String()
}

// escape spells out what is not printable, what looks like an escape, and the characters in also.
func escape(name, also string) string {
	also += "\ufeff" // which a reader takes for a byte order mark
	if !strings.ContainsAny(name, also) && !strings.Contains(name, `\x`) && safetext.Line(name) == name {
		return name
	}
	var b strings.Builder
	for len(name) > 0 {
		_, size := utf8.DecodeRuneInString(name)
		char := name[:size]
		_, looksEscaped := escapeAt([]byte(name[:min(len(name), escapeLength)]))
		if looksEscaped || strings.Contains(also, char) || safetext.Line(char) != char {
			for i := range size {
				fmt.Fprintf(&b, `\x%02x`, char[i])
			}
		} else {
			b.WriteString(char)
		}
		name = name[size:]
	}
	return b.String()
}

// escapeFirst spells out the first character of text. That must not be part of an escape.
func escapeFirst(text string) string {
	_, size := utf8.DecodeRuneInString(text)
	return escape(text[:size], text[:size]) + text[size:]
}
