package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
)

// A payload is a run of parts, each a header and its bytes. At the top they are
// sections; a section is a record count and then its columns.

const maxRecords = 1 << 22 // in one section

var errShortPayload = errors.New("its payload ends early")

// unsupportedError is a feature of a later version. Salvage does not pass over it.
type unsupportedError string

func (e unsupportedError) Error() string {
	return "the stream needs " + string(e) + ", which this version does not know; upgrade profpipe"
}

// part is a section or a column.
type part struct {
	tag   uint32
	shape shape
	table sectionTag // that a column of references refers to
	data  []byte
	start int // of data, in what eachPart was given
}

func (p part) appendHeader(b []byte, size int) []byte {
	b = binary.AppendUvarint(b, uint64(p.tag))
	b = append(b, byte(p.shape))
	if p.shape == oneReference {
		b = binary.AppendUvarint(b, uint64(p.table))
	}
	return binary.AppendUvarint(b, uint64(size))
}

// eachPart calls visit for each part in b, which is in the given version of the format.
func eachPart(b []byte, version uint8, visit func(part) error) error {
	for in := (column{data: b}); in.at < len(b); {
		var p part
		tag, table := in.get(), uint64(0)
		if version == version1 {
			tag, p.shape = splitVersion1Tag(tag)
		} else {
			p.shape = shapeOf(in.get())
		}
		if p.shape == oneReference {
			table = in.get()
		}
		p.tag, p.table, p.data = uint32(tag), sectionTag(table), in.getText()
		p.start = in.at - len(p.data)
		if in.short || max(tag, table) > math.MaxUint32 {
			return errShortPayload
		}
		if err := visit(p); err != nil {
			return err
		}
	}
	return nil
}

// shapeOf takes a shape that is itself of a later version for one that can only be skipped.
func shapeOf(stored uint64) shape {
	if stored > uint64(oneReference) {
		return optional
	}
	return shape(stored)
}

// appendTo appends the section to a payload, leaving out columns of zeros.
func (s *section) appendTo(payload []byte) []byte {
	if s.records == 0 {
		return payload
	}
	layout := schemaOf(s.tag)
	parts := make([]part, 0, 32)
	for c := range s.columns {
		parts = append(parts, part{tag: uint32(c), shape: layout.columns[c], data: s.columns[c].data})
	}
	for i := range s.later {
		parts = append(parts, s.later[i].finish(s.records))
	}
	parts = slices.DeleteFunc(parts, func(p part) bool { return allZero(p.data) })

	var scratch [3 * binary.MaxVarintLen64]byte
	size := len(binary.AppendUvarint(scratch[:0], uint64(s.records)))
	for _, p := range parts {
		size += len(p.appendHeader(scratch[:0], len(p.data))) + len(p.data)
	}
	payload = part{tag: uint32(s.tag), shape: layout.shape}.appendHeader(payload, size)
	payload = binary.AppendUvarint(payload, uint64(s.records))
	for _, p := range parts {
		payload = p.appendHeader(payload, len(p.data))
		payload = append(payload, p.data...)
	}
	return payload
}

// load readies s, whose memory it reuses, to decode a section.
func (r *Reader) load(s *section, p part) error {
	tag := sectionTag(p.tag)
	layout := schemaOf(tag)
	records, size := binary.Uvarint(p.data)
	if size <= 0 {
		return errShortPayload
	}
	if records > maxRecords {
		return fmt.Errorf("%d %s records are over the limit of %d", records, layout.name, maxRecords)
	}
	*s = section{
		tag: tag, decoding: true, version: r.version, records: int(records),
		sourceBase: r.sourceBase, columns: s.columns[:0],
	}
	for range layout.columns {
		s.columns = append(s.columns, absentColumn())
	}
	known := len(layout.columns)
	if r.version == version1 {
		known = layout.inVersion1
	}
	var next uint64
	return eachPart(p.data[size:], r.version, func(c part) error {
		switch {
		case uint64(c.tag) < next:
			return fmt.Errorf("%s column %d is out of order", layout.name, c.tag)
		case int64(c.tag) < int64(known):
			s.columns[c.tag] = column{data: c.data}
		case c.shape == required:
			return unsupportedError(fmt.Sprintf("%s column %d", layout.name, c.tag))
		default:
			r.meetColumn(s, c)
		}
		next = uint64(c.tag) + 1
		return nil
	})
}

// readSection adds a section's definitions to the tables, or readies its rows for Next.
func (r *Reader) readSection(p part) error {
	tag := sectionTag(p.tag)
	known := tag < sectionCount && (r.version != version1 || schema[tag].inVersion1 > 0)
	switch {
	case !known && p.shape == required:
		return unsupportedError(fmt.Sprintf("section %d", tag))
	case !known && p.shape != optionalTable:
		r.unknown.drop(unknownPart{table: tag, isTable: true})
		return nil
	case tag == rowSection && r.rows.records > 0:
		return errors.New("it has two sections of rows")
	case tag == rowSection:
		return r.load(&r.rows.section, p)
	case !known:
		r.unknown.meet(unknownPart{table: tag, isTable: true})
	}
	s := &r.definitions
	if err := r.load(s, p); err != nil {
		return err
	}
	for ; s.records > 0 && s.err == nil; s.records-- {
		switch {
		case tag != stackSection:
			s.define(r.tables, r.extension(s))
		case r.version == version1:
			r.flatStacks.define(s, r.tables)
		default:
			r.rows.runEnds.add(s.defineRun(r.tables))
		}
		if err := r.tables.checkSize(); err != nil {
			return err
		}
	}
	if err := s.failure(); err != nil {
		return fmt.Errorf("%s section: %w", schemaOf(tag).name, err)
	}
	return nil
}
