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

	"github.com/profpipe/profpipe/internal/machine/cache"
	"github.com/profpipe/profpipe/internal/spill"
)

// maxExpansion refuses a compressed section that claims to grow more than zlib can. Real ones grow 3 to 20 times.
const maxExpansion = 1100

// packedSection gives random access to a compressed section, which can only be decompressed from its start.
// A small one is decompressed into the cache. A large one, or one that the cache has dropped, goes to a
// temporary file, and only as far as it is read.
type packedSection struct {
	data   *io.SectionReader
	method elf.CompressionType
	size   uint64 // decompressed

	whole       *cache.Map[struct{}, []byte]
	wasInMemory bool

	spool    *spill.File
	inflater io.ReadCloser // while spool lacks the section's end
	err      error         // ended the decompression
}

// packedSection returns nil for a section that is not compressed.
func (f *File) packedSection(header *elf.Section) (*packedSection, error) {
	const oldHeaderSize = 12
	p := &packedSection{method: elf.COMPRESS_ZLIB, whole: cache.NewMap[struct{}, []byte](cache.Tables)}
	headerSize := uint64(oldHeaderSize)
	switch head := f.read(header.Offset, oldHeaderSize); {
	case header.Flags&elf.SHF_COMPRESSED != 0 && head != nil:
		p.method = elf.CompressionType(f.ELF.ByteOrder.Uint32(head))
		p.size = header.Size
		headerSize = 3 * uint64(f.WordSize())
	case strings.HasPrefix(header.Name, ".zdebug_") && bytes.HasPrefix(head, []byte("ZLIB")):
		p.size = binary.BigEndian.Uint64(head[4:])
	default:
		return nil, nil
	}
	if header.FileSize < headerSize || p.size > header.FileSize*maxExpansion+1<<20 {
		return nil, errors.New("its size when decompressed is not credible")
	}
	if p.method != elf.COMPRESS_ZLIB && p.method != elf.COMPRESS_ZSTD {
		return nil, errors.New("it is compressed by an unknown method")
	}
	p.data = io.NewSectionReader(f.content, int64(header.Offset+headerSize), int64(header.FileSize-headerSize))
	return p, nil
}

func (p *packedSection) open() (io.ReadCloser, error) {
	packed := bufio.NewReaderSize(io.NewSectionReader(p.data, 0, p.data.Size()), 2*PageSize)
	if p.method == elf.COMPRESS_ZLIB {
		return zlib.NewReader(packed)
	}
	decoder, err := zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true),
		zstd.WithDecoderMaxWindow(max(2*p.size, 8<<20)))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}

// read returns a copy of a piece that lies within the section's size.
func (p *packedSection) read(offset, size uint64) ([]byte, error) {
	const smallShare, largestInMemory = 16, 512 << 10
	if !p.wasInMemory && p.size <= min(uint64(cache.Tables.Budget()/smallShare), largestInMemory) {
		p.wasInMemory = true
		p.inflateIntoCache()
	}
	if whole, found := p.whole.Get(struct{}{}); found {
		return bytes.Clone(whole[offset : offset+size]), nil
	}
	end := int64(offset + size)
	if p.spool == nil || p.spool.Size() < end {
		if p.err == nil {
			p.err = p.spoolUpTo(end)
		}
		if p.spool == nil || p.spool.Size() < end {
			return nil, p.err
		}
	}
	data := make([]byte, size)
	if _, err := p.spool.ReadAt(data, int64(offset)); err != nil {
		return nil, err
	}
	return data, nil
}

// inflateIntoCache leaves a damaged section to the spool, which serves the part before the damage.
func (p *packedSection) inflateIntoCache() {
	inflater, err := p.open()
	if err != nil {
		return
	}
	defer func() { _ = inflater.Close() }()
	whole := make([]byte, p.size)
	if _, err := io.ReadFull(inflater, whole); err == nil {
		p.whole.Put(struct{}{}, whole, len(whole))
	}
}

func (p *packedSection) spoolUpTo(end int64) (err error) {
	const step = 16 * PageSize
	if p.spool == nil {
		p.spool, err = spill.NewFile()
		if err != nil {
			return err
		}
		p.inflater, err = p.open()
		if err != nil {
			return err
		}
	}
	end = min(end+step, int64(p.size))
	if p.method == elf.COMPRESS_ZSTD { // it is quick, and its window is too large to keep for later
		end = int64(p.size)
	}
	_, err = io.CopyN(p.spool, p.inflater, end-p.spool.Size())
	if err != nil || end == int64(p.size) {
		_ = p.inflater.Close()
		p.inflater = nil
	}
	return err
}
