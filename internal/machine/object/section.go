package object

import (
	"bufio"
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/ulikunitz/xz"

	"github.com/profpipe/profpipe/internal/machine/cache"
)

// PageSize is the unit in which sections are read and cached. A piece within one page costs no copy.
const PageSize = 16 << 10

// Section reads a section piece by piece, and keeps the pages that it has read in the cache.
// A nil Section is empty.
type Section struct {
	file   *File
	name   string
	offset uint64
	size   uint64

	pages  *cache.Map[uint64, []byte] // by offset
	packed *packedSection             // nil unless the section is compressed
}

// Section returns the section with a name, or nil if it is absent, empty or unreadable.
// It also finds a .debug section under the older name for a compressed one.
func (f *File) Section(name string) *Section {
	s := f.ELF.Section(name)
	if s == nil && strings.HasPrefix(name, ".debug_") {
		s = f.ELF.Section(".z" + name[1:])
	}
	return f.section(s)
}

func (f *File) linkedSection(s *elf.Section) *elf.Section {
	if s.Link == 0 || int(s.Link) >= len(f.ELF.Sections) {
		return nil
	}
	return f.ELF.Sections[s.Link]
}

func (f *File) section(header *elf.Section) *Section {
	if header == nil || header.Type == elf.SHT_NOBITS || header.FileSize == 0 {
		return nil
	}
	s, known := f.sections[header]
	if !known {
		var err error
		s, err = f.newSection(header)
		if err != nil {
			f.damagedf("section %s: %w", header.Name, err)
		}
		f.sections[header] = s
	}
	return s
}

func (f *File) newSection(header *elf.Section) (*Section, error) {
	if total := uint64(f.content.Size()); header.Offset > total || header.FileSize > total-header.Offset {
		return nil, errors.New("it lies past the end of the file")
	}
	s := f.piece(header.Name, header.Offset, header.FileSize)
	var err error
	s.packed, err = f.packedSection(header)
	if err != nil {
		return nil, err
	}
	if s.packed != nil {
		s.size = s.packed.size
	}
	return s, nil
}

func (f *File) piece(name string, offset, size uint64) *Section {
	return &Section{file: f, name: name, offset: offset, size: size, pages: cache.NewMap[uint64, []byte](cache.Pages)}
}

// SectionsNamed returns every section of a name. Only a file that is not linked has several.
func (f *File) SectionsNamed(name string) (sections []*Section) {
	for _, header := range f.ELF.Sections {
		if header.Name == name || header.Name == ".z"+name[1:] {
			sections = append(sections, f.section(header))
		}
	}
	return sections
}

// SectionAt returns, as a section, what the file loads at an address, or nil if it lacks any of that.
func (f *File) SectionAt(address, size uint64) *Section {
	offset, ok := f.OffsetOf(address)
	if total := uint64(f.content.Size()); !ok || offset > total || size > total-offset {
		return nil
	}
	return f.piece(fmt.Sprintf("at %#x", address), offset, size)
}

// Size returns the section's length, decompressed.
func (s *Section) Size() uint64 {
	if s == nil {
		return 0
	}
	return s.size
}

// All returns the whole section. It is for sections that are always small.
func (s *Section) All() []byte { return s.Bytes(0, s.Size()) }

// Bytes returns a piece of the section, not to be changed, or nil if the section lacks any of it.
func (s *Section) Bytes(offset, size uint64) []byte {
	if s == nil || offset > s.size || size > s.size-offset {
		return nil
	}
	if size > PageSize {
		return s.read(offset, size)
	}
	head := s.restOfPage(offset)
	if size <= uint64(len(head)) {
		return head[:size:size]
	}
	tail := s.restOfPage(offset + uint64(len(head)))
	if head == nil || tail == nil {
		return nil
	}
	return slices.Concat(head, tail[:size-uint64(len(head))])
}

// records yields the items of a section that is a table, reading a piece at a time.
func (s *Section) records(size uint64) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for offset, step := uint64(0), 4096*size; offset < s.Size(); offset += step {
			for b := s.Bytes(offset, min(step, s.size-offset)); uint64(len(b)) >= size; b = b[size:] {
				if !yield(b[:size]) {
					return
				}
			}
		}
	}
}

// restOfPage returns the bytes from an offset to the end of its page, or nil.
func (s *Section) restOfPage(offset uint64) []byte {
	if offset >= s.Size() {
		return nil
	}
	first := offset / PageSize * PageSize
	page, found := s.pages.Get(first)
	if !found {
		page = s.read(first, min(PageSize, s.size-first))
		s.pages.Put(first, page, len(page))
	}
	if page == nil {
		return nil
	}
	return page[offset-first:]
}

func (s *Section) read(offset, size uint64) []byte {
	if s.packed != nil {
		data, err := s.packed.read(offset, size)
		if err != nil {
			s.file.damagedf("section %s cannot be decompressed: %w", s.name, err)
		}
		return data
	}
	data := s.file.read(s.offset+offset, size)
	if data == nil {
		s.file.damagedf("section %s cannot be read", s.name)
	}
	return data
}

// String returns the NUL-terminated string at an offset, or "" if there is none.
func (s *Section) String(offset uint64) string {
	const maxLength = 1 << 20
	var head []byte
	for len(head) < maxLength {
		piece := s.restOfPage(offset + uint64(len(head)))
		if piece == nil {
			break
		}
		if text, _, ended := bytes.Cut(piece, []byte{0}); ended {
			return string(head) + string(text)
		}
		head = append(head, piece...)
	}
	return ""
}

// miniDebugInfo returns the ELF file in .gnu_debugdata, which holds the symbols that .dynsym lacks, or nil.
// f may be nil.
func (f *File) miniDebugInfo() *File {
	if f == nil {
		return nil
	}
	if f.unpacked {
		return f.embedded
	}
	f.unpacked = true
	packed := f.Section(".gnu_debugdata")
	if packed == nil {
		return nil
	}
	content, err := cache.ShelveBytes(func(w io.Writer) error {
		compressed := io.NewSectionReader(f.content, int64(packed.offset), int64(packed.size))
		r, err := xz.NewReader(bufio.NewReader(compressed))
		if err != nil {
			return err
		}
		_, err = io.Copy(w, io.LimitReader(r, int64(packed.size)*maxExpansion+1<<20))
		return err
	})
	if err == nil {
		f.embedded, err = NewFile(f.Path, content)
	}
	if err != nil {
		f.damagedf("section .gnu_debugdata: %w", err)
	}
	return f.embedded
}

func fileInMemory(path string, data []byte) (*File, error) {
	return NewFile(path, io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
}
