package jit

import (
	"bufio"
	"encoding/binary"
	"io"

	"github.com/profpipe/profpipe/internal/machine/cache"
	"github.com/profpipe/profpipe/internal/machine/cursor"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// archive is the temporary file to which the indexes of a recording move their older code.
// A runtime that has been up for weeks lists millions of functions, of which a recording hits few.
// The zero value is ready for use.
type archive struct {
	// held is the bytes of code that the indexes have in memory.
	held int

	file  *spill.File
	out   *bufio.Writer
	size  int64 // with what out has yet to write
	pages *cache.Map[int64, []byte]
	codes *cache.Map[int64, *code]
	// err is the first failure, after which all new code stays in memory.
	err error
}

const archivePage = 4 << 10

// begin starts a part of the file, and returns its offset.
func (a *archive) begin() (offset int64, ok bool) {
	if a.file == nil && a.err == nil {
		a.file, a.err = spill.NewFile()
		a.out = bufio.NewWriterSize(a.file, 16*archivePage)
		a.pages = cache.NewMap[int64, []byte](cache.Pages)
		a.codes = cache.NewMap[int64, *code](cache.Details)
	}
	return a.size, a.err == nil
}

func (a *archive) write(data []byte) {
	_, _ = a.out.Write(data) // end gets any error
	a.size += int64(len(data))
}

func (a *archive) writeWords(words ...uint64) {
	for _, word := range words {
		a.write(binary.LittleEndian.AppendUint64(a.out.AvailableBuffer(), word))
	}
}

// end completes a part with whole pages, so that no page changes once it is cached.
func (a *archive) end() (ok bool) {
	a.write(make([]byte, -a.size&(archivePage-1)))
	if a.err == nil {
		a.err = a.out.Flush()
	}
	return a.err == nil
}

// read gives zeros for what cannot be read.
func (a *archive) read(offset, size int64) []byte {
	data := make([]byte, size)
	if _, err := a.file.ReadAt(data, offset); err != nil && a.err == nil {
		a.err = err
	}
	return data
}

// word returns a number that is aligned to its size.
func (a *archive) word(offset int64) uint64 {
	return binary.LittleEndian.Uint64(a.page(offset)[offset%archivePage:])
}

func (a *archive) page(offset int64) []byte {
	first := offset / archivePage * archivePage
	return a.pages.Load(first, func() ([]byte, int) { return a.read(first, archivePage), archivePage })
}

// stream returns a reader for one pass over a part.
func (a *archive) stream(offset, size int64) *bufio.Reader {
	return bufio.NewReaderSize(io.NewSectionReader(a.file, offset, size), 16*archivePage)
}

// chunk is the archived code of consecutive IDs: a head of fixed size for each, and then the rest of each.
type chunk struct {
	first  codeID
	offset int64
}

// The words of a head.
const (
	headStart = 8 * iota
	headSize
	headTime
	headRest // the offset of the rest
	headRestSize
	headBytes
)

func (a *archive) writeCodes(codes []code) (offset int64, ok bool) {
	offset, ok = a.begin()
	if !ok {
		return 0, false
	}
	var rests []byte
	restsAt := uint64(offset) + headBytes*uint64(len(codes))
	for i := range codes {
		c, before := &codes[i], len(rests)
		rests = c.appendRest(rests)
		a.writeWords(c.start, c.size, uint64(c.time), restsAt+uint64(before), uint64(len(rests)-before))
	}
	a.write(rests)
	return offset, a.end()
}

// readHead returns only the place and the time of some code.
func (a *archive) readHead(head int64) code {
	time := wire.Nanos(a.word(head + headTime))
	return code{start: a.word(head + headStart), size: a.word(head + headSize), time: time}
}

func (a *archive) readCode(head int64) *code {
	return a.codes.Load(head, func() (*code, int) {
		c := a.readHead(head)
		c.parseRest(a.read(int64(a.word(head+headRest)), int64(a.word(head+headRestSize))))
		return &c, c.heldSize()
	})
}

func appendText(data []byte, text string) []byte {
	return append(binary.AppendUvarint(data, uint64(len(text))), text...)
}

func (c *code) appendRest(data []byte) []byte {
	data = appendText(data, c.name)
	data = appendText(data, c.ehFrame)
	file := ""
	for _, l := range c.lines {
		data = binary.AppendUvarint(data, l.offset)
		data = binary.AppendUvarint(data, uint64(l.number))
		if l.file == file {
			data = append(data, 0)
		} else {
			file = l.file
			data = appendText(append(data, 1), file)
		}
	}
	return data
}

func (c *code) parseRest(data []byte) {
	in := cursor.Cursor{Data: data}
	text := func() string { return string(in.Take(in.ULEB())) }
	c.name = text()
	c.ehFrame = text()
	var l line
	for in.More() {
		l.offset = in.ULEB()
		l.number = uint32(in.ULEB())
		hasNewFile := in.Byte() != 0
		if hasNewFile {
			l.file = text()
		}
		c.lines = append(c.lines, l)
	}
}

// heldSize returns about how many bytes the code takes in an index.
func (c *code) heldSize() int {
	const own, perLine = 256, 32
	return own + len(c.name) + len(c.ehFrame) + perLine*len(c.lines)
}
