package perffile

import (
	"bytes"
	"fmt"

	"github.com/profpipe/profpipe/internal/format/ingest"
)

// maxType is far above the types that vendors have added.
const maxType = 1<<16 - 1

// walker divides one run of bytes into records.
type walker struct {
	*Recording
	in     *scanner
	file   string // begins each message, if the recording has several files
	visit  func(*Record) error
	latest Record
}

// walk visits records up to the end of s, or the start of another recording.
func (r *Recording) walk(s *scanner, file string, visit func(*Record) error) error {
	w := &walker{Recording: r, in: s, file: file, visit: visit}
	for {
		rec := w.next()
		if rec == nil {
			return s.failure()
		}
		if rec.Type == TypeCompressed || rec.Type == TypeCompressed2 {
			return w.inflate(rec)
		}
		if err := w.handle(rec); err != nil {
			return err
		}
	}
}

// next returns the following record, or nil if there is no whole one.
func (w *walker) next() *Record {
	s := w.in
	for !s.abandoned && s.fill(1) {
		whole, b := s.fill(headerSize), s.buffered()
		if !whole || w.Order.U32(b) > 0xff {
			if _, another := hasMagic(b); another {
				break
			} else if s == w.shared && w.skipText() {
				continue
			}
			b = s.buffered()
		}
		if !whole {
			w.cut()
			break
		}
		size := int(w.Order.U16(b[6:]))
		if size < headerSize {
			w.abandon("byte %d: the recording is damaged: a record states a size of %d; "+
				"only what came before it was read", s.offset, size)
			break
		} else if !s.fill(size) {
			w.cut()
			break
		}
		offset := s.offset
		if kind := w.Order.U32(s.buffered()); kind > maxType {
			w.job.CutShortf("%sbyte %d: the recording is damaged: a record's type is %#x, "+
				"and its %d bytes were skipped", w.file, offset, kind, size)
		}
		w.latest.split(s.take(size), w.Order)
		w.latest.Offset = offset
		return &w.latest
	}
	return nil
}

func (w *walker) abandon(format string, args ...any) {
	w.in.abandoned = true
	w.job.CutShortf("%s"+format, append([]any{w.file}, args...)...)
}

func (w *walker) cut() {
	if s := w.in; s.cutReported || s.failure() != nil {
		s.abandoned = true
	} else {
		w.abandon("the recording is cut short within a record, at byte %d; the records before it were read",
			s.offset+int64(len(s.buffered())))
	}
}

// handle visits a record, and consumes the bytes that follow some types outside their stated size.
func (w *walker) handle(rec *Record) error {
	if rec.Type < TypeAttr {
		return w.visit(rec)
	}
	if err := w.readOwnRecord(rec); err != nil {
		return err
	}
	if err := w.visit(rec); err != nil {
		return err
	}
	c, whole := w.cursor(rec.Body), true
	switch rec.Type {
	case TypeAuxtrace:
		whole = w.in.pass(c.u64(), func([]byte) {})
	case TypeTracingData:
		size := c.u32()
		if size > MaxSection {
			return fmt.Errorf("%sbyte %d: the tracing data is over the limit of %d MiB", w.file, rec.Offset,
				MaxSection>>20)
		}
		var data []byte
		whole = w.in.pass(uint64(size), func(b []byte) { data = append(data, b...) })
		if whole && !w.readFeature(featureTracingData, data) {
			w.Malformed(rec)
		}
	default:
	}
	if !whole {
		w.cut()
	}
	return nil
}

// skipText consumes text that stands in place of a record, and reports whether there was any.
// It gets there when perf's messages or the workload's output share the recording's pipe.
func (w *walker) skipText() bool {
	s := w.in
	for bytes.IndexByte(s.buffered(), 0) < 0 && s.fill(len(s.buffered())+1) {
		continue // the type of the next record ends the text
	}
	text := untilNUL(s.buffered())
	if n := leadingText(s.buffered()); n > 0 {
		text = text[:n]
	} else if len(text) > 0 && len(text) < len(s.buffered()) && !w.Order.Big {
		text = text[:len(text)-1] // the low byte of that type
	}
	if !isText(text) || len(text) < headerSize && !bytes.HasSuffix(text, []byte("\n")) {
		return false
	}
	// The type of an MMAP2 record that was cut, or of a vendor's record, may begin like the end of a line.
	if rest := s.buffered()[len(text):]; len(text) == 1 && (len(rest) < 4 || !Type(w.Order.U32(rest)).Known()) {
		return false
	}
	reportText(w.job, s.offset, text)
	s.take(len(text))
	return true
}

func isText(b []byte) bool {
	for _, c := range b {
		if c < ' ' && (c < '\a' || c > '\r') && c != '\x1b' || c > '\xf4' {
			return false
		}
	}
	return true
}

func reportText(j *ingest.Job, offset int64, text []byte) {
	j.Account.UnparsedLines += uint64(bytes.Count(bytes.TrimSpace(text), []byte("\n")) + 1)
	j.Log.Repeatf("%s: byte %d: skipped text that leaked into the recording, "+
		"as happens with 2>&1 or -o /dev/stdout in place of -o -: %.60q",
		j.Name, offset, text)
}
