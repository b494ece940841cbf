package object

import (
	"debug/elf"
	"strings"
)

// AddressOf returns the virtual address, as linked, of a file offset.
func (f *File) AddressOf(offset uint64) (uint64, bool) {
	for _, p := range f.ELF.Progs {
		if p.Type == elf.PT_LOAD && offset >= p.Off && offset-p.Off < p.Filesz {
			return offset - p.Off + p.Vaddr, true
		}
	}
	// The files of perf inject --jit have no segments before perf 6.1, and later one that ends too soon.
	for _, s := range f.ELF.Sections {
		if isCode(s) && s.Type != elf.SHT_NOBITS && offset >= s.Offset && offset-s.Offset < s.Size {
			return offset - s.Offset + s.Addr, f.ELF.Type != elf.ET_REL
		}
	}
	return 0, false
}

// hasCodeIn reports whether part of the file overlaps a segment of code. A file that cannot tell may have some.
func (f *File) hasCodeIn(offset, size uint64) bool {
	for _, p := range f.ELF.Progs {
		if p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 && p.Off < offset+size && offset < p.Off+p.Filesz {
			return true
		}
	}
	return len(f.ELF.Progs) == 0 || !f.hasCode()
}

// OffsetOf returns the file offset of a virtual address.
func (f *File) OffsetOf(address uint64) (uint64, bool) {
	for _, p := range f.ELF.Progs {
		if p.Type == elf.PT_LOAD && address >= p.Vaddr && address-p.Vaddr < p.Filesz {
			return address - p.Vaddr + p.Off, true
		}
	}
	return 0, false
}

// BytesAt returns what the file loads at an address, or nil if it lacks any of it.
func (f *File) BytesAt(address, size uint64) []byte {
	if offset, ok := f.OffsetOf(address); ok {
		return f.read(offset, size)
	}
	return nil
}

// IsCode reports whether an address lies in a section of instructions.
func (f *File) IsCode(address uint64) bool { return f.codeSection(address) != nil }

func (f *File) codeSection(address uint64) *elf.Section {
	for _, s := range f.ELF.Sections {
		if isCode(s) && address >= s.Addr && address-s.Addr < s.Size {
			return s
		}
	}
	return nil
}

func isCode(s *elf.Section) bool {
	const flags = elf.SHF_ALLOC | elf.SHF_EXECINSTR
	return s.Flags&flags == flags
}

// hasCode tells a binary from a separate debug file, whose code sections are empty shells.
func (f *File) hasCode() bool {
	for _, s := range f.ELF.Sections {
		if isCode(s) {
			return s.Type != elf.SHT_NOBITS
		}
	}
	return true
}

// addressInOriginal is AddressOf for the binary that a debug file was split from.
// The split loses the segments' offsets, but a linker puts each segment at the
// first free offset that is congruent to its address. Past a writable segment,
// whose size in the file is lost too, nothing can be told.
func (f *File) addressInOriginal(offset uint64) (uint64, bool) {
	var free uint64
	for _, p := range f.ELF.Progs {
		if p.Type != elf.PT_LOAD {
			continue
		}
		if p.Flags&elf.PF_W != 0 || p.Align == 0 {
			break
		}
		start := free + (p.Vaddr-free)%p.Align
		if offset >= start && offset-start < p.Memsz {
			return offset - start + p.Vaddr, true
		}
		free = start + p.Memsz
	}
	return 0, false
}

type addressRange struct{ start, limit uint64 }

// codeRanges returns the place of each section, which is empty unless it holds code.
// A kernel module's sections get the offsets that the kernel gives them: in
// order, without those that it frees after loading.
func (f *File) codeRanges() []addressRange {
	ranges := make([]addressRange, len(f.ELF.Sections))
	var free uint64
	for i, s := range f.ELF.Sections {
		switch {
		case !isCode(s):
		case f.ELF.Type != elf.ET_REL:
			ranges[i] = addressRange{s.Addr, s.Addr + s.Size}
		case s.Name == ".plt" || s.Name == ".text.ftrace_trampoline":
			return ranges // sized at load time, so what follows could be anywhere
		case !strings.HasPrefix(s.Name, ".init"):
			start := alignUp(free, s.Addralign)
			free = start + s.Size
			ranges[i] = addressRange{start, free}
		}
	}
	return ranges
}
