package symbolize

import (
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/machine/debuginfo"
	"github.com/profpipe/profpipe/internal/machine/mangled"
	"github.com/profpipe/profpipe/wire"
)

// Symbols and debug information each name a function in their own way. This file settles which
// function a frame belongs to, and gives that function one name, whether it was inlined or not.

// describedBy returns the function of a step of an inline chain, under the name that its symbol has or would have.
func (o *Object) describedBy(l *debuginfo.Location) wire.Function {
	s := o.symbolizer
	if !l.IsScoped() {
		return s.Function(l.Symbol())
	}
	return s.inlined.Load(l.WithoutPlace(), func() (wire.Function, int) {
		f := o.scopedFunction(l)
		return f, len(f.Name) + len(f.LinkageName) + len(l.Name)
	})
}

// scopedFunction names a C++ function that has no linkage name.
// The symbol of a copy that was not inlined comes first, if there is one.
func (o *Object) scopedFunction(l *debuginfo.Location) wire.Function {
	s := o.symbolizer
	if address, found := l.OutOfLine(); found {
		aliases := o.build.AliasesAt(address)
		i := slices.IndexFunc(aliases, func(alias string) bool { return len(aliases) == 1 || isSymbolOf(alias, l) })
		if i >= 0 {
			return s.Function(mangled.WithoutClone(aliases[i]))
		}
	}
	name, parameters := l.Qualified()
	if s.options.Demangle == mangled.Full {
		name += parameters
	}
	return wire.Function{Name: name}
}

// foldedKey is a name of some code, and the function that the debug information has there.
type foldedKey struct {
	symbol    string
	described debuginfo.Location
}

// owner returns the function to which the lines of an inline chain belong. named is the function
// that the symbols have there, and described is the chain's outermost step.
//
// Where a linker folded equal functions into one, each symbol is a true name of the code, but the
// debug information may describe only one function. The frame then takes the name of that one.
func (o *Object) owner(named wire.Function, described *debuginfo.Location) wire.Function {
	symbol := symbolOf(named)
	if symbol == described.Symbol() || described.Symbol() == "" {
		return named
	}
	f := o.symbolizer.folded.Load(foldedKey{symbol, described.WithoutPlace()}, func() (wire.Function, int) {
		f := o.rival(named, described)
		return f, len(symbol) + len(described.Symbol()) + len(f.Name) + len(f.LinkageName)
	})
	if f.Name != "" {
		named.Name, named.LinkageName = f.Name, f.LinkageName
	}
	return named
}

// rival returns the function that is to take the place of named, or one with no name.
func (o *Object) rival(named wire.Function, described *debuginfo.Location) wire.Function {
	symbol := symbolOf(named)
	if isGoSymbolOf(symbol, described.Name) {
		return wire.Function{Name: described.Name}
	}
	address, placed := o.build.AddressOf(named.Start.Value)
	if !named.Start.Known || !placed || isSymbolOf(symbol, described) {
		return wire.Function{}
	}
	aliases := o.build.AliasesAt(address)
	if !slices.ContainsFunc(aliases, func(alias string) bool { return !readTheSame(alias, aliases[0]) }) {
		return wire.Function{}
	}
	// C gives one function several names on purpose, as with malloc and __libc_malloc.
	// Among those, perf's choice stands.
	isPlain := !mangled.Is(symbol) || !mangled.Is(described.LinkageName) && !described.IsScoped()
	if isPlain && !o.dwarf().IsFolded(address, mangled.WithoutClone(symbol)) {
		return wire.Function{}
	}
	if i := slices.IndexFunc(aliases, func(alias string) bool { return isSymbolOf(alias, described) }); i >= 0 {
		return o.symbolizer.Function(aliases[i])
	}
	return o.describedBy(described)
}

// isSymbolOf reports whether a symbol, or another tool's reading of it, names the function of a step.
func isSymbolOf(symbol string, l *debuginfo.Location) bool {
	symbol, _, _ = strings.Cut(symbol, "@")
	original := mangled.WithoutClone(symbol)
	switch {
	case symbol == l.Symbol() || original == l.Symbol() || original == l.Name:
		return true
	case l.IsScoped():
		name, _ := l.Qualified()
		return bareName(symbol) == bareName(name)
	case mangled.Is(symbol):
		return readTheSame(symbol, l.Symbol())
	}
	return bareName(symbol) == bareName(l.Symbol())
}

// readTheSame reports whether two symbols are of one function of the source, as the several of a constructor are.
func readTheSame(a, b string) bool {
	return a == b || mangled.Full.Demangle(mangled.WithoutClone(a)) == mangled.Full.Demangle(mangled.WithoutClone(b))
}

// Go's linker changes names for the symbol table: it writes a full stop for the middle dot of a local type,
// as in point·1, and marks assembly with its ABI. Go's compiler and tools know a function by the unchanged name.

func mayBeRespelledGo(symbol string) bool {
	for i := range len(symbol) - 1 {
		if symbol[i] == '.' && '0' <= symbol[i+1] && symbol[i+1] <= '9' {
			return true
		}
	}
	return strings.Contains(symbol, ".abi")
}

func isGoSymbolOf(symbol, name string) bool {
	respelled := strings.ReplaceAll(name, "·", ".")
	return symbol == respelled || symbol == respelled+".abi0" || symbol == respelled+".abiinternal"
}

func symbolOf(f wire.Function) string {
	if f.LinkageName != "" {
		return f.LinkageName
	}
	return f.Name
}

// bareName drops what tools spell differently: versions, template arguments, parameters and spaces.
func bareName(symbol string) string {
	name, _, _ := strings.Cut(mangled.Short.Demangle(symbol), "@")
	var bare []byte
	depth := 0
	for _, c := range []byte(name) {
		switch {
		case c == '<' || c == '(':
			depth++
		case depth > 0 && (c == '>' || c == ')'):
			depth--
		case depth == 0 && c != ' ':
			bare = append(bare, c)
		}
	}
	if len(bare) == 0 {
		return name
	}
	return string(bare)
}
