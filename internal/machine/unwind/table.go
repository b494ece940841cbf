package unwind

import (
	"bytes"
	"debug/elf"
	"io"
	"sync"

	"github.com/profpipe/profpipe/internal/machine/callchain"
	"github.com/profpipe/profpipe/internal/machine/cursor"
)

// maxSection is the largest section of call frame information that is read.
// A web browser has some tens of megabytes.
const maxSection = 512 << 20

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
	rows     map[uint64]*row // by file offset, doubled, plus 1 for a return address
	distinct map[row]*row    // thousands of addresses share a row
	// recent spares the few callers that most stacks share a lookup in rows.
	recent      [1 << recentBits]recentRow
	goFunctions map[uint64]goFunction // by file offset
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
		rows: map[uint64]*row{}, distinct: map[row]*row{}, goFunctions: map[uint64]goFunction{},
	}
}

// NewTable returns the rules of a binary, which it reads when they are first needed.
// debug, which may be nil, returns its separate debug file or nil.
func NewTable(binary *elf.File, debug func() *elf.File) *Table {
	t := newTable(binary, archOf(binary))
	t.isGo = binary.Section(".go.buildinfo") != nil
	t.addSection(func() section { return ehFrame(binary) })
	t.addSection(func() section { return debugFrame(binary) })
	if debug != nil {
		t.addSection(func() section { return debugFrame(debug()) })
	}
	return t
}

func (t *Table) addSection(read func() section) {
	t.sections = append(t.sections, sync.OnceValue(func() *section {
		s := read()
		s.index()
		return &s
	}))
}

// rowAt returns the rules for a frame whose address is a file offset, or nil if there are none.
func (t *Table) rowAt(inFile Frame) *row {
	key := inFile.Address<<1 | truth(inFile.Return)
	recent := &t.recent[key*0x9e3779b97f4a7c15>>(64-recentBits)]
	if recent.key == key && recent.rules != nil {
		return recent.rules
	}
	rules, seen := t.rows[key]
	if !seen {
		if compiled, ok := t.compile(inFile); ok {
			rules = t.intern(compiled)
		}
		t.rows[key] = rules
	}
	*recent = recentRow{key, rules}
	return rules
}

func (t *Table) intern(r row) *row {
	if t.distinct[r] == nil {
		kept := r
		t.distinct[r] = &kept
	}
	return t.distinct[r]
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
		if f := section().find(address); f != nil {
			return f.start == address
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

func debugFrame(f *elf.File) section {
	if f != nil {
		for _, name := range []string{".debug_frame", ".zdebug_frame"} {
			if s := f.Section(name); s != nil {
				return section{data: readUpTo(s.Open(), s.Size)}
			}
		}
	}
	return section{}
}

func ehFrame(f *elf.File) section {
	if s := f.Section(".eh_frame"); s != nil {
		return section{data: readUpTo(s.Open(), s.Size), address: s.Addr, isEH: true}
	}
	// Without section headers only the start is known, which .eh_frame_hdr gives.
	var address uint64
	for _, p := range f.Progs {
		if p.Type == elf.PT_GNU_EH_FRAME {
			header := section{data: readUpTo(p.Open(), 16), address: p.Vaddr}
			c := cursor.Cursor{Data: header.data}
			if versionAndEncodings := c.Take(4); !c.Failed {
				address = header.pointer(&c, versionAndEncodings[1])
			}
		}
	}
	for _, p := range f.Progs {
		if start := address - p.Vaddr; address != 0 && p.Type == elf.PT_LOAD && start < p.Filesz {
			rest := io.NewSectionReader(p, int64(start), maxSection)
			return section{data: readUpTo(rest, p.Filesz-start), address: address, isEH: true}
		}
	}
	return section{}
}

// readUpTo returns as much as can be read, since the entries before any damage
// are good. The size is untrusted, so beyond that of a large program, memory is taken as data arrives.
func readUpTo(r io.Reader, size uint64) []byte {
	const trusted = 16 << 20
	data := bytes.NewBuffer(make([]byte, 0, min(size, trusted)+bytes.MinRead))
	_, _ = data.ReadFrom(io.LimitReader(r, int64(min(size, maxSection))))
	return data.Bytes()
}
