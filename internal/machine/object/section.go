package object

import (
	"bufio"
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"io"
	"strings"

	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

const (
	pageSize = 16 << 10
	// maxExpansion refuses a compressed section that claims far more than real ones, which grow 3 to 20 times.
	maxExpansion = 256
)

// Section reads as little of a section as it can: the pieces asked for or, if
// it is compressed, up to the last of them. A nil Section is empty.
type Section struct {
	file   *File
	name   string
	offset uint64
	size   uint64

	pages    map[uint64][]byte
	prefix   []byte    // what is in memory, from the start
	inflater io.Reader // nil unless the section is compressed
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
		if s, err = f.newSection(header); err != nil {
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
	s := &Section{file: f, name: header.Name, offset: header.Offset, size: header.FileSize}
	method, skip := elf.COMPRESS_ZLIB, uint64(12)
	switch head := f.read(s.offset, skip); {
	case header.Flags&elf.SHF_COMPRESSED != 0 && head != nil:
		method, skip, s.size = elf.CompressionType(f.ELF.ByteOrder.Uint32(head)), 3*uint64(f.WordSize()), header.Size
	case strings.HasPrefix(s.name, ".zdebug_") && bytes.HasPrefix(head, []byte("ZLIB")):
		s.size = binary.BigEndian.Uint64(head[4:])
	default:
		return s, nil
	}
	if header.FileSize < skip || s.size > header.FileSize*maxExpansion+1<<20 {
		return nil, errors.New("its size when decompressed is not credible")
	}
	packed := bufio.NewReaderSize(io.NewSectionReader(f.content, int64(s.offset+skip), int64(header.FileSize-skip)), 4*pageSize)
	var err error
	switch method {
	case elf.COMPRESS_ZLIB:
		s.inflater, err = zlib.NewReader(packed)
	case elf.COMPRESS_ZSTD:
		s.inflater, err = zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(max(2*s.size, 8<<20)))
	default:
		err = errors.New("it is compressed by an unknown method")
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Size returns the section's length, decompressed.
func (s *Section) Size() uint64 {
	if s == nil {
		return 0
	}
	return s.size
}

// All returns the whole section, and keeps it in memory.
func (s *Section) All() []byte {
	if s != nil && s.inflater == nil && s.prefix == nil {
		s.prefix = s.Bytes(0, s.size)
	}
	return s.Bytes(0, s.Size())
}

// Bytes returns a piece of the section, not to be changed, or nil if the section lacks any of it.
func (s *Section) Bytes(offset, size uint64) []byte {
	if s == nil || offset > s.size || size > s.size-offset {
		return nil
	}
	end := offset + size
	if s.inflater != nil && end > uint64(len(s.prefix)) {
		s.inflate(min(alignUp(end, pageSize), s.size))
	}
	switch first := offset / pageSize * pageSize; {
	case end <= uint64(len(s.prefix)):
		return s.prefix[offset:end:end]
	case s.inflater != nil:
		return nil
	case end > first+pageSize:
		return s.read(offset, size)
	default:
		page := s.pages[first]
		if page == nil {
			if page = s.read(first, min(pageSize, s.size-first)); page == nil {
				return nil
			}
			if s.pages == nil {
				s.pages = map[uint64][]byte{}
			}
			s.pages[first] = page
		}
		return page[offset-first : end-first : end-first]
	}
}

func (s *Section) read(offset, size uint64) []byte {
	data := s.file.read(s.offset+offset, size)
	if data == nil {
		s.file.damagedf("section %s cannot be read", s.name)
	}
	return data
}

func (s *Section) inflate(end uint64) {
	if s.prefix == nil {
		s.prefix = make([]byte, 0, s.size) // resident only as it fills
	}
	if _, err := io.ReadFull(s.inflater, s.prefix[len(s.prefix):end]); err != nil {
		s.file.damagedf("section %s cannot be decompressed: %w", s.name, err)
		s.size = uint64(len(s.prefix))
		return
	}
	s.prefix = s.prefix[:end]
}

// String returns the NUL-terminated string at an offset, or "" if there is none.
func (s *Section) String(offset uint64) string {
	var head []byte
	for offset < s.Size() {
		piece := s.Bytes(offset, min(pageSize-offset%pageSize, s.size-offset))
		if piece == nil {
			break
		}
		if text, _, ended := bytes.Cut(piece, []byte{0}); ended {
			return string(head) + string(text)
		}
		head, offset = append(head, piece...), offset+uint64(len(piece))
	}
	return ""
}

// miniDebugInfo returns the ELF file in .gnu_debugdata, which holds the symbols that .dynsym lacks, or nil. f may be nil.
func (f *File) miniDebugInfo() *File {
	if f == nil {
		return nil
	}
	if f.unpacked {
		return f.embedded
	}
	f.unpacked = true
	packed := f.Section(".gnu_debugdata").All()
	if packed == nil {
		return nil
	}
	var data []byte
	r, err := xz.NewReader(bytes.NewReader(packed))
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(r, int64(len(packed))*maxExpansion+1<<20))
	}
	if err == nil {
		f.embedded, err = fileInMemory(f.Path, data)
	}
	if err != nil {
		f.damagedf("section .gnu_debugdata: %w", err)
	}
	return f.embedded
}

func fileInMemory(path string, data []byte) (*File, error) {
	return NewFile(path, io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
}
