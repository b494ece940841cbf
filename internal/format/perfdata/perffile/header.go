package perffile

import (
	"errors"
	"io"
	"math"
	"math/bits"
)

const (
	oldHeaderSize  = 72 // with no features
	fileHeaderSize = 104
	sectionSize    = 16
	// MaxSection bounds a part of the header. Tracing data, the largest, is a few megabytes.
	MaxSection = 256 << 20
)

// section is a range of the input.
type section struct{ start, end int64 }

// header is the header of a recording in file mode.
type header struct {
	start    int64 // in the input
	end      int64 // of the last section
	data     section
	features [4]uint64
	// unfinished is set if perf never came back to write the data's size and the features.
	unfinished bool
}

func (h *header) has(f feature) bool { return h.features[f/64]>>(f%64)&1 != 0 }

// section reads an offset and a size, which it makes small enough to add.
func (h *header) section(c *cursor) section {
	start := h.start + int64(min(c.u64(), math.MaxInt64/4))
	s := section{start, start + int64(min(c.u64(), math.MaxInt64/4))}
	if s.end > s.start {
		h.end = max(h.end, s.end)
	}
	return s
}

// load returns a section of the input, or a headerError if it is not all there.
func (in *input) load(s section, what string) ([]byte, error) {
	if s.end > s.start && s.end > in.size {
		return nil, badHeader("the recording is cut short or damaged: its %s should end at byte %d, "+
			"but it has only %d bytes", what, s.end, in.size)
	} else if s.end-s.start > MaxSection {
		return nil, badHeader("byte %d: the size of its %s is over the limit of %d MiB", s.start, what, MaxSection>>20)
	}
	b := make([]byte, s.end-s.start)
	if n, err := in.at.ReadAt(b, s.start-in.base); n < len(b) && errors.Is(err, io.EOF) {
		return nil, badHeader("the recording is cut short in its %s, at byte %d", what, s.start+int64(n))
	} else if n < len(b) {
		return nil, err
	}
	return b, nil
}

// readHeader reads all of a recording in file mode but its records.
func (r *Recording) readHeader(in *input) (*header, error) {
	h := &header{start: in.offset}
	b, err := in.load(section{h.start, h.start + oldHeaderSize}, "header")
	if err != nil {
		return nil, err
	}
	c := r.cursor(b[magicSize:])
	size, stride := c.u64(), c.u64()
	if size != oldHeaderSize && size < fileHeaderSize || size > math.MaxUint16 {
		return nil, badHeader("byte %d: the header is damaged: its size is %d, where 16, 72 or 104 is expected",
			h.start+magicSize, size)
	}
	h.end = h.start + int64(size)
	attrs := h.section(&c)
	h.data = h.section(&c)
	eventTypes := h.section(&c)
	if size >= fileHeaderSize {
		b, err = in.load(section{h.start + oldHeaderSize, h.start + fileHeaderSize}, "header")
		if err != nil {
			return nil, err
		}
		h.readBitmap(r.cursor(b))
	}
	if err := r.readAttrs(in, h, attrs, stride); err != nil {
		return nil, err
	}
	b, err = in.load(eventTypes, "event types")
	if err == nil {
		for ; len(b) >= eventTypeSize; b = b[eventTypeSize:] {
			r.readEventType(b[:eventTypeSize])
		}
	}
	if h.data.start < h.start+int64(size) {
		return nil, badHeader("the header is damaged: it places the data at byte %d, within itself", h.data.start)
	}
	h.unfinished = h.data.end == h.data.start && !r.hasFeatureTable(in, h)
	if h.unfinished || h.data.end > in.size {
		return h, nil
	}
	err = r.readFeatures(in, h)
	if bad, ok := errors.AsType[headerError](err); ok {
		r.job.CutShortf("%v; all samples were read, but names of events and build IDs may be missing", bad)
		h.end, err = in.size, nil
	}
	return h, err
}

func (h *header) readBitmap(c cursor) {
	for i := range h.features {
		h.features[i] = c.u64()
	}
	// The bitmap is an array of longs, whose size only shows in a bit that is always set.
	if c.order.Big && !h.has(featureHost) && h.has(featureHost+32) {
		for i, word := range h.features {
			h.features[i] = bits.RotateLeft64(word, 32)
		}
	}
}

func (r *Recording) readAttrs(in *input, h *header, attrs section, stride uint64) error {
	b, err := in.load(attrs, "event attributes")
	if err != nil {
		return err
	}
	if stride < minAttrSize+sectionSize || len(b) == 0 || uint64(len(b))%stride != 0 {
		return badHeader("the header is damaged: it has %d bytes of event attributes, of %d bytes each", len(b), stride)
	}
	var loaded int
	for ; len(b) > 0; b = b[stride:] {
		c := r.cursor(b[stride-sectionSize : stride])
		ids, err := in.load(h.section(&c), "event IDs")
		if err != nil {
			return err
		}
		loaded += len(ids)
		if int64(loaded) > in.size {
			return badHeader("the header is damaged: the IDs of its events overlap")
		}
		if err := r.addEvent(b[:stride-sectionSize], ids); err != nil {
			return err
		}
	}
	return nil
}

// hasFeatureTable tells a recording with no records from an unfinished one. Read
// as an offset, the header of a record lies far beyond the end of any file.
func (r *Recording) hasFeatureTable(in *input, h *header) bool {
	b, err := in.load(section{h.data.end, h.data.end + 8}, "features")
	return err == nil && r.Order.U64(b) > uint64(h.data.end-h.start) && r.Order.U64(b) <= uint64(in.size-h.start)
}

func (r *Recording) readFeatures(in *input, h *header) error {
	entry := section{h.data.end, h.data.end}
	for f := range feature(64 * len(h.features)) {
		if !h.has(f) {
			continue
		}
		entry = section{entry.end, entry.end + sectionSize}
		h.end = max(h.end, entry.end)
		b, err := in.load(entry, "table of features")
		if err != nil {
			return err
		}
		c := r.cursor(b)
		place := h.section(&c)
		r.features |= 1 << f
		if !f.wanted() && place.end <= in.size {
			continue
		}
		b, err = in.load(place, "features")
		if err != nil {
			return err
		}
		if !r.readFeature(f, b) {
			r.job.CutShortf("byte %d: feature %d of the header is damaged; names of events or build IDs may be missing",
				place.start, f)
		}
	}
	return nil
}

// walkFile visits the records of a recording in file mode, and leaves the input at what follows it.
func (r *Recording) walkFile(in *input, h *header, file string, visit func(*Record) error) error {
	if h.unfinished {
		r.job.CutShortf("perf was killed before it finished the recording, or is still running; " +
			"the samples that it had written were read")
		in.seek(min(h.data.start, in.size), in.size)
		in.cutReported = true
		return r.walk(in.scanner, file, visit)
	}
	in.seek(min(h.data.start, in.size), min(h.data.end, in.size))
	in.cutReported = h.data.end > in.size
	if in.cutReported {
		r.job.CutShortf("%sthe recording is cut short at byte %d, where its records should go on to byte %d; "+
			"those before the cut were read, but its names of events and build IDs are gone", file, in.size, h.data.end)
	}
	if err := r.walk(in.scanner, file, visit); err != nil {
		return err
	}
	if !in.abandoned && in.fill(magicSize) {
		r.job.CutShortf("%sbyte %d: the recording is cut short by the start of another", file, in.offset)
		in.seek(in.offset, in.size)
		return nil
	}
	in.seek(min(h.end, in.size), in.size)
	in.skipPadding()
	return nil
}

// skipPadding consumes the part of a word that some writers leave after the last feature.
func (in *input) skipPadding() {
	in.fill(2 * magicSize)
	b := in.buffered()
	for n := 1; n < magicSize && n <= len(b); n++ {
		if _, another := hasMagic(b[n:]); (another || n == len(b)) && !isText(b[:n]) {
			in.take(n)
			return
		}
	}
}
