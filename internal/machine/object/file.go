package object

import (
	"debug/elf"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
)

// File is an open ELF file. It is not safe for concurrent use.
type File struct {
	ELF     *elf.File
	Path    string
	BuildID string // lower-case hex, or empty
	// Damage is the first fault met in reading the file's sections.
	Damage error

	content  *io.SectionReader
	disk     *diskFile // nil for a file in memory
	inode    inode
	sections map[*elf.Section]*Section
	symtab   func() *SymbolTable
	dynsym   func() *SymbolTable
	stubs    *stubTable
	embedded *File // .gnu_debugdata
	unpacked bool  // embedded was sought
}

var errNotELF = errors.New("not an ELF file")

// Open opens an ELF file. It refuses anything but a regular file.
func Open(path string) (*File, error) {
	f, err := open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func open(path string) (*File, error) {
	disk := &diskFile{path: path}
	var n inode
	err := disk.use(func(handle *os.File) (err error) {
		n, err = inodeOf(handle)
		return err
	})
	var f *File
	if err == nil {
		f, err = NewFile(path, io.NewSectionReader(disk, 0, disk.info.Size()))
	}
	if err != nil {
		disk.close()
		return nil, withoutPath(err)
	}
	f.disk, f.inode = disk, n
	return f, nil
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

// HeldSize returns about how many bytes the file's headers take in memory. f may be nil.
func (f *File) HeldSize() int {
	const own, perHeader = 1 << 10, 256
	if f == nil {
		return 0
	}
	return own + perHeader*(len(f.ELF.Sections)+len(f.ELF.Progs))
}

// Close closes the file.
func (f *File) Close() {
	if f.disk != nil {
		f.disk.close()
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
	n, err := f.content.ReadAt(data, int64(offset))
	if errors.Is(err, errReplaced) || isAbsent(err) {
		f.damagedf("%w", errReplaced)
	}
	if n < len(data) {
		return nil
	}
	return data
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
