package object

import (
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"syscall"
)

// File is an open ELF file. It is not safe for concurrent use.
type File struct {
	ELF     *elf.File
	Path    string
	BuildID string // lower-case hex, or empty
	// Damage is the first fault met in reading the file's sections.
	Damage error

	content  *io.SectionReader
	disk     *os.File    // nil for a file in memory
	opened   fs.FileInfo // disk, as it was then
	sections map[*elf.Section]*Section
	symtab   func() *SymbolTable
	dynsym   func() *SymbolTable
	stubs    *stubTable
	embedded *File // .gnu_debugdata
	unpacked bool  // embedded was sought
}

var (
	errNotRegular = errors.New("not a regular file")
	errNotELF     = errors.New("not an ELF file")
)

// Open opens an ELF file. It refuses anything but a regular file.
func Open(path string) (*File, error) {
	f, err := open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func open(path string) (*File, error) {
	disk, info, err := openRegular(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	f, err := NewFile(path, io.NewSectionReader(disk, 0, info.Size()))
	if err != nil {
		_ = disk.Close()
		return nil, err
	}
	f.disk, f.opened = disk, info
	return f, nil
}

// OpenRegular opens a path that a recording gave, unless it is a FIFO, a device or the like.
func OpenRegular(path string) (*os.File, error) {
	disk, _, err := openRegular(path)
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: withoutPath(err)}
	}
	return disk, nil
}

// openRegular looks before it opens, since opening a device can have effects,
// and again after, in case the path was swapped in between.
func openRegular(path string) (*os.File, fs.FileInfo, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, nil, errNotRegular
	}
	disk, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOCTTY, 0)
	if err != nil {
		return nil, nil, err
	}
	if info, err = disk.Stat(); err != nil || !info.Mode().IsRegular() {
		_ = disk.Close()
		return nil, nil, errNotRegular
	}
	return disk, info, nil
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// NewFile reads the headers of an ELF file. path is for messages.
func NewFile(path string, content *io.SectionReader) (f *File, err error) {
	var magic [len(elf.ELFMAG)]byte
	if _, err := content.ReadAt(magic[:], 0); err != nil || string(magic[:]) != elf.ELFMAG {
		return nil, errNotELF
	}
	defer func() {
		if fault := recover(); fault != nil { // debug/elf is not hardened, as its documentation says
			f, err = nil, fmt.Errorf("damaged ELF headers: %v", fault)
		}
	}()
	parsed, err := elf.NewFile(content)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, errors.New("the ELF file is cut short")
	} else if err != nil {
		return nil, fmt.Errorf("damaged ELF headers: %w", err)
	}
	f = &File{ELF: parsed, Path: path, content: content, sections: map[*elf.Section]*Section{}}
	f.symtab = sync.OnceValue(func() *SymbolTable { return f.readSymbolTable(elf.SHT_SYMTAB) })
	f.dynsym = sync.OnceValue(func() *SymbolTable { return f.readSymbolTable(elf.SHT_DYNSYM) })
	f.BuildID = f.readBuildID()
	return f, nil
}

// Close closes the file.
func (f *File) Close() {
	if f.disk != nil {
		_ = f.disk.Close() // it was only read
	}
}

func (f *File) damagedf(format string, args ...any) {
	if f.Damage == nil {
		f.Damage = fmt.Errorf(format, args...)
	}
}

// read returns a piece of the file, or nil if the file lacks any of it.
func (f *File) read(offset, size uint64) []byte {
	if total := uint64(f.content.Size()); offset > total || size > total-offset {
		return nil
	}
	data := make([]byte, size)
	if n, _ := f.content.ReadAt(data, int64(offset)); n < len(data) {
		return nil
	}
	if f.disk != nil && !f.isUnchanged(f.disk.Stat()) {
		f.damagedf("it was overwritten while in use")
		return nil
	}
	return data
}

func (f *File) isUnchanged(now fs.FileInfo, err error) bool {
	return err == nil && os.SameFile(f.opened, now) && f.opened.Size() == now.Size() && f.opened.ModTime().Equal(now.ModTime())
}

// WordSize returns the size of an address, in bytes.
func (f *File) WordSize() int {
	if f.ELF.Class == elf.ELFCLASS32 {
		return 4
	}
	return 8
}

// Word decodes the address at the start of b.
func (f *File) Word(b []byte) uint64 {
	if f.ELF.Class == elf.ELFCLASS32 {
		return uint64(f.ELF.ByteOrder.Uint32(b))
	}
	return f.ELF.ByteOrder.Uint64(b)
}

func (f *File) readBuildID() string {
	const maxNotes = 64 << 10
	for _, s := range f.ELF.Sections {
		if s.Type == elf.SHT_NOTE && s.Flags&elf.SHF_ALLOC != 0 || s.Name == ".note.gnu.build-id" {
			if id := buildIDInNotes(f.read(s.Offset, min(s.FileSize, maxNotes)), f.ELF.ByteOrder); id != "" {
				return id
			}
		}
	}
	for _, p := range f.ELF.Progs {
		if p.Type == elf.PT_NOTE {
			if id := buildIDInNotes(f.read(p.Off, min(p.Filesz, maxNotes)), f.ELF.ByteOrder); id != "" {
				return id
			}
		}
	}
	return ""
}

func buildIDInNotes(notes []byte, order binary.ByteOrder) string {
	const headerSize, gnuBuildID = 12, 3
	for len(notes) >= headerSize {
		nameSize, size := uint64(order.Uint32(notes)), uint64(order.Uint32(notes[4:]))
		start := headerSize + alignUp(nameSize, 4)
		if start+size > uint64(len(notes)) {
			break
		}
		if order.Uint32(notes[8:]) == gnuBuildID && string(notes[headerSize:headerSize+nameSize]) == "GNU\x00" {
			return hex.EncodeToString(notes[start : start+size])
		}
		notes = notes[min(start+alignUp(size, 4), uint64(len(notes))):]
	}
	return ""
}

func alignUp(n, alignment uint64) uint64 {
	if alignment <= 1 {
		return n
	}
	return (n + alignment - 1) / alignment * alignment
}
