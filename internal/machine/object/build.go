package object

import (
	"debug/elf"
	"fmt"
	"strings"

	"github.com/profpipe/profpipe/internal/machine/perfpath"
	"github.com/profpipe/profpipe/wire"
)

// Build is a recorded object, and the files here that are known to be of the same build.
// It searches for each when that is first needed.
type Build struct {
	finder   *Finder
	recorded wire.Object
	// Origin may be changed until the first search.
	Origin Origin

	binary, debug             *File
	binarySought, debugSought bool
	kernel                    *kernelSymbols
	refusal                   Problem // why a file that was found is not used
}

// Problem says why code has no names, and what would help. The zero value is none.
type Problem struct{ Cause, Cure string }

// Stripped is the Cause for a file that is the right one, but lacks the symbols.
const Stripped = "stripped"

// Find returns the build of a recorded object.
func (f *Finder) Find(o wire.Object, origin Origin) *Build {
	o.BuildID = strings.ToLower(o.BuildID)
	return &Build{finder: f, recorded: o, Origin: origin}
}

// Of returns the build of a file that is already open.
func (f *Finder) Of(file *File) *Build {
	return &Build{
		finder: f, recorded: wire.Object{Path: file.Path, BuildID: file.BuildID}, binary: file, binarySought: true,
	}
}

func (b *Build) inKernel() bool {
	return b.recorded.Kind == wire.ObjectKernel || b.recorded.Kind == wire.ObjectModule
}

// BuildID returns the recorded build ID or else, if the recorded code is here, its own.
func (b *Build) BuildID() string {
	switch {
	case b.recorded.BuildID != "":
		return b.recorded.BuildID
	case b.inKernel():
		return b.liveBuildID()
	case b.Binary() != nil:
		return b.binary.BuildID
	}
	return ""
}

// SeenIn tells of another process that maps the object. The latest is the likeliest
// to be running still, and may lead to a file that no earlier one did.
func (b *Build) SeenIn(pid wire.PID) {
	if pid <= 0 || pid == b.Origin.PID {
		return
	}
	b.Origin.PID = pid
	if b.binarySought && b.binary == nil && perfpath.IsFile(b.recorded.Path) {
		b.binary = b.findThroughProcess()
	}
}

// HoldsCode reports whether a part of the file is, or may be, that of a binary with code in it.
func (b *Build) HoldsCode(offset, size uint64) bool {
	if b.Binary() == nil {
		return b.recorded.BuildID != ""
	}
	return b.binary.hasCodeIn(offset, size)
}

// AddressOf returns the address, as linked, of an offset (see [wire.Object.Anchor]).
func (b *Build) AddressOf(offset uint64) (uint64, bool) {
	switch {
	case b.inKernel():
		return b.kernelAddressOf(offset)
	case b.Binary() != nil && b.binary.hasCode():
		return b.binary.AddressOf(offset)
	case b.Debug() != nil:
		return b.debug.addressInOriginal(offset)
	}
	return 0, false
}

// FixedOffsetOf returns the offset of an address in a process, which is known only if the program cannot be moved.
func (b *Build) FixedOffsetOf(address uint64) (uint64, bool) {
	if b.inKernel() || b.Binary() == nil || b.binary.ELF.Type != elf.ET_EXEC || !b.binary.IsCode(address) {
		return 0, false
	}
	return b.binary.OffsetOf(address)
}

// Symbol returns the symbol at an offset, or nil, and the offset at which it starts.
func (b *Build) Symbol(offset uint64) (s *Symbol, start uint64) {
	s, _, address := b.lookup(offset)
	if s == nil {
		return nil, 0
	}
	return s, offset - (address - s.Address)
}

// SymbolAt is Symbol for a caller that only tells symbols apart, and so need not wait for the memory of one.
func (b *Build) SymbolAt(offset uint64) *Symbol {
	s, _, _ := b.lookup(offset)
	return s
}

// Aliases returns the names that a symbol table has for the code at an offset.
func (b *Build) Aliases(offset uint64) []string {
	_, t, address := b.lookup(offset)
	return t.Aliases(address)
}

// InPLT reports whether an address, as linked, lies among the stubs that lead to other objects.
func (b *Build) InPLT(address uint64) bool { return b.binary != nil && b.binary.inPLT(address) }

// lookup returns the symbol at an offset, its table, and the offset's address in that.
func (b *Build) lookup(offset uint64) (*Symbol, *SymbolTable, uint64) {
	if b.inKernel() {
		if k := b.kernelSymbols(); k.table != nil {
			return k.table.Lookup(k.base + offset), k.table, k.base + offset
		}
	}
	address, ok := b.AddressOf(offset)
	if !ok {
		return nil, nil, 0
	}
	if b.InPLT(address) {
		return b.binary.stubAt(address, b.resolverAt), nil, address
	}
	s, t := b.symbolAt(address)
	return s, t, address
}

// resolverAt prefers an indirect function's exported name to that of the code that resolves it.
func (b *Build) resolverAt(address uint64) *Symbol {
	s := b.binary.symbolTable(elf.SHT_DYNSYM).Lookup(address)
	if s == nil {
		s, _ = b.symbolAt(address)
	}
	return s
}

// symbolAt tries the tables from the fullest to the poorest, and opens no more than it must.
func (b *Build) symbolAt(address uint64) (*Symbol, *SymbolTable) {
	for source := range 4 {
		var t *SymbolTable
		switch source {
		case 0:
			t = b.binary.symbolTable(elf.SHT_SYMTAB)
		case 1:
			t = b.Debug().symbolTable(elf.SHT_SYMTAB)
		case 2:
			t = b.binary.symbolTable(elf.SHT_DYNSYM)
		default:
			t = b.binary.miniDebugInfo().symbolTable(elf.SHT_SYMTAB)
		}
		if s := t.Lookup(address); s != nil {
			return s, t
		}
	}
	return nil, nil
}

// Problem explains the names that lookups did not find. It is zero if no file could supply them.
func (b *Build) Problem() Problem {
	const giveDebug = "install its debug package, give --debug-dir DIR or an unstripped --binary FILE, " +
		"or let prof-sym ask DEBUGINFOD_URLS"
	for _, f := range []*File{b.binary, b.debug} {
		if f != nil && f.Damage != nil {
			return Problem{fmt.Sprintf("%s is damaged: %v", f.Path, f.Damage), "give a whole copy with --binary FILE"}
		}
	}
	switch {
	case b.inKernel():
		return b.kernelProblem()
	case b.binary == nil && b.debug == nil:
		return b.absence()
	case b.isVDSO() || b.binary.hasAllSymbols() || b.debug.hasAllSymbols():
		return Problem{}
	case b.refusal.Cause != "":
		return Problem{Stripped + ", and " + b.refusal.Cause, giveDebug}
	}
	return Problem{Stripped, giveDebug}
}

// absence explains why there is no file.
func (b *Build) absence() Problem {
	switch {
	case b.refusal.Cause != "":
		return b.refusal
	case perfpath.IsFile(b.recorded.Path):
		return Problem{"missing", giveBinary}
	case !b.isVDSO():
		return Problem{}
	case b.recorded.BuildID == "" && b.Origin.Release == "":
		return Problem{"the recording does not say which kernel ran", "give prof-read the perf.data itself"}
	}
	return Problem{
		"it is another kernel's, or a 32-bit process's",
		"give the copy in perf's cache on the recorded machine with --binary FILE",
	}
}

// hasAllSymbols tells a whole .symtab from none, and from one that strip -x has thinned. f may be nil.
func (f *File) hasAllSymbols() bool {
	if f == nil {
		return false
	}
	table, _ := f.symbolSections(elf.SHT_SYMTAB)
	if f.ELF.Section(".init_array") == nil { // or else the C runtime has local functions, if nothing else does
		return table != nil
	}
	for s := range f.rawSymbols(table) {
		if s.isFunction() && elf.ST_BIND(s.info) == elf.STB_LOCAL {
			return true
		}
	}
	return false
}

func (b *Build) isVDSO() bool { return perfpath.IsVDSO(b.recorded.Path) }
