package object

import (
	"debug/elf"
	"encoding/binary"
	"iter"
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
	info, other uint8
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
		s = rawSymbol{uint64(order.Uint32(b[4:])), uint64(order.Uint32(b[8:])), order.Uint32(b), elf.SectionIndex(order.Uint16(b[14:])), b[12], b[13]}
	case f.ELF.Data == elf.ELFDATA2LSB: // the usual case, without calls through an interface
		s = rawSymbol{little.Uint64(b[8:]), little.Uint64(b[16:]), little.Uint32(b), elf.SectionIndex(little.Uint16(b[6:])), b[4], b[5]}
	default:
		s = rawSymbol{order.Uint64(b[8:]), order.Uint64(b[16:]), order.Uint32(b), elf.SectionIndex(order.Uint16(b[6:])), b[4], b[5]}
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
		size := f.symbolSize()
		for offset, step := uint64(0), 4096*size; offset < table.Size(); offset += step {
			for b := table.Bytes(offset, min(step, table.Size()-offset)); uint64(len(b)) >= size; b = b[size:] {
				if !yield(f.decodeSymbol(b)) {
					return
				}
			}
		}
	}
}

// symbolSections returns a symbol table and its strings, or nil for both.
func (f *File) symbolSections(kind elf.SectionType) (table, names *Section) {
	header := f.ELF.SectionByType(kind)
	if table = f.section(header); table == nil {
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
	all, wanted := names.All(), name+"\x00"
	for raw := range f.rawSymbols(table) {
		if end := int(raw.name) + len(wanted); end <= len(all) && string(all[raw.name:end]) == wanted && raw.section != elf.SHN_UNDEF {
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
	t := &SymbolTable{name: func(offset uint32) string { return names.String(uint64(offset)) }}
	t.entries = make(span.Index[entry], 0, table.Size()/f.symbolSize())
	code := f.codeRanges()
	for raw := range f.rawSymbols(table) {
		if int(raw.section) >= len(code) || raw.name == 0 {
			continue
		}
		section := code[raw.section]
		if f.ELF.Type == elf.ET_REL {
			raw.value += section.start
		}
		if raw.value < section.start || raw.value >= section.limit || !raw.isFunction() && !isLabel(raw, t) {
			continue
		}
		e := entry{name: raw.name, binding: uint8(elf.ST_BIND(raw.info)), label: !raw.isFunction()}
		size := min(raw.size, section.limit-raw.value)
		switch {
		case size > 0:
		case kind == elf.SHT_DYNSYM:
			size = 1 // the next exported symbol may be many functions away
		default:
			size, e.unsized = section.limit-raw.value, true
		}
		t.entries.Add(raw.value, raw.value+size, e)
	}
	if len(t.entries) < cap(t.entries)*3/4 { // the rest were data
		t.entries = slices.Clone(t.entries)
	}
	t.finish()
	return t
}

// isLabel accepts the untyped symbols that hand-written assembly leaves, but not
// a toolchain's own marks, such as Arm's $x and annobin's hidden ones.
func isLabel(raw rawSymbol, t *SymbolTable) bool {
	if visibility := elf.ST_VISIBILITY(raw.other); elf.ST_TYPE(raw.info) != elf.STT_NOTYPE ||
		visibility == elf.STV_HIDDEN || visibility == elf.STV_INTERNAL {
		return false
	}
	name := t.name(raw.name)
	return !strings.HasPrefix(name, "$") && !strings.HasPrefix(name, ".L")
}
