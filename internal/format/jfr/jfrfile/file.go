// Package jfrfile decodes the container of Java Flight Recorder, and knows nothing of what its events mean.
//
// A file is a run of chunks, which [EachChunk] visits. A [Chunk] is a header and then events, each with its size
// and its type. One event holds the metadata, which gives the layout of every [Type]. Others hold constant pools,
// to which a [Record] refers by ID. The pools may follow the events that use them, so a chunk is read at random.
// Of a large chunk, only the places of its constants are kept in memory.
//
// There is no specification. The reference is the JDK's package jdk.jfr.internal.consumer.
package jfrfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/spill/spool"
)

// Magic begins every chunk.
const Magic = "FLR\x00"

const headerSize = 68

// header is the start of a chunk, as it lies in the file.
type header struct {
	Magic                       [4]byte
	Major, Minor                uint16
	Size                        int64
	PoolsOffset, MetadataOffset int64
	StartNanos, DurationNanos   int64
	StartTicks, TicksPerSecond  int64
	Features                    uint32
}

// finished reports whether the recorder came back to fill in the header.
func (h *header) finished() bool {
	return h.Size > headerSize && h.PoolsOffset != 0 && h.MetadataOffset != 0
}

// DamageError says that a file is cut or corrupt. What was read before it is good.
type DamageError struct {
	Offset int64 // of the chunk
	Cause  string
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("the chunk at byte %d %s", e.Offset, e.Cause)
}

// EachChunk visits the chunks of an input. A damaged one is visited too, for the events that are whole.
// After that it returns a [DamageError].
func EachChunk(in *ingest.Input, memory spill.Bytes, visit func(*Chunk) error) error {
	f := file{in: in, memory: memory, rest: in.Reader}
	next := f.openNext
	for {
		opened, err := next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		next = f.openNext
		if in.At != nil && opened.Whole() && opened.memory <= memory/4 {
			// Finding a chunk's constants is a quarter of the work, and needs nothing of the chunk before.
			ahead := sync.OnceValues(f.openNext)
			go func() { _, _ = ahead() }()
			next = ahead
		}
		err = visit(opened.Chunk)
		opened.copied.Close()
		if err := cmp.Or(err, opened.failure(), opened.flaw()); err != nil {
			return err
		}
	}
}

// file is an input, and the place of its next chunk.
type file struct {
	in     *ingest.Input
	memory spill.Bytes
	offset int64
	rest   io.Reader // gives the input from offset
}

func (f *file) damage(cause string) error { return &DamageError{f.offset, cause} }

// openedChunk is a Chunk as part of its file.
type openedChunk struct {
	*Chunk
	offset, size int64
	copied       *spool.Buffer // from a pipe
	memory       spill.Bytes   // that it takes
}

func (f *file) openNext() (*openedChunk, error) {
	if f.in.At != nil {
		f.rest = io.NewSectionReader(f.in.At, f.offset, f.in.Size-f.offset)
	}
	start, h, err := f.readHeader()
	if err != nil {
		return nil, err
	}
	opened := &openedChunk{offset: f.offset, copied: spool.New(f.memory / 8)}
	content, err := f.contentOf(h, start, opened.copied)
	if err == nil {
		err = opened.open(h, content, f.memory)
	}
	if err != nil {
		opened.copied.Close()
		return nil, err
	}
	f.offset += opened.size
	return opened, nil
}

// contentOf returns as much as there is of the chunk that has begun with start.
func (f *file) contentOf(h header, start []byte, copied *spool.Buffer) (*io.SectionReader, error) {
	size := h.Size
	if !h.finished() {
		size = math.MaxInt64
	}
	if f.in.At != nil {
		return io.NewSectionReader(f.in.At, f.offset, min(size, f.in.Size-f.offset)), nil
	}
	_, err := io.CopyN(copied, io.MultiReader(bytes.NewReader(start), f.rest), size)
	if err != nil && !isEnd(err) {
		return nil, err
	}
	return copied.Reader(), nil
}

func (o *openedChunk) open(h header, content *io.SectionReader, memory spill.Bytes) (err error) {
	o.size = content.Size()
	var buffer []byte
	if spill.Bytes(o.size) <= memory/4 { // which saves a system call for each constant
		buffer = make([]byte, o.size)
	}
	room := memory * 3 / 4
	o.Chunk, err = openChunk(h, content, buffer, room)
	if err == nil {
		o.memory = spill.Bytes(len(buffer)) + room - o.room
	}
	return err
}

// flaw returns what is wrong with a chunk that has been visited.
func (o *openedChunk) flaw() error {
	switch {
	case !o.header.finished():
		return &DamageError{o.offset, "was never finished, as when the JVM is killed or still runs"}
	case o.size < o.header.Size:
		return &DamageError{o.offset, fmt.Sprintf("ends after %d of its %d bytes", o.size, o.header.Size)}
	case o.damage != "":
		return &DamageError{o.offset, o.damage}
	}
	return nil
}

func isEnd(err error) bool { return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) }

// readHeader returns io.EOF where the input ends between chunks.
func (f *file) readHeader() (raw []byte, h header, err error) {
	raw = make([]byte, headerSize)
	n, err := io.ReadFull(f.rest, raw)
	if err != nil && !isEnd(err) {
		return nil, h, err
	}
	if n == 0 {
		return nil, h, io.EOF
	}
	if _, err := binary.Decode(raw, binary.BigEndian, &h); err != nil {
		return nil, h, err
	}
	const versionEnd = 8
	switch hasMagic := bytes.HasPrefix([]byte(Magic), raw[:min(n, len(Magic))]); {
	case !hasMagic && f.offset == 0:
		err = errors.New("this is no Java Flight Recorder file, which would begin with FLR")
	case !hasMagic:
		err = f.damage("has no header, as when the JVM is killed or still runs")
	case n >= versionEnd && (h.Major != 2 || h.Minor > 1):
		err = unknownVersion(h)
	case n < headerSize:
		err = f.damage("ends within its header")
	case h.TicksPerSecond <= 0:
		err = f.damage("has a corrupt header")
	}
	return raw, h, err
}

func unknownVersion(h header) error {
	origin := "a JDK that is newer than this program"
	switch h.Major {
	case 0:
		origin = "Oracle's JDK 7 or 8"
	case 1:
		origin = "JDK 9 or 10"
	}
	return fmt.Errorf("this is version %d.%d of the Java Flight Recorder format, from %s; only 2.0 and 2.1 can be read",
		h.Major, h.Minor, origin)
}
