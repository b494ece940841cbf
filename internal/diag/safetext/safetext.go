// Package safetext keeps text from a profile from acting on a terminal, a
// spreadsheet or a line-based format.
package safetext

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Line returns s with control characters, bidirectional overrides and bytes
// that are not UTF-8 written as escapes such as \n and \x1b.
func Line(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' }) {
		return s
	}
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		switch {
		case r == utf8.RuneError && size == 1:
			fmt.Fprintf(&b, `\x%02x`, s[0])
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			b.WriteString(strings.Trim(fmt.Sprintf("%+q", r), "'"))
		default:
			b.WriteString(s[:size])
		}
		s = s[size:]
	}
	return b.String()
}

// CSVCell returns s as a spreadsheet will show it as text: escaped as by [Line],
// and with an apostrophe before what would start a formula. The quoting of commas
// and quotes is left to encoding/csv. Do not pass it numbers.
func CSVCell(s string) string {
	s = Line(s)
	if trimmed := strings.TrimSpace(s); trimmed != "" && strings.Contains("=+-@", trimmed[:1]) {
		return "'" + s
	}
	return s
}

// UTF8 spells each byte that is no part of a character as \xNN, so that names which differ stay
// apart. Most parsers of protocol buffers refuse a whole file for one string that is not UTF-8.
func UTF8(text string) []byte {
	if utf8.ValidString(text) {
		return []byte(text)
	}
	var valid []byte
	for text != "" {
		character, size := utf8.DecodeRuneInString(text)
		if character == utf8.RuneError && size == 1 {
			valid = fmt.Appendf(valid, `\x%02x`, text[0])
		} else {
			valid = append(valid, text[:size]...)
		}
		text = text[size:]
	}
	return valid
}
