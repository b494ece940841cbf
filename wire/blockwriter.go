package wire

import (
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
	buffer   []byte
}

func (w *blockWriter) write(kind blockKind, flags uint16, payload []byte) error {
	b := append(w.buffer[:0], make([]byte, headerSize)...)
	if w.level == NoCompression || len(payload) == 0 {
		b = appendStored(b, payload)
	} else {
		if w.encoder == nil {
			var err error
			// One encoder and a small window: by default each core gets its own, of many MiB.
			w.encoder, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.EncoderLevelFromZstd(w.level)),
				zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<19), zstd.WithEncoderCRC(false),
				zstd.WithAllLitEntropyCompression(true))
			if err != nil {
				return err
			}
		}
		b = w.encoder.EncodeAll(payload, b)
	}
	h := header{
		version: Version, kind: kind, flags: flags | blockRequired, sequence: w.sequence,
		compressed: uint32(len(b) - headerSize), payload: uint32(len(payload)),
		frameCRC: checksum(b[headerSize:]), previousCRC: w.lastCRC,
	}
	h.put(b)
	w.buffer, w.lastCRC = b, h.crc
	w.sequence++
	_, err := w.out.Write(b)
	return err
}
