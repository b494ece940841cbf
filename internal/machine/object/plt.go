package object

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"iter"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/machine/span"
)

// Relocation is a word that the dynamic linker fills in.
type Relocation struct {
	Address uint64
	Symbol  uint32 // in .dynsym; if 0, the word is Addend plus the load address
	Addend  uint64
}

// Relocations yields the file's dynamic relocations.
func (f *File) Relocations() iter.Seq[Relocation] {
	return func(yield func(Relocation) bool) {
		for _, s := range f.ELF.Sections {
			for r := range f.relocationsIn(s) {
				if !yield(r) {
					return
				}
			}
		}
	}
}

// relocationsIn reads a piece at a time, as a large program has millions.
func (f *File) relocationsIn(s *elf.Section) iter.Seq[Relocation] {
	const withAddends = elf.SHT_RELA //nolint:misspell // ELF's own name
	return func(yield func(Relocation) bool) {
		if s == nil || s.Flags&elf.SHF_ALLOC == 0 || s.Type != elf.SHT_REL && s.Type != withAddends {
			return
		}
		word := f.WordSize()
		size, symbolShift := 2*word, 32
		if s.Type == withAddends {
			size += word
		}
		if word == 4 {
			symbolShift = 8
		}
		for b := range f.section(s).records(uint64(size)) {
			r := Relocation{Address: f.Word(b), Symbol: uint32(f.Word(b[word:]) >> symbolShift)}
			if s.Type == withAddends {
				r.Addend = f.Word(b[2*word:])
			}
			if !yield(r) {
				return
			}
		}
	}
}

// stubTable names the stubs of the procedure linkage table, which have no symbols.
// Linkers order them in several ways, so each is matched by the slot that it jumps through.
type stubTable struct {
	sections []addressRange
	slots    span.Index[uint64]
	targets  map[uint64]Relocation // by slot
}

func isPLT(s *elf.Section) bool {
	return isCode(s) && (s.Name == ".plt" || s.Name == ".iplt" || strings.HasPrefix(s.Name, ".plt."))
}

// inPLT reports whether an address lies among the stubs.
func (f *File) inPLT(address uint64) bool {
	if f.stubs == nil {
		f.stubs = &stubTable{}
		for _, s := range f.ELF.Sections {
			if isPLT(s) && f.ELF.Type != elf.ET_REL {
				f.stubs.sections = append(f.stubs.sections, addressRange{s.Addr, s.Addr + s.Size})
			}
		}
	}
	for _, s := range f.stubs.sections {
		if address >= s.start && address < s.limit {
			return true
		}
	}
	return false
}

// stubAt names the stub at an address that is inPLT, or returns nil. local looks up the file's own functions.
func (f *File) stubAt(address uint64, local func(uint64) *Symbol) *Symbol {
	if f.stubs.targets == nil {
		f.readStubs()
	}
	stub := f.stubs.slots.Find(address)
	if stub == nil {
		return nil
	}
	var name string
	if target := f.stubs.targets[stub.Value]; target.Symbol != 0 {
		table, names := f.symbolSections(elf.SHT_DYNSYM)
		if b := table.Bytes(uint64(target.Symbol)*f.symbolSize(), f.symbolSize()); b != nil {
			name = names.String(uint64(f.decodeSymbol(b).name))
		}
	} else if resolver := local(target.Addend); resolver != nil && resolver.Address == target.Addend {
		name = resolver.Name // an indirect function of this file, as libc's strlen is
	}
	name, _, _ = strings.Cut(name, "@")
	if name == "" {
		return nil
	}
	return &Symbol{Name: name + "@plt", Address: stub.Start, Size: stub.Limit - stub.Start}
}

func (f *File) readStubs() {
	t := f.stubs
	for _, s := range f.ELF.Sections {
		if !isPLT(s) {
			continue
		}
		switch code := f.section(s).All(); f.ELF.Machine {
		case elf.EM_X86_64, elf.EM_386:
			f.addX86Stubs(s, code)
		case elf.EM_AARCH64:
			f.addARM64Stubs(s, code)
		case elf.EM_ARM:
			f.addStubsInOrder(s, 20, 12) // GNU ld
			f.addStubsInOrder(s, 32, 16) // lld
		case elf.EM_RISCV:
			f.addStubsInOrder(s, 32, 16)
		}
	}
	t.slots.Sort()
	t.targets = make(map[uint64]Relocation, len(t.slots))
	for _, stub := range t.slots {
		t.targets[stub.Value] = Relocation{}
	}
	for r := range f.Relocations() {
		if _, isSlot := t.targets[r.Address]; isSlot {
			t.targets[r.Address] = r
		}
	}
}

func (f *File) addX86Stubs(s *elf.Section, code []byte) {
	const endbr, moveToR11, bnd = "\xf3\x0f\x1e", "\x41\xbb", "\xf2"
	size := 16
	if len(code) >= 8 && code[0] == 0xff && string(code[6:8]) == "\x66\x90" {
		size = 8 // a jump and a two-byte nop, with nothing for lazy binding
	}
	got := f.ELF.Section(".got.plt")
	if got == nil {
		got = f.ELF.Section(".got")
	}
	for at := 0; at+size <= len(code); at += size {
		stub := code[at : at+size]
		if bytes.HasPrefix(stub, []byte(endbr)) {
			stub = stub[4:]
		}
		if bytes.HasPrefix(stub, []byte(moveToR11)) && len(stub) >= 6 {
			stub = stub[6:]
		}
		stub = bytes.TrimPrefix(stub, []byte(bnd))
		if len(stub) < 6 || stub[0] != 0xff {
			continue
		}
		start, operand := s.Addr+uint64(at), binary.LittleEndian.Uint32(stub[2:])
		var slot uint64
		switch {
		case stub[1] == 0x25 && f.ELF.Machine == elf.EM_X86_64: // jmp *operand(%rip)
			slot = start + uint64(size-len(stub)+6) + uint64(int32(operand))
		case stub[1] == 0x25: // jmp *operand
			slot = uint64(operand)
		case stub[1] == 0xa3 && got != nil: // jmp *operand(%ebx)
			slot = uint64(uint32(got.Addr) + operand)
		default:
			continue
		}
		f.stubs.slots.Add(start, start+uint64(size), slot)
	}
}

func (f *File) addARM64Stubs(s *elf.Section, code []byte) {
	const btiC, brX17 = 0xd503245f, 0xd61f0220
	word := func(at int) uint32 { return binary.LittleEndian.Uint32(code[at:]) }
	for at := 0; at+16 <= len(code); at += 4 {
		adrp, ldr := word(at), word(at+4)
		if adrp&0x9f00001f != 0x90000010 || ldr&0xffc003ff != 0xf9400211 { // adrp x16, page; ldr x17, [x16, offset]
			continue
		}
		start, limit := s.Addr+uint64(at), s.Addr+uint64(at)+16
		pages := int64(int32((adrp>>5&0x7ffff<<2|adrp>>29&3)<<11) >> 11)
		slot := start&^0xfff + uint64(pages<<12) + uint64(ldr>>10&0xfff)*8
		if at >= 4 && word(at-4) == btiC {
			start -= 4
		}
		if word(at+12) != brX17 { // the pointer is authenticated first
			limit += 4
		}
		f.stubs.slots.Add(start, limit, slot)
	}
}

// addStubsInOrder serves the architectures whose stubs follow their relocations, if the sizes bear that out.
func (f *File) addStubsInOrder(s *elf.Section, headerSize, stubSize uint64) {
	relocations := slices.Collect(f.relocationsIn(f.ELF.Section(".rela.plt")))
	relocations = slices.AppendSeq(relocations, f.relocationsIn(f.ELF.Section(".rel.plt")))
	if s.Name != ".plt" || s.Size != headerSize+stubSize*uint64(len(relocations)) {
		return
	}
	for i, r := range relocations {
		start := s.Addr + headerSize + stubSize*uint64(i)
		f.stubs.slots.Add(start, start+stubSize, r.Address)
	}
}
