package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
)

// DamageError reports a stream that is cut short or corrupt.
type DamageError struct {
	Input   string // its name, if it has one
	Offset  int64  // of the first byte that could not be used
	Problem string // with the likely cause
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("%sbyte %d: %s", namePrefix(e.Input), e.Offset, e.Problem)
}

func namePrefix(name string) string {
	if name == "" {
		return ""
	}
	return name + ": "
}

// The likely causes of damage.
const (
	causeFailure  = "the stage that wrote it failed or was killed, or its connection or file was cut"
	causeShared   = "parallel jobs may share one pipe (give each its own file, or use GNU parallel's default grouping)"
	causeTerminal = "the stream went through a terminal, which rewrote its newlines; use ssh without -t (or with -T)"
	causeBanner   = "text, perhaps a login banner or the output of a shell's start-up file, is mixed into the stream"
)

const minRead = 64 << 10

// blockReader splits one input into blocks, and checks that they form whole streams.
type blockReader struct {
	name    string
	in      io.Reader
	readErr error
	buffer  []byte
	unread  []byte // the end of buffer
	offset  int64  // of unread
	start   int64  // of the last block

	inStream bool
	last     header

	decoder *zstd.Decoder // made on first use
	payload []byte
}

func (r *blockReader) open(name string, in io.Reader) {
	*r = blockReader{name: name, in: in, buffer: r.buffer, unread: r.buffer[:0], decoder: r.decoder, payload: r.payload}
}

// fill reads until n bytes are unread, and reports whether there were that many.
func (r *blockReader) fill(n int) bool {
	for len(r.unread) < n && r.readErr == nil {
		if cap(r.unread)-len(r.unread) < minRead {
			// Grow with the data that arrives, not with the length that a header claims.
			if len(r.unread)+minRead > cap(r.buffer)/2 {
				r.buffer = make([]byte, 2*(len(r.unread)+minRead))
			}
			r.unread = append(r.buffer[:0], r.unread...)
		}
		var got int
		got, r.readErr = r.in.Read(r.unread[len(r.unread):cap(r.unread)])
		r.unread = r.unread[:len(r.unread)+got]
	}
	return len(r.unread) >= n
}

func (r *blockReader) discard(n int) {
	r.unread = r.unread[n:]
	r.offset += int64(n)
}

// damage describes a problem with the last block, unless reading itself failed.
func (r *blockReader) damage(problem error) error {
	var unsupported unsupportedError
	switch {
	case r.readErr != nil && !errors.Is(r.readErr, io.EOF):
		return fmt.Errorf("%sbyte %d: %w", namePrefix(r.name), r.offset+int64(len(r.unread)), r.readErr)
	case errors.As(problem, &unsupported):
		return fmt.Errorf("%sbyte %d: %w", namePrefix(r.name), r.start, problem)
	}
	return &DamageError{r.name, r.start, problem.Error()}
}

// next returns the next block, whose payload lasts until the following call,
// or io.EOF if the input ends after a whole stream.
func (r *blockReader) next() (header, []byte, error) {
	r.start = r.offset
	if !r.fill(1) && !r.inStream && r.offset > 0 && errors.Is(r.readErr, io.EOF) {
		return header{}, nil, io.EOF
	}
	h, err := r.readBlock()
	if err != nil {
		return h, nil, r.damage(err)
	}
	r.discard(headerSize + int(h.compressed))
	r.last, r.inStream = h, h.kind != endBlock
	return h, r.payload, nil
}

func (r *blockReader) readBlock() (header, error) {
	if !r.fill(headerSize) || !bytes.HasPrefix(r.unread, []byte(blockMagic)) {
		return header{}, r.notABlock()
	}
	h, err := parseHeader(r.unread)
	if err != nil {
		return h, err
	}
	if err := r.checkOrder(h); err != nil {
		return h, err
	}
	size := headerSize + int(h.compressed)
	whole := r.fill(size)
	frame := r.unread[headerSize:min(size, len(r.unread))]
	switch {
	case whole && checksum(frame) == h.frameCRC:
		return h, r.decompress(frame, int(h.payload))
	case bytes.Contains(frame, []byte(blockMagic)):
		return h, errors.New("another block begins inside this one: " + causeFailure + "; or " + causeShared)
	case whole:
		return h, errors.New("a block fails its checksum: it was changed or cut on its way, or " + causeShared)
	}
	return h, fmt.Errorf("the stream is cut at byte %d, inside a block: %s", r.offset+int64(len(r.unread)),
		causeFailure)
}

func (r *blockReader) checkOrder(h header) error {
	switch {
	case h.kind == startBlock && r.inStream:
		return errors.New("a new stream starts before the last one's end block: " + causeFailure + "; or " +
			causeShared)
	case h.kind == startBlock:
		return nil
	case !r.inStream:
		return errors.New("a block has no start block before it: the beginning is missing, or " + causeShared)
	case h.sequence != r.last.sequence+1 || h.previousCRC != r.last.crc || h.version != r.last.version:
		return fmt.Errorf("block %d does not follow from block %d: part of the stream is missing, or %s",
			h.sequence, r.last.sequence, causeShared)
	}
	return nil
}

// notABlock explains why the unread bytes are not a header.
func (r *blockReader) notABlock() error {
	b := r.unread
	line, _, _ := bytes.Cut(b[:min(len(b), 60)], []byte(blockMagic[:4]))
	switch {
	case len(b) == 0 && r.offset == 0:
		return errors.New("the input is empty: the command before this one failed or never ran")
	case len(b) == 0:
		return errors.New("the stream has no end block: " + causeFailure)
	case HasMagic(b) && bytes.HasPrefix(b[len(blockMagic)-1:], []byte("\r\n")):
		return errors.New(causeTerminal)
	case bytes.HasPrefix([]byte(blockMagic), b[:min(len(b), len(blockMagic))]):
		return fmt.Errorf("the stream is cut at byte %d, inside a header: %s", r.offset+int64(len(b)), causeFailure)
	case len(line) > 0 && !bytes.ContainsFunc(line, func(c rune) bool { return c < '\a' }):
		return fmt.Errorf("%s: %q", causeBanner, bytes.TrimSpace(line))
	}
	return errors.New("no block begins here: the stream was changed on its way, or " + causeShared)
}

func (r *blockReader) decompress(frame []byte, size int) (err error) {
	if r.decoder == nil {
		r.decoder, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true),
			zstd.WithDecoderMaxMemory(maxPayload), zstd.WithDecoderMaxWindow(maxPayload))
		if err != nil {
			return err
		}
	}
	// The decoder's fast path needs a little room beyond the output.
	const slack = 64
	r.payload, err = r.decoder.DecodeAll(frame, doubled(r.payload[:0], size+slack))
	if err != nil {
		return fmt.Errorf("a block does not decompress: %w", err)
	}
	if len(r.payload) != size {
		return fmt.Errorf("a block holds %d bytes, not the %d that its header gives", len(r.payload), size)
	}
	return nil
}

// skipToStart moves to the next start block, and reports whether there is one.
func (r *blockReader) skipToStart() bool {
	// Inside a stream, the block that showed the damage may itself start the next one.
	if !r.inStream && r.offset == r.start {
		r.discard(min(1, len(r.unread)))
	}
	r.inStream = false
	for r.fill(headerSize) {
		switch i := bytes.Index(r.unread, []byte(blockMagic)); {
		case i < 0:
			r.discard(len(r.unread) - len(blockMagic))
		case i > 0:
			r.discard(i)
		default:
			if h, err := parseHeader(r.unread); err == nil && h.kind == startBlock {
				return true
			}
			r.discard(1)
		}
	}
	return false
}
