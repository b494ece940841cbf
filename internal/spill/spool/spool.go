// Package spool holds bytes that must wait for the end of an input: in memory
// while they are few, then in a temporary file.
package spool

import (
	"io"

	"github.com/profpipe/profpipe/internal/spill"
)

// chunkSize is the unit in which memory is taken, so that growing copies nothing.
const chunkSize = 64 << 10

// Buffer is a sequence of bytes. Write appends, and ReadAt reads what was written.
type Buffer struct {
	budget spill.Bytes
	file   *spill.File // holds the start, once the budget has been passed
	inFile int64
	chunks [][]byte // hold the rest; all but the last are full
	size   int64
}

// New returns an empty Buffer that keeps about budget bytes in memory. Close it.
func New(budget spill.Bytes) *Buffer { return &Buffer{budget: budget} }

// Size returns the number of bytes written.
func (b *Buffer) Size() int64 { return b.size }

func (b *Buffer) Write(data []byte) (int, error) {
	for rest := data; len(rest) > 0; {
		if (b.size-b.inFile)%chunkSize == 0 {
			if err := b.addChunk(); err != nil {
				return len(data) - len(rest), err
			}
		}
		last := &b.chunks[len(b.chunks)-1]
		n := min(len(rest), chunkSize-len(*last))
		*last, rest, b.size = append(*last, rest[:n]...), rest[n:], b.size+int64(n)
	}
	return len(data), nil
}

func (b *Buffer) addChunk() (err error) {
	if len(b.chunks) == 0 {
		b.chunks = append(b.chunks, nil) // the first starts small, as many Buffers stay so
		return nil
	}
	if b.file == nil && spill.Bytes(b.size) < b.budget {
		b.chunks = append(b.chunks, make([]byte, 0, chunkSize))
		return nil
	}
	if b.file == nil {
		b.file, err = spill.NewFile()
		if err != nil {
			return err
		}
	}
	for _, chunk := range b.chunks {
		if _, err := b.file.Write(chunk); err != nil {
			return err
		}
	}
	b.inFile, b.chunks = b.size, [][]byte{b.chunks[0][:0]}
	return nil
}

// ReadAt implements [io.ReaderAt].
func (b *Buffer) ReadAt(into []byte, offset int64) (n int, err error) {
	if offset < b.inFile {
		n, err = b.file.ReadAt(into[:min(int64(len(into)), b.inFile-offset)], offset)
		if err != nil {
			return n, err
		}
	}
	for n < len(into) {
		at := offset + int64(n)
		if at >= b.size {
			return n, io.EOF
		}
		at -= b.inFile
		n += copy(into[n:], b.chunks[at/chunkSize][at%chunkSize:])
	}
	return n, nil
}

// Reader returns a reader of all that has been written.
func (b *Buffer) Reader() *io.SectionReader { return io.NewSectionReader(b, 0, b.size) }

// Close frees the Buffer's memory and file.
func (b *Buffer) Close() {
	b.file.Close()
	*b = Buffer{}
}
