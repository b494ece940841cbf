package unwind

import (
	"debug/elf"
	"sync"
	"unsafe"

	"github.com/profpipe/profpipe/internal/machine/cache"
	"github.com/profpipe/profpipe/internal/machine/callchain"
	"github.com/profpipe/profpipe/internal/machine/object"
)

// Table holds the unwinding rules of one binary. It is not safe for concurrent use.
type Table struct {
	// SymbolAt, if set, returns the function that holds a file offset.
	SymbolAt func(offset uint64) Symbol

	binary *elf.File
	code   codeWindow
	arch   *Arch // nil if not supported
	isGo   bool
	// sections are tried in order, and each is read when those before it first fail.
	sections []func() *section
	rows     *cache.Map[uint64, *row] // by Frame.key
	distinct *cache.Map[row, *row]    // thousands of addresses share a row
	// recent spares the few callers that most stacks share a lookup in rows.
	recent      [1 << recentBits]recentRow
	goFunctions *cache.Map[uint64, goFunction] // by file offset
	linkages    *cache.Map[uint64, Linkage]    // by Frame.key
}

const recentBits = 8

type recentRow struct {
	key   uint64
	rules *row
}

// Symbol is a function of a binary. The zero value is none.
type Symbol struct {
	Name  string
	Entry uint64 // a file offset
	Size  uint64 // 0 if unknown
}

func newTable(binary *elf.File, arch *Arch) *Table {
	return &Table{
		binary: binary, code: codeWindow{binary: binary}, arch: arch,
		rows: cache.NewMap[uint64, *row](cache.Details), distinct: cache.NewMap[row, *row](cache.Details),
		goFunctions: cache.NewMap[uint64, goFunction](cache.Details),
		linkages:    cache.NewMap[uint64, Linkage](cache.Details),
	}
}

// NewTable returns the rules of a binary, which it reads when they are first needed.
// debug, which may be nil, returns its separate debug file or nil.
func NewTable(binary *object.File, debug func() *object.File) *Table {
	t := newTable(binary.ELF, archOf(binary.ELF))
	t.isGo = binary.ELF.Section(".go.buildinfo") != nil
	t.addSection(func() *section { return ehFrame(binary) })
	t.addSection(func() *section { return debugFrame(binary) })
	if debug != nil {
		t.addSection(func() *section { return debugFrame(debug()) })
	}
	return t
}

func (t *Table) addSection(open func() *section) {
	t.sections = append(t.sections, sync.OnceValue(open))
}

func (f Frame) key() uint64 { return f.Address<<1 | truth(f.Return) }

// rowAt returns the rules for a frame whose address is a file offset, or nil if there are none.
func (t *Table) rowAt(inFile Frame) *row {
	key := inFile.key()
	recent := &t.recent[key*0x9e3779b97f4a7c15>>(64-recentBits)]
	if recent.key == key && recent.rules != nil {
		return recent.rules
	}
	rules, seen := t.rows.Get(key)
	if !seen {
		if compiled, ok := t.compile(inFile); ok {
			rules = t.intern(compiled)
		}
		t.rows.Put(key, rules, 0)
	}
	*recent = recentRow{key, rules}
	return rules
}

func (t *Table) intern(r row) *row {
	return t.distinct.Load(r, func() (*row, int) { return new(r), 3 * int(unsafe.Sizeof(r)) }) // with two keys
}

func (t *Table) compile(inFile Frame) (row, bool) {
	address, ok := t.addressOf(inFile.instruction())
	if !ok {
		return row{}, false
	}
	// This comes first, as some trampolines have the rules of an ordinary function.
	if t.inSigreturn(inFile, address) {
		return t.arch.signalRow(), true
	}
	rules, ok := t.declaredRow(address)
	if inFile.Return && !rules.signal && t.isPlanted(inFile.Address, address) {
		root := row{returnColumn: t.arch.link, origin: planted}
		root.set(root.returnColumn, rule{kind: undefined})
		return root, true
	}
	if ok {
		t.arch.mendResolver(&rules)
		return rules, true
	}
	return t.undeclaredRow(inFile)
}

// isPlanted reports whether a return address, given as an offset and less one as an
// address, was put on the stack by the code that made a coroutine, and not by a call.
func (t *Table) isPlanted(offset, address uint64) bool {
	if !t.isGo {
		return !t.followsCall(offset)
	}
	// Go also plants addresses in the middle of a stack, to preempt. That at the root is one byte into a function.
	return t.startsFunction(address)
}

// startsFunction reports whether the rules of a function begin at an address.
func (t *Table) startsFunction(address uint64) bool {
	for _, section := range t.sections {
		s := section()
		if f, ok := s.find(address - s.moved); ok {
			return f.start == address-s.moved
		}
	}
	return false
}

// followsCall is false if the code before a file offset can be read, and is no call.
func (t *Table) followsCall(offset uint64) bool {
	const longestCall = 7 // without its prefixes
	code := t.code.before(offset, longestCall)
	return len(code) == 0 || t.arch.endsInCall(code)
}

// undeclaredRow returns the best rules that can be had for code that comes with none.
func (t *Table) undeclaredRow(inFile Frame) (row, bool) {
	if t.isGo && t.goLinkage(inFile) == Framed {
		return row{origin: framePointing}, true
	}
	if rules, ok := t.inferRow(inFile); ok {
		return rules, true
	}
	rules := t.arch.entryRow(0)
	rules.origin = assumed
	return rules, !inFile.Return && t.arch.callPushes() && len(t.code.at(inFile.Address, 1)) > 0
}

// startsThread reports whether a file offset lies in a function with which threads begin.
func (t *Table) startsThread(offset uint64) bool {
	return callchain.StartsThread(t.symbolAt(offset).Name)
}

func (t *Table) symbolAt(offset uint64) Symbol {
	if t.SymbolAt == nil {
		return Symbol{}
	}
	return t.SymbolAt(offset)
}

// addressOf returns the address of the code at a file offset.
func (t *Table) addressOf(offset uint64) (uint64, bool) {
	segment := t.code.segmentAt(offset)
	if segment == nil || t.arch == nil {
		return 0, false
	}
	return offset - segment.Off + segment.Vaddr, true
}

// declaredRow returns the rules that the binary or its linker give for an address.
func (t *Table) declaredRow(address uint64) (row, bool) {
	for _, section := range t.sections {
		if rules, ok := section().rowAt(address); ok {
			return rules, true
		}
	}
	return t.stubRow(address)
}
