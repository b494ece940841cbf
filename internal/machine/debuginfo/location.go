// Package debuginfo finds the source lines and inlined calls at an address, from
// DWARF or from a Go binary's own tables.
package debuginfo

// Location is one step of an inline chain: a function, and the place in it of
// the instruction or, for all steps but the innermost, of the inlined call.
// Empty strings and zero numbers are unknown.
type Location struct {
	Name        string // as the source spells it, without its scope
	LinkageName string // mangled; C and Go functions have none
	StartLine   uint32 // of the function's declaration

	File                        string
	Line, Column, Discriminator uint32
}

// Symbol returns the name by which the linker would know the function.
func (l *Location) Symbol() string {
	if l.LinkageName != "" {
		return l.LinkageName
	}
	return l.Name
}
