// Package mangled turns the symbols of C++, Rust and Java into readable names.
//
// C++ and Rust's newer scheme are left to a library. Rust's legacy scheme and the
// signatures of perf's JVMTI library are read here.
package mangled

import (
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// Style tells how much of a linkage name to spell out.
type Style uint8

// The styles.
const (
	Short Style = iota // as perf does for C++: no parameters, return type or clone suffix
	Full
	None
)

// StyleNames returns the styles' names, in the order of their values.
func StyleNames() []string { return []string{"short", "full", "none"} }

// maxLengthLog2 bounds a demangled name, which can grow exponentially with the mangled one.
const maxLengthLog2 = 16

// Is reports whether a name looks mangled.
func Is(name string) bool {
	return strings.HasPrefix(name, "_Z") || strings.HasPrefix(name, "_R") || looksLikeJava(name)
}

// Demangle returns the readable form of a name, or else the name. It keeps a suffix such as @plt or @@VERSION.
func (s Style) Demangle(name string) string {
	if s == None || !Is(name) {
		return name
	}
	if looksLikeJava(name) {
		return s.demangleJava(name)
	}
	symbol, _, _ := strings.Cut(name, "@")
	readable := demangleLegacyRust(symbol)
	if readable == "" {
		readable = s.askLibrary(symbol)
	}
	if readable == "" {
		return name
	}
	return readable + name[len(symbol):]
}

// askLibrary returns "" for a symbol that cannot be demangled.
func (s Style) askLibrary(symbol string, options ...demangle.Option) (readable string) {
	defer func() {
		if recover() != nil { // the library lets its own faults through
			readable = ""
		}
	}()
	options = append(options, demangle.MaxLength(maxLengthLog2))
	if s == Short {
		options = append(options, demangle.NoParams)
	}
	readable, err := demangle.ToString(symbol, options...)
	if err != nil || len(readable) >= 1<<maxLengthLog2 {
		return "" // a name cut short could be taken for another's
	}
	return readable
}

// AsScope returns a C++ function as it is spelled before the "::" of a lambda
// or class inside it, such as "words::count(int)", or "" if that cannot be told.
func AsScope(symbol string) string {
	encoding, isMangled := strings.CutPrefix(symbol, "_Z")
	if !isMangled {
		return ""
	}
	// The library spells a scope only as part of a name, so it is asked for a local one.
	scope, _ := strings.CutSuffix(Short.askLibrary("_ZZ"+encoding+"E1x"), "::x")
	return scope
}

// WithoutClone drops a suffix such as ".isra.0" or ".cold", by which a compiler tells its copies apart.
func WithoutClone(symbol string) string {
	from := 0
	if strings.HasPrefix(symbol, "_ZN") && demangleLegacyRust(symbol) != "" { // its identifiers have full stops
		from = strings.LastIndex(symbol, "17h")
	}
	name, _, _ := strings.Cut(symbol[from:], ".")
	return symbol[:from] + name
}
