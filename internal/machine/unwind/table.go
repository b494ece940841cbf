package unwind

import (
	"debug/elf"
	"io"
	"sync"

	"github.com/profpipe/profpipe/internal/machine/cursor"
)

// maxSection is the largest section of call frame information that is read.
// A web browser has some tens of megabytes.
const maxSection = 512 << 20

// Table holds the unwinding rules of one binary. It is not safe for concurrent use.
type Table struct {
	binary *elf.File
	arch   *Arch // nil if not supported
	isGo   bool
	// sections are tried in order, and each is read when those before it first fail.
	sections []func() *section
	rows     map[uint64]*row // by file offset, doubled, plus 1 for a return address
	distinct map[row]*row    // thousands of addresses share a row
}

// NewTable returns the rules of a binary, which it reads when they are first needed.
// debug, which may be nil, returns its separate debug file or nil.
func NewTable(binary *elf.File, debug func() *elf.File) *Table {
	t := &Table{binary: binary, arch: archOf(binary), rows: map[uint64]*row{}, distinct: map[row]*row{}}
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
	rules, seen := t.rows[key]
	if !seen {
		if compiled, ok := t.compile(inFile); ok {
			rules = t.intern(compiled)
		}
		t.rows[key] = rules
	}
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
	segment := t.segmentAt(inFile.instruction())
	if segment == nil || t.arch == nil {
		return row{}, false
	}
	// This comes first, as some trampolines have the rules of an ordinary function.
	if t.arch.inSigreturn(segment, inFile) {
		return t.arch.signalRow(), true
	}
	address := inFile.instruction() - segment.Off + segment.Vaddr
	for _, section := range t.sections {
		if rules, ok := section().rowAt(address); ok {
			t.arch.mendResolver(&rules)
			if t.isGo && inFile.Return && section().find(address).start == address {
				// No call is one byte long. Go plants such an address at the root of a goroutine.
				rules.set(rules.returnColumn, rule{kind: undefined})
			}
			return rules, true
		}
	}
	return t.stubRow(address)
}

// addressOf returns the address of the code at a file offset.
func (t *Table) addressOf(offset uint64) (uint64, bool) {
	segment := t.segmentAt(offset)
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

// segmentAt returns the executable segment that holds a file offset, or nil.
func (t *Table) segmentAt(offset uint64) *elf.Prog {
	for _, p := range t.binary.Progs {
		if p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 && offset-p.Off < p.Filesz {
			return p
		}
	}
	return nil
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
// are good. The size is untrusted, so memory is taken only as data arrives.
func readUpTo(r io.Reader, size uint64) []byte {
	data, _ := io.ReadAll(io.LimitReader(r, int64(min(size, maxSection))))
	return data
}
