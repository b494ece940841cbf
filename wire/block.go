package wire

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

// Version is the version of the stream format that this package writes.
const Version = 2

const (
	// blockMagic opens a zstd skippable frame of 36 bytes, and then says whose it is.
	// A terminal turns the newline into CR LF, which is how we know that one was in the way.
	blockMagic = "\x57\x2a\x4d\x18\x24\x00\x00\x00profpip\n"
	headerSize = 44

	maxPayload = 64 << 20
	// maxCompressed allows for a payload that zstd could only store.
	maxCompressed = maxPayload + maxPayload>>8
)

type blockKind uint8

const (
	startBlock blockKind = iota + 1
	dataBlock
	endBlock
)

const (
	blockRequired      = 1 << iota // a reader that does not know the kind must refuse the stream
	blockNewGeneration             // drop the tables before reading the payload
)

// header is the skippable frame that opens each block.
type header struct {
	version    uint8
	kind       blockKind
	flags      uint16
	sequence   uint32
	compressed uint32 // the length of the zstd frame that follows
	payload    uint32 // the length of its content
	frameCRC   uint32
	// previousCRC chains blocks, so that one from another stream is never
	// read against the wrong tables, even if its sequence number fits.
	previousCRC uint32
	crc         uint32
}

func checksum(b []byte) uint32 { return crc32.Checksum(b, crc32.MakeTable(crc32.Castagnoli)) }

// HasMagic reports whether head, the first bytes of a file, is the start of a stream.
func HasMagic(head []byte) bool {
	return bytes.HasPrefix(head, []byte(blockMagic[:len(blockMagic)-1]))
}

// put writes the header to the start of b, and sets h.crc.
func (h *header) put(b []byte) {
	le := binary.LittleEndian
	b = append(append(b[:0], blockMagic...), h.version, byte(h.kind))
	b = le.AppendUint16(b, h.flags)
	for _, v := range [...]uint32{h.sequence, h.compressed, h.payload, h.frameCRC, h.previousCRC} {
		b = le.AppendUint32(b, v)
	}
	h.crc = checksum(b)
	le.PutUint32(b[len(b):headerSize], h.crc)
}

// parseHeader checks and decodes the first headerSize bytes of b, which begin with blockMagic.
func parseHeader(b []byte) (header, error) {
	le := binary.LittleEndian
	h := header{
		version: b[16], kind: blockKind(b[17]), flags: le.Uint16(b[18:]), sequence: le.Uint32(b[20:]),
		compressed: le.Uint32(b[24:]), payload: le.Uint32(b[28:]),
		frameCRC: le.Uint32(b[32:]), previousCRC: le.Uint32(b[36:]), crc: le.Uint32(b[40:]),
	}
	switch {
	case h.crc != checksum(b[:40]):
		return h, errors.New("a block's header fails its checksum")
	case h.version < version1 || h.version > Version:
		return h, unsupportedError(fmt.Sprintf("format version %d", h.version))
	case h.payload > maxPayload || h.compressed > maxCompressed:
		return h, fmt.Errorf("a block of %d bytes is over the limit of %d", max(h.payload, h.compressed), maxPayload)
	}
	return h, nil
}

// appendStored appends payload as a zstd frame of raw blocks (RFC 8878, 3.1.1).
// The library has no such level.
func appendStored(b, payload []byte) []byte {
	const maxRawBlock = 128 << 10
	b = append(b, 0x28, 0xb5, 0x2f, 0xfd, 0, 7<<3) // magic, no options, a window of 128 KiB
	for {
		n := min(len(payload), maxRawBlock)
		head := n<<3 | int(flagIf(n == len(payload), 1))
		b = append(append(b, byte(head), byte(head>>8), byte(head>>16)), payload[:n]...)
		payload = payload[n:]
		if len(payload) == 0 {
			return b
		}
	}
}
