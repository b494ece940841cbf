package object

import (
	"debug/elf"
	"sort"

	"github.com/profpipe/profpipe/internal/machine/cursor"
)

// UnwindIndex is a file's .eh_frame_hdr, in which the linker lists the entries of .eh_frame by their functions' starts.
type UnwindIndex struct {
	// Count is 0 if the file has no such list, or one in a layout that no common linker writes.
	Count int
	// Header is nil if the file has none. Address is where it is loaded.
	Header  *Section
	Address uint64
}

const (
	usualIndexHeader = "\x01\x1b\x03\x3b" // version 1, and a table of 32-bit offsets from the section's start
	indexHeaderSize  = 12
	indexPairSize    = 8
)

// UnwindIndex returns the file's list.
func (f *File) UnwindIndex() (x UnwindIndex) {
	if header := f.ELF.Section(".eh_frame_hdr"); header != nil {
		x.Header, x.Address = f.section(header), header.Addr
	}
	for _, p := range f.ELF.Progs {
		if p.Type == elf.PT_GNU_EH_FRAME && len(f.ELF.Sections) == 0 {
			x.Header, x.Address = f.SectionAt(p.Vaddr, p.Filesz), p.Vaddr
		}
	}
	layout := x.Header.Bytes(0, uint64(len(usualIndexHeader)))
	if x.Header.Size() < indexHeaderSize || string(layout) != usualIndexHeader {
		return x
	}
	stated := uint64(uint32(x.word(indexHeaderSize - 4)))
	x.Count = int(min(stated, (x.Header.Size()-indexHeaderSize)/indexPairSize))
	return x
}

func (x UnwindIndex) word(offset uint64) int64 {
	c := cursor.New(x.Header.Bytes(offset, 4), x.Header.file.ELF.ByteOrder)
	return c.Signed(4)
}

// Start returns the address of a function.
func (x UnwindIndex) Start(i int) uint64 {
	return x.Address + uint64(x.word(indexHeaderSize+indexPairSize*uint64(i)))
}

// Entry returns the address of a function's entry.
func (x UnwindIndex) Entry(i int) uint64 {
	return x.Address + uint64(x.word(indexHeaderSize+indexPairSize*uint64(i)+4))
}

// After returns the first function that starts after an address, or Count.
func (x UnwindIndex) After(address uint64) int {
	return sort.Search(x.Count, func(i int) bool { return x.Start(i) > address })
}
