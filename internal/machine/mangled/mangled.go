// Package mangled turns the linkage names of C++ and Rust into readable ones.
package mangled

import (
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// Style tells how much of a linkage name to spell out.
type Style uint8

// The styles.
const (
	Short Style = iota // as perf does: no parameters, return type or clone suffix
	Full
	None
)

// StyleNames returns the styles' names, in the order of their values.
func StyleNames() []string { return []string{"short", "full", "none"} }

// maxLengthLog2 bounds a demangled name, which can grow exponentially with the mangled one.
const maxLengthLog2 = 16

// Is reports whether a name looks mangled.
func Is(name string) bool { return strings.HasPrefix(name, "_Z") || strings.HasPrefix(name, "_R") }

// Demangle returns the readable form of a name, or else the name. It keeps a suffix such as @plt or @@VERSION.
func (s Style) Demangle(name string) (readable string) {
	if s == None || !Is(name) {
		return name
	}
	defer func() {
		if recover() != nil { // the library lets its own faults through
			readable = name
		}
	}()
	options := []demangle.Option{demangle.MaxLength(maxLengthLog2)}
	if s == Short {
		options = append(options, demangle.NoParams)
	}
	symbol, _, _ := strings.Cut(name, "@")
	readable, err := demangle.ToString(symbol, options...)
	if err != nil || readable == "" || len(readable) >= 1<<maxLengthLog2 {
		return name // a name cut short could be taken for another's
	}
	return readable + name[len(symbol):]
}
