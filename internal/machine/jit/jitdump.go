package jit

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode"
	"unicode/utf8"
	"unique"

	"github.com/profpipe/profpipe/wire"
)

// The format is that of Linux's tools/perf/Documentation/jitdump-specification.txt.
const (
	dumpMagic      = 0x4a695444
	dumpHeaderSize = 40
	flagCycleTimes = 1

	recordHeaderSize = 16
	recordLoad       = 0
	recordMove       = 1
	recordLines      = 2
	recordUnwinding  = 4

	// maxLinesRecord is the largest table of lines or unwinding rules of one function, in bytes.
	maxLinesRecord = 16 << 20

	// V8 is known by the padding in its header. It adds the size of an ELF header
	// to the addresses of lines, to suit the files that perf inject makes.
	v8Padding  = 0xdeadbeef
	v8LineBias = 64
)

// dumpParser reads a jitdump.
type dumpParser struct {
	order      binary.ByteOrder // nil before the header
	cycleTimes bool
	lineBias   uint64

	at   int64 // of the next record
	cut  bool  // only part of that record is there
	body []byte

	lines   []line // for the next load
	linesOf uint64 // at this address
	ehFrame string // for the next load too
}

func (d *dumpParser) timed() bool { return !d.cycleTimes }

func (*dumpParser) isUnfinished(codeID) bool { return false }

func (d *dumpParser) flaw() error {
	if d.cut {
		return fmt.Errorf("cut short in the record at byte %d", d.at)
	}
	return nil
}

func (d *dumpParser) parse(rest *io.SectionReader, to *index) (int64, error) {
	start, end := d.at, d.at+rest.Size()
	r := bufio.NewReaderSize(rest, 64<<10)
	for d.cut = false; d.at < end && !d.cut; {
		size, err := d.next(r, end-d.at, to)
		if err != nil {
			return 0, fmt.Errorf("byte %d: %w", d.at, err)
		}
		d.at, d.cut = d.at+size, size == 0
	}
	return d.at - start, nil
}

// next reads the header or a record, and returns its size, or 0 if that is more than is left.
func (d *dumpParser) next(r *bufio.Reader, left int64, to *index) (int64, error) {
	if d.order == nil {
		return d.header(r, left)
	}
	if left < recordHeaderSize {
		return 0, nil
	}
	head, err := r.Peek(recordHeaderSize)
	if err != nil {
		return 0, err
	}
	kind, size := d.order.Uint32(head), int64(d.order.Uint32(head[4:]))
	time := wire.Nanos(d.order.Uint64(head[8:]))
	if size > left {
		return 0, nil
	}
	least, most := extent(kind)
	if size < least {
		return 0, fmt.Errorf("a record of kind %d has only %d bytes", kind, size)
	}
	d.body = slices.Grow(d.body[:0], int(min(size, most)))[:min(size, most)]
	if _, err := io.ReadFull(r, d.body); err != nil {
		return 0, err
	}
	if _, err := r.Discard(int(size) - len(d.body)); err != nil {
		return 0, err
	}
	switch body := d.body[recordHeaderSize:]; kind {
	case recordLoad:
		err = d.load(body, time, to)
	case recordMove:
		d.move(body, time, to)
	case recordLines:
		d.linesOf, d.lines = d.order.Uint64(body), d.parseLines(body)
	case recordUnwinding:
		d.ehFrame = d.parseUnwinding(body)
	}
	return size, err
}

// extent returns the least size of a kind of record, and how much of it is of use.
func extent(kind uint32) (least, most int64) {
	switch kind {
	case recordLoad:
		return recordHeaderSize + 40, maxName
	case recordMove:
		return recordHeaderSize + 48, recordHeaderSize + 48
	case recordLines:
		return recordHeaderSize + 16, maxLinesRecord
	case recordUnwinding:
		return recordHeaderSize + 24, maxLinesRecord
	}
	return recordHeaderSize, recordHeaderSize
}

func (d *dumpParser) header(r *bufio.Reader, left int64) (int64, error) {
	if left < dumpHeaderSize {
		return 0, nil
	}
	head, err := r.Peek(dumpHeaderSize)
	if err != nil {
		return 0, err
	}
	var order binary.ByteOrder = binary.LittleEndian
	if order.Uint32(head) != dumpMagic {
		order = binary.BigEndian
	}
	size := int64(order.Uint32(head[8:]))
	if order.Uint32(head) != dumpMagic || size < dumpHeaderSize {
		return 0, errors.New("not a jitdump")
	} else if size > left {
		return 0, nil
	}
	d.order, d.cycleTimes = order, order.Uint64(head[32:])&flagCycleTimes != 0
	if order.Uint32(head[16:]) == v8Padding {
		d.lineBias = v8LineBias
	}
	_, err = r.Discard(int(size))
	return size, err
}

// load reads a pid, a tid, two addresses, a size, an index and a name.
func (d *dumpParser) load(body []byte, time wire.Nanos, to *index) error {
	name, _, ended := bytes.Cut(body[40:], []byte{0})
	if !ended {
		return fmt.Errorf("a function's name has no end within its record, or within the limit of %d MiB",
			maxName>>20)
	}
	c := code{start: d.order.Uint64(body[16:]), size: d.order.Uint64(body[24:]), time: time, name: string(name)}
	c.ehFrame, d.ehFrame = d.ehFrame, ""
	if d.linesOf == c.start {
		c.lines, d.lines = d.lines, nil
	}
	to.add(c, cellOfSerial(d.order.Uint64(body[32:])))
	return nil
}

// parseUnwinding reads three sizes: of the tables, of the .eh_frame_hdr among them, and of their copy in memory.
// It returns the .eh_frame, which runtimes write first, as perf expects, though the specification has it second.
func (d *dumpParser) parseUnwinding(body []byte) string {
	size, headerSize, tables := d.order.Uint64(body), d.order.Uint64(body[8:]), body[24:]
	if size > uint64(len(tables)) || headerSize > size {
		return ""
	}
	return unique.Make(string(tables[:size-headerSize])).Value() // Python's functions all have the same
}

// move reads a pid, a tid, an address, the old and new addresses, a size and an index.
func (d *dumpParser) move(body []byte, time wire.Nanos, to *index) {
	size, codeIndex := d.order.Uint64(body[32:]), d.order.Uint64(body[40:])
	c := to.withSerial(codeIndex)
	to.add(code{start: d.order.Uint64(body[16:]), size: size, time: time})
	c.start, c.size, c.time = d.order.Uint64(body[24:]), size, time
	to.add(c, cellOfSerial(codeIndex))
}

// parseLines reads an address, a count, and for each line an address, a number, a
// discriminator and a file. It returns nothing unless they fill the record and
// the files are text: Node.js 20 writes freed memory in their place.
func (d *dumpParser) parseLines(body []byte) []line {
	const fixedSize, sameFile = 16, "\xff"
	start, count, rest := d.order.Uint64(body), d.order.Uint64(body[8:]), body[16:]
	var lines []line
	var file string
	for range count {
		if len(rest) < fixedSize {
			return nil
		}
		name, after, ended := bytes.Cut(rest[fixedSize:], []byte{0})
		if !ended {
			return nil
		}
		if string(name) != sameFile && string(name) != file {
			if !utf8.Valid(name) || bytes.ContainsFunc(name, unicode.IsControl) {
				return nil
			}
			file = unique.Make(string(name)).Value()
		}
		lines = append(lines, line{d.order.Uint64(rest) - d.lineBias - start, file, d.order.Uint32(rest[8:])})
		rest = after
	}
	if len(rest) >= 8 { // more than padding
		return nil
	}
	slices.SortStableFunc(lines, func(a, b line) int { return cmp.Compare(a.offset, b.offset) })
	return slices.Clip(lines)
}
