package object

import (
	"debug/elf"
	"encoding/binary"
	"iter"
	"math"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/machine/span"
)

// Symbol is a named range of code.
type Symbol struct {
	Name    string // as linked, so mangled
	Address uint64
	Size    uint64
}

// rawSymbol is an entry of an ELF symbol table.
type rawSymbol struct {
	value, size uint64
	name        uint32
	section     elf.SectionIndex
	info        uint8
}

func (f *File) symbolSize() uint64 {
	if f.ELF.Class == elf.ELFCLASS32 {
		return elf.Sym32Size
	}
	return elf.Sym64Size
}

func (f *File) decodeSymbol(b []byte) (s rawSymbol) {
	order, little := f.ELF.ByteOrder, binary.LittleEndian
	switch {
	case f.ELF.Class == elf.ELFCLASS32:
		s = rawSymbol{value: uint64(order.Uint32(b[4:])), size: uint64(order.Uint32(b[8:])), name: order.Uint32(b)}
		s.section, s.info = elf.SectionIndex(order.Uint16(b[14:])), b[12]
	case f.ELF.Data == elf.ELFDATA2LSB: // the usual case, without calls through an interface
		s = rawSymbol{value: little.Uint64(b[8:]), size: little.Uint64(b[16:]), name: little.Uint32(b)}
		s.section, s.info = elf.SectionIndex(little.Uint16(b[6:])), b[4]
	default:
		s = rawSymbol{value: order.Uint64(b[8:]), size: order.Uint64(b[16:]), name: order.Uint32(b)}
		s.section, s.info = elf.SectionIndex(order.Uint16(b[6:])), b[4]
	}
	if f.ELF.Machine == elf.EM_ARM && s.isFunction() {
		s.value &^= 1 // the mark of Thumb code
	}
	return s
}

func (s rawSymbol) isFunction() bool {
	kind := elf.ST_TYPE(s.info)
	return kind == elf.STT_FUNC || kind == elf.STT_GNU_IFUNC
}

// rawSymbols yields a table's entries, reading a piece at a time.
func (f *File) rawSymbols(table *Section) iter.Seq[rawSymbol] {
	return func(yield func(rawSymbol) bool) {
		for b := range table.records(f.symbolSize()) {
			if !yield(f.decodeSymbol(b)) {
				return
			}
		}
	}
}

// symbolSections returns a symbol table and its strings, or nil for both.
func (f *File) symbolSections(kind elf.SectionType) (table, names *Section) {
	header := f.ELF.SectionByType(kind)
	table = f.section(header)
	if table == nil {
		return nil, nil
	}
	link := f.linkedSection(header)
	if link == nil || link.Type != elf.SHT_STRTAB {
		f.damagedf("section %s has no string table", header.Name)
		return nil, nil
	}
	return table, f.section(link)
}

// addressOfSymbol searches .symtab for a name.
func (f *File) addressOfSymbol(name string) (uint64, bool) {
	table, names := f.symbolSections(elf.SHT_SYMTAB)
	wanted := name + "\x00"
	for raw := range f.rawSymbols(table) {
		if raw.section != elf.SHN_UNDEF && string(names.Bytes(uint64(raw.name), uint64(len(wanted)))) == wanted {
			return raw.value, true
		}
	}
	return 0, false
}

// symbolTable returns the code symbols of .symtab or .dynsym, or nil. f may be nil.
func (f *File) symbolTable(kind elf.SectionType) *SymbolTable {
	if f == nil {
		return nil
	}
	if kind == elf.SHT_DYNSYM {
		return f.dynsym()
	}
	return f.symtab()
}

func (f *File) readSymbolTable(kind elf.SectionType) *SymbolTable {
	table, names := f.symbolSections(kind)
	if table == nil {
		return nil
	}
	name := func(offset uint32) string { return names.String(uint64(offset)) }
	parts := span.NewStore(span.Source[*SymbolTable]{
		Spans: f.codeSymbols(kind),
		Most:  int(table.Size() / f.symbolSize()),
		Table: func(spans span.Index[uint64]) (*SymbolTable, int) {
			part, size := tableOf(spans, name)
			return part, size + f.HeldSize() // it keeps the file alive
		},
		EndsAtNext: func(packed uint64) bool { return unpackEntry(packed).unsized },
		Failed:     func(err error) { f.damagedf("its symbols cannot be sorted: %w", err) },
	})
	return &SymbolTable{parts: parts}
}

// codeSymbols yields the addresses of each function and label, with its packed [entry].
func (f *File) codeSymbols(kind elf.SectionType) iter.Seq[span.Span[uint64]] {
	return func(yield func(span.Span[uint64]) bool) {
		table, names := f.symbolSections(kind)
		code := f.codeRanges()
		for raw := range f.rawSymbols(table) {
			if int(raw.section) >= len(code) || raw.name == 0 {
				continue
			}
			section, start := code[raw.section], raw.value
			if f.ELF.Type == elf.ET_REL {
				start += section.start
			}
			if start < section.start || start >= section.limit || !raw.isFunction() && !raw.isLabel(names) {
				continue
			}
			e := entry{name: raw.name, binding: uint8(elf.ST_BIND(raw.info)), label: !raw.isFunction()}
			limit := start + min(raw.size, section.limit-start)
			switch {
			case limit > start:
			case kind == elf.SHT_DYNSYM:
				limit++ // the next exported symbol may be many functions away
			default:
				limit = min(section.limit, f.nextUnwoundFunction(start))
				e.unsized = true
			}
			if !yield(span.Span[uint64]{Start: start, Limit: limit, Value: e.pack()}) {
				return
			}
		}
	}
}

// toolchainMarks start the names of untyped symbols that are not routines:
// Arm's $x, an assembler's own labels, annobin's notes, and the bounds of sections.
var toolchainMarks = []string{"$", ".L", ".annobin", "__start_", "__stop_"}

// isLabel accepts the untyped symbols that hand-written assembly leaves, hidden or not.
func (s rawSymbol) isLabel(names *Section) bool {
	if elf.ST_TYPE(s.info) != elf.STT_NOTYPE {
		return false
	}
	name := names.String(uint64(s.name))
	return !slices.ContainsFunc(toolchainMarks, func(mark string) bool { return strings.HasPrefix(name, mark) })
}

// nextUnwoundFunction returns the first address after a label at which .eh_frame_hdr starts a function, if any.
// A label covers no more than that, even if the symbols of the functions that follow it were stripped.
func (f *File) nextUnwoundFunction(label uint64) uint64 {
	const prologue = 16 // a routine's own unwinding rules may start a few instructions after its label
	index := f.UnwindIndex()
	next := index.After(label + prologue - 1)
	if next == index.Count {
		return math.MaxUint64
	}
	return index.Start(next)
}

// AliasesAt returns the names that a symbol table has for the code at an address, as linked.
func (b *Build) AliasesAt(address uint64) []string {
	_, t := b.symbolAt(address)
	return t.Aliases(address)
}
