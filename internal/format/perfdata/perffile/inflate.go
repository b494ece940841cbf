package perffile

import (
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/profpipe/profpipe/internal/spill"
)

const (
	// maxWindow is that of perf record -z 22.
	maxWindow = 128 << 20
	// Records may expand to expansionFloor, and beyond that by maxExpansion times.
	expansionFloor = 256 << 20
	maxExpansion   = 10_000
)

// inflater reads the rest of a recording from its first compressed record on.
//
// All payloads form one zstd frame, which is never ended, and records straddle
// them. The decoder asks for input only when it has given all its output, so
// visiting the plain records between payloads at that moment keeps their place.
type inflater struct {
	outer, inner *walker
	decoder      *zstd.Decoder
	payload      []byte
	offset       int64 // of the payload's record
	unanswered   int   // bytes taken by the decoder since its last output
	packed       int64
	unpacked     int64
	ended        bool
	err          error // from the visitor, or past a limit
}

func (w *walker) inflate(first *Record) (err error) {
	z := &inflater{outer: w}
	z.inner = &walker{
		Recording: w.Recording, in: newScanner(readerFunc(z.readRecords)),
		file: w.file + "in the decompressed data: ", visit: w.visit,
	}
	z.inner.in.cutReported = true
	spill.ExemptWindow(maxWindow)
	z.decoder, err = zstd.NewReader(readerFunc(z.readPayloads), zstd.WithDecoderConcurrency(1),
		zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		return err
	}
	defer z.decoder.Close()
	z.accept(first)
	for {
		rec := z.inner.next()
		if rec == nil {
			return z.finish()
		}
		rec.Offset = z.offset
		if err := z.inner.handle(rec); err != nil {
			return err
		}
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(b []byte) (int, error) { return f(b) }

// accept takes the next record of the file itself.
func (z *inflater) accept(rec *Record) {
	switch rec.Type {
	case TypeCompressed:
		z.payload, z.offset = rec.Body, rec.Offset
	case TypeCompressed2:
		c := z.outer.cursor(rec.Body)
		z.payload, z.offset = c.bytes(c.u64()), rec.Offset
		if c.short {
			z.outer.abandon("byte %d: a COMPRESSED2 record is shorter than its payload, "+
				"as some versions of perf write "+
				"when a flush exceeds 64 KiB; only what came before it was read", rec.Offset)
		}
	case TypeFinishedRound:
		if z.midway() {
			return // part of the round is still to come
		}
	default:
	}
	z.err = z.outer.handle(rec)
}

func (z *inflater) midway() bool { return z.unanswered > 0 || len(z.inner.in.buffered()) > 0 }

func (z *inflater) readPayloads(b []byte) (int, error) {
	for len(z.payload) == 0 && z.err == nil && !z.ended {
		rec := z.outer.next()
		if rec != nil {
			z.accept(rec)
		} else {
			z.ended = true
		}
	}
	if z.err != nil || z.ended {
		return 0, io.EOF
	}
	n := copy(b, z.payload)
	z.payload = z.payload[n:]
	z.unanswered += n
	z.packed += int64(n)
	return n, nil
}

func (z *inflater) readRecords(b []byte) (int, error) {
	n, err := z.decoder.Read(b)
	if n > 0 || errors.Is(err, io.EOF) {
		z.unanswered = 0
	}
	z.unpacked += int64(n)
	if z.unpacked > max(expansionFloor, maxExpansion*z.packed) {
		z.err = fmt.Errorf("%sbyte %d: the compressed records expand more than the limit of %d times", z.outer.file,
			z.offset, maxExpansion)
		return 0, io.EOF
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
}

func (z *inflater) finish() error {
	outer := z.outer.in
	switch damage := z.inner.in.failure(); {
	case z.err != nil:
		return z.err
	case outer.abandoned:
	case damage != nil:
		z.outer.abandon("byte %d: the compressed records are damaged (%v); only what came before them was read",
			z.offset, damage)
	case !z.ended:
		z.outer.abandon("byte %d: the rest of the compressed records was not read", z.offset)
	case z.midway() && !outer.cutReported:
		z.outer.job.CutShortf("%sthe compressed records are cut short at byte %d; those that are whole were read",
			z.outer.file, outer.offset)
	}
	return outer.failure()
}
