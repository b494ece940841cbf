package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// A payload is a run of parts, each a tag, a length and that many bytes. At the
// top they are sections; a section is a record count and then its columns.

const maxRecords = 1 << 22 // in one section

var (
	errShortPayload = errors.New("its payload ends early")
	errSummaryRow   = errors.New("a branch or range row must have exactly one branch")
)

// unsupportedError is a feature of a later version. Salvage does not pass over it.
type unsupportedError string

func (e unsupportedError) Error() string {
	return "the stream needs " + string(e) + ", which this version does not know; upgrade profpipe"
}

// appendPartHeader marks the part as required, as all of this version's are.
func appendPartHeader(b []byte, tag uint8, size int) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(b, uint64(tag)<<1|1), uint64(size))
}

// appendTo appends the section to a payload, leaving out columns of zeros.
func (s *section) appendTo(payload []byte, tag sectionTag) []byte {
	if s.records == 0 {
		return payload
	}
	var scratch [2 * binary.MaxVarintLen64]byte
	size := len(binary.AppendUvarint(scratch[:0], uint64(s.records)))
	for c, data := range s.columns {
		if allZero(data) {
			s.columns[c] = data[:0]
		} else {
			size += len(appendPartHeader(scratch[:0], uint8(c), len(data))) + len(data)
		}
	}
	payload = binary.AppendUvarint(appendPartHeader(payload, uint8(tag), size), uint64(s.records))
	for c, data := range s.columns {
		if len(data) > 0 {
			payload = append(appendPartHeader(payload, uint8(c), len(data)), data...)
		}
	}
	return payload
}

// eachPart calls visit for each part whose tag is below known. It skips other
// optional parts, and refuses other required ones as the given kind of thing.
func eachPart(b []byte, known uint64, kind string, visit func(tag uint64, data []byte) error) error {
	for next := uint64(0); len(b) > 0; {
		head, n := binary.Uvarint(b)
		size, m := binary.Uvarint(b[max(n, 0):])
		if n <= 0 || m <= 0 || size > uint64(len(b)-n-m) {
			return errShortPayload
		}
		tag, required, data := head>>1, head&1 != 0, b[n+m:][:size]
		b = b[n+m+len(data):]
		switch {
		case tag < next:
			return fmt.Errorf("%s %d is out of order", kind, tag)
		case tag < known:
			if err := visit(tag, data); err != nil {
				return err
			}
		case required:
			return unsupportedError(fmt.Sprintf("%s %d", kind, tag))
		}
		next = tag + 1
	}
	return nil
}

// load readies s to decode the section in data.
func (s *section) load(tag sectionTag, data []byte, sourceBase SourceID) error {
	records, n := binary.Uvarint(data)
	if n <= 0 {
		return errShortPayload
	}
	if records > maxRecords {
		return fmt.Errorf("%d %s records are over the limit of %d", records, schema[tag].name, maxRecords)
	}
	*s = section{decoding: true, records: int(records), sourceBase: sourceBase}
	return eachPart(data[n:], uint64(schema[tag].columns), schema[tag].name+" column", func(c uint64, data []byte) error {
		s.columns[c] = data
		return nil
	})
}

// define decodes all the records of a loaded section into t.
func (s *section) define(tag sectionTag, t *Tables) error {
	var (
		lines []Line
		own   []FrameID
	)
	for ; s.records > 0 && s.err == nil; s.records-- {
		switch tag {
		case sourceSection:
			var v Source
			s.sourceRecord(&v)
			t.appendSource(v)
		case threadSection:
			var v Thread
			s.thread(&v, t)
			t.appendThread(v)
		case eventSection:
			var v Event
			s.event(&v)
			t.appendEvent(v)
		case objectSection:
			var v Object
			s.object(&v)
			t.appendObject(v)
		case mappingSection:
			var v Mapping
			s.mapping(&v, t)
			t.appendMapping(v)
		case functionSection:
			var v Function
			s.function(&v)
			t.appendFunction(v)
		case frameSection:
			v := Frame{Lines: lines}
			s.frame(&v, t)
			t.appendFrame(keyOf(&v), v.Lines)
			lines = v.Lines
		case stackSection:
			v, id := stackRecord{own: own}, StackID(len(t.stackEnds)-1)
			s.stack(&v, id, t)
			t.appendStack(v.frames(id, t))
			own = v.own
		case labelsSection:
			var v []Label
			s.labels(&v)
			t.appendLabels(v)
		case noteSection:
			var v sourceNote
			s.note(&v, t)
			t.addNote(v.source, v.Note)
		case accountSection:
			var v sourceAccount
			s.account(&v, t)
			t.accounts[v.source].Add(v.Account)
		}
		if t.size > maxTablesSize || t.Sources() > maxSources {
			return fmt.Errorf("its definitions are over the limit of %d MiB and %d recordings", maxTablesSize>>20, maxSources)
		}
	}
	if s.err != nil {
		return fmt.Errorf("%s section: %w", schema[tag].name, s.err)
	}
	return nil
}
