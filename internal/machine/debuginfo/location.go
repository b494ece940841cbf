// Package debuginfo finds the source lines and inlined calls at an address, from
// DWARF or from a Go binary's own tables.
//
// Debug information can run to gigabytes, so none of it is held whole. For an
// address, [DWARF] finds the compilation unit (coverage.go), and that unit's entries
// in a .dwo or .dwp file if it is split (split.go). One pass over the unit notes where
// its functions are (outline.go), and one over its line number program notes places from
// which to resume that (lineprogram.go). Then only the function that was hit is read,
// for its inlined calls (scope.go) and their names (function.go, spelling.go).
// Each result stays in the cache until memory is short, and is read again if need be.
package debuginfo

// Location is one step of an inline chain: a function, and the place in it of
// the instruction or, for all steps but the innermost, of the inlined call.
// Empty strings and zero numbers are unknown.
type Location struct {
	Name        string // as the source spells it, without its scope
	LinkageName string // mangled; C and Go functions have none, nor do those that g++ keeps to one file
	StartLine   uint32 // of the function's declaration

	File                        string
	Line, Column, Discriminator uint32

	// unit holds the code, and origin describes the function. Go's tables have neither.
	unit   *unit
	origin reference
}

// Symbol returns the name by which the linker would know the function.
func (l *Location) Symbol() string {
	if l.LinkageName != "" {
		return l.LinkageName
	}
	return l.Name
}

// WithoutPlace returns a value that is the same for every step of the function in one unit, to serve as a key.
func (l *Location) WithoutPlace() Location {
	return Location{Name: l.Name, LinkageName: l.LinkageName, unit: l.unit, origin: l.origin}
}

// IsScoped reports whether the function is one of C++ whose Name needs its scope, for it has no LinkageName.
func (l *Location) IsScoped() bool {
	if l.LinkageName != "" || l.Name == "" || l.unit == nil {
		return false
	}
	return l.unit.mayBeCPlusPlus() && l.origin.function().isScoped
}

// Qualified returns the name of a scoped function with its namespaces and classes, and
// its parameters, such as "(int) const". Both are spelled as a demangler would.
func (l *Location) Qualified() (name, parameters string) {
	spelled := l.origin.spellFunction()
	switch {
	case spelled.name == "":
		return l.Name, ""
	case !l.origin.function().declaration.unit.outline().hasParameters:
		return spelled.name, ""
	}
	return spelled.name, spelled.parameters
}

// OutOfLine returns the address of a copy of the function that was not inlined, if its unit has one.
func (l *Location) OutOfLine() (address uint64, found bool) {
	if l.unit == nil {
		return 0, false
	}
	return l.unit.outline().copyOf(l.origin.offset)
}
