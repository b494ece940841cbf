// Package jfrfile decodes the container of Java Flight Recorder, and knows nothing of what its events mean.
//
// A file is a run of chunks, which [EachChunk] visits. A [Chunk] is a header and then events, each with its size
// and its type. One event holds the metadata, which gives the layout of every [Type]. Others hold constant pools,
// to which a [Record] refers by ID. The pools may follow the events that use them, so a chunk is read at random.
// Only the places of its constants are kept in memory.
//
// There is no specification. The reference is the JDK's package jdk.jfr.internal.consumer.
package jfrfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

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
	for {
		if in.At != nil {
			f.rest = io.NewSectionReader(in.At, f.offset, in.Size-f.offset)
		}
		err := f.visitNext(visit)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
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

func (f *file) visitNext(visit func(*Chunk) error) error {
	start, h, err := f.readHeader()
	if err != nil {
		return err
	}
	size := h.Size
	if !h.finished() {
		size = math.MaxInt64
	}
	var content *io.SectionReader
	if f.in.At != nil {
		content = io.NewSectionReader(f.in.At, f.offset, min(size, f.in.Size-f.offset))
	} else {
		copied := spool.New(f.memory / 8)
		defer copied.Close()
		_, err := io.CopyN(copied, io.MultiReader(bytes.NewReader(start), f.rest), size)
		if err != nil && !isEnd(err) {
			return err
		}
		content = copied.Reader()
	}

	chunk, err := openChunk(h, content, f.memory*3/4)
	if err != nil {
		return err
	}
	if err := visit(chunk); err != nil {
		return err
	}
	switch {
	case chunk.failure() != nil:
		return chunk.failure()
	case !h.finished():
		return f.damage("was never finished, as when the JVM is killed or still runs")
	case content.Size() < size:
		return f.damage(fmt.Sprintf("ends after %d of its %d bytes", content.Size(), size))
	case chunk.damage != "":
		return f.damage(chunk.damage)
	}
	f.offset += size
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
