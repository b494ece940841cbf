package object

import (
	"debug/elf"
	"errors"
)

// File is an open ELF file. It is not safe for concurrent use.
type File struct {
	ELF     *elf.File
	Path    string
	BuildID string // lower-case hex, or empty
}

// Open opens an ELF file. It refuses anything but a regular file.
func Open(path string) (*File, error) { return nil, errors.New("pending") }

// Close closes the file.
func (f *File) Close() {}

// AddressOf returns the virtual address, as linked, of a file offset.
func (f *File) AddressOf(offset uint64) (uint64, bool) { return 0, false }

// OffsetOf returns the file offset of a virtual address.
func (f *File) OffsetOf(address uint64) (uint64, bool) { return 0, false }

// Symbol is a named range of code.
type Symbol struct {
	Name    string // as linked, so mangled
	Address uint64
	Size    uint64
	Binding elf.SymBind
	File    string // set by Functions for a local symbol: the STT_FILE entry before it
}

// Functions returns every defined function symbol of .symtab, or else of
// .dynsym, in the table's order, with aliases and with sizes as stated.
func (f *File) Functions() ([]Symbol, error) { return nil, nil }
