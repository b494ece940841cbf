package wire

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/klauspost/compress/zstd"
)

// blockWriter compresses payloads and frames them as blocks.
type blockWriter struct {
	out      io.Writer
	level    int
	encoder  *zstd.Encoder // made on first use
	sequence uint32
	lastCRC  uint32
	buffer   bytes.Buffer
}

func (w *blockWriter) write(kind blockKind, flags uint16, payload []byte) error {
	w.buffer.Reset()
	w.buffer.Write(zeros[:headerSize])
	if w.level == NoCompression || len(payload) == 0 {
		w.buffer.Write(appendStored(w.buffer.AvailableBuffer(), payload))
	} else if err := w.compress(payload); err != nil {
		return err
	}
	b := w.buffer.Bytes()
	h := header{
		version: Version, kind: kind, flags: flags | blockRequired, sequence: w.sequence,
		compressed: uint32(len(b) - headerSize), payload: uint32(len(payload)),
		frameCRC: checksum(b[headerSize:]), previousCRC: w.lastCRC,
	}
	h.put(b)
	w.lastCRC = h.crc
	w.sequence++
	_, err := w.out.Write(b)
	return err
}

// compress appends a zstd frame to the buffer. Each large column gets zstd blocks of its
// own, and so its own entropy tables, which makes a stream about 5% smaller.
func (w *blockWriter) compress(payload []byte) (err error) {
	if w.encoder == nil {
		// One encoder and a small window: by default each core gets its own, of many MiB.
		w.encoder, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.EncoderLevelFromZstd(w.level)),
			zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<19), zstd.WithEncoderCRC(false),
			zstd.WithAllLitEntropyCompression(true))
		if err != nil {
			return err
		}
	}
	w.encoder.ResetContentSize(&w.buffer, int64(len(payload)))
	start := 0
	for _, end := range largeColumnEnds(payload) {
		if _, err := w.encoder.Write(payload[start:end]); err != nil {
			return err
		}
		if err := w.encoder.Flush(); err != nil {
			return err
		}
		start = end
	}
	if _, err := w.encoder.Write(payload[start:]); err != nil {
		return err
	}
	return w.encoder.Close()
}

// largeColumnEnds returns the places in a payload at which large columns end.
func largeColumnEnds(payload []byte) []int {
	const large = 2 << 10
	var ends []int
	// The Writer made the payload, so it has no faults to report.
	_ = eachPart(payload, Version, func(section part) error {
		_, counted := binary.Uvarint(section.data)
		return eachPart(section.data[counted:], Version, func(c part) error {
			if len(c.data) >= large {
				ends = append(ends, section.start+counted+c.start+len(c.data))
			}
			return nil
		})
	})
	return ends
}
