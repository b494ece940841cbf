package mangled

import (
	"strconv"
	"strings"
	"unicode"
)

// demangleLegacyRust reads a symbol such as _ZN4demo5_step17h5c1e09a7d3b2f468E, or returns "".
// The library's reading drops a leading underscore of each identifier, which makes step and _step one function.
func demangleLegacyRust(symbol string) string {
	const hashMark, hashDigits = "17h", 16
	rest, isNested := strings.CutPrefix(symbol, "_ZN")
	if !isNested || !strings.Contains(rest, hashMark) {
		return ""
	}
	var path []string
	for !strings.HasPrefix(rest, "E") {
		text := strings.TrimLeft(rest, "0123456789")
		length, err := strconv.Atoi(rest[:len(rest)-len(text)])
		if err != nil || length == 0 || length > len(text) {
			return ""
		}
		path = append(path, text[:length])
		rest = text[length:]
	}
	// Only a suffix such as .llvm.123 may follow. In C++ the parameters would.
	if len(path) < 2 || rest != "E" && !strings.HasPrefix(rest, "E.") {
		return ""
	}
	hash, isHash := strings.CutPrefix(path[len(path)-1], "h")
	if !isHash || len(hash) != hashDigits || strings.Trim(hash, "0123456789abcdef") != "" {
		return ""
	}
	path = path[:len(path)-1]
	for i, identifier := range path {
		path[i] = unescapeRust(identifier)
	}
	return strings.Join(path, "::")
}

// unescapeRust restores the characters that an assembler would not take in a symbol.
func unescapeRust(identifier string) string {
	if strings.HasPrefix(identifier, "_$") { // rustc adds this underscore, as a symbol's part may not start with $
		identifier = identifier[1:]
	}
	var text strings.Builder
	for {
		plain, rest, hasEscape := strings.Cut(identifier, "$")
		text.WriteString(strings.ReplaceAll(plain, "..", "::"))
		if !hasEscape {
			return text.String()
		}
		code, after, isClosed := strings.Cut(rest, "$")
		character := rustCharacter(code)
		if !isClosed || character == 0 {
			return text.String() + "$" + rest
		}
		text.WriteRune(character)
		identifier = after
	}
}

var rustEscapes = map[string]rune{
	"SP": '@', "BP": '*', "RF": '&', "LT": '<', "GT": '>', "LP": '(', "RP": ')', "C": ',',
}

// rustCharacter returns the character of an escape such as LT or u20, or 0.
func rustCharacter(code string) rune {
	digits, isNumbered := strings.CutPrefix(code, "u")
	if !isNumbered {
		return rustEscapes[code]
	}
	number, err := strconv.ParseUint(digits, 16, 21)
	if err != nil || number > unicode.MaxRune || unicode.IsControl(rune(number)) {
		return 0
	}
	return rune(number)
}
