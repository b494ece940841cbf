package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/profpipe/profpipe/internal/format/content"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
	"github.com/ulikunitz/xz"
)

const (
	maxLayers = 3 // enough for a gzipped pprof file that was packed again
	// maxWindow is what zstd --ultra -22 and --long need.
	maxWindow = 128 << 20
	// Input may expand to expansionFloor, and beyond that by maxExpansion times.
	// The text of the most repetitive real recording stays under a thousand times.
	expansionFloor = 256 << 20
	maxExpansion   = 10_000
)

// Decompress makes the job's input give its content, if it is gzip, zstd or xz data.
func Decompress(j *ingest.Job) error {
	var packedBytes *int64 // of the outermost layer, so that nesting gains no expansion
	for layer := 0; ; layer++ {
		head, _ := j.Reader.Peek(16)
		name, open := compressionOf(head)
		if open == nil {
			return nil
		}
		if layer == maxLayers {
			return fmt.Errorf("compressed more than the limit of %d times over", maxLayers)
		}
		packed := &countingReader{Reader: j.Reader}
		if packedBytes == nil {
			packedBytes = &packed.count
		}
		if name != "gzip" {
			spill.ExemptWindow(maxWindow)
		}
		r, err := open(packed)
		if err != nil {
			return fmt.Errorf("damaged %s header: %w", name, err)
		}
		j.Through(&unpacker{job: j, name: name, in: r, packed: packed, outermost: packedBytes})
	}
}

func compressionOf(head []byte) (name string, open func(io.Reader) (io.Reader, error)) {
	// pzstd opens with a skippable frame, as our own streams do.
	skippable := len(head) >= 4 && head[0]&0xf0 == 0x50 && string(head[1:4]) == "\x2a\x4d\x18" && !wire.HasMagic(head)
	switch {
	case bytes.HasPrefix(head, []byte(content.GzipMagic)):
		return "gzip", func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }
	case bytes.HasPrefix(head, []byte(content.ZstdMagic)) || skippable:
		return "zstd", func(r io.Reader) (io.Reader, error) {
			return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		}
	case bytes.HasPrefix(head, []byte(content.XzMagic)):
		return "xz", func(r io.Reader) (io.Reader, error) { return xz.NewReader(r) }
	}
	return "", nil
}

type countingReader struct {
	io.Reader
	count int64
}

func (r *countingReader) Read(b []byte) (int, error) {
	n, err := r.Reader.Read(b)
	r.count += int64(n)
	return n, err
}

// unpacker turns the early end of compressed data into that of its content, and bounds expansion.
type unpacker struct {
	job       *ingest.Job
	name      string
	in        io.Reader
	packed    *countingReader
	outermost *int64
	count     int64
	err       error
}

func (u *unpacker) Read(b []byte) (int, error) {
	if u.err != nil {
		return 0, u.err
	}
	n, err := u.in.Read(b)
	u.count += int64(n)
	switch {
	case u.count > max(expansionFloor, maxExpansion**u.outermost):
		u.err = fmt.Errorf("the %s data expands more than the limit of %d times; "+
			"if it really is a profile, decompress it first", u.name, maxExpansion)
	case errors.Is(err, io.ErrUnexpectedEOF) && u.count > 0:
		u.job.CutShortf("the %s data is cut at byte %d; what came before it was read", u.name, u.packed.count)
		u.err = io.EOF
	case errors.Is(err, io.EOF):
		u.err = io.EOF
	case errors.Is(err, zstd.ErrWindowSizeExceeded):
		u.err = fmt.Errorf("the zstd data needs a window over the limit of %d MiB; "+
			"decompress it first, with zstd -dc --long=31", maxWindow>>20)
	case err != nil:
		u.err = fmt.Errorf("the %s data is cut or damaged before byte %d: %w", u.name, u.packed.count, err)
	}
	return n, u.err
}
