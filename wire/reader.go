package wire

import (
	"errors"
	"fmt"
	"io"
)

// Reader reads one stream, or several that were concatenated.
type Reader struct {
	// Salvage, if set, is asked about each damaged stream. If it returns true,
	// the stream's account is marked CutShort and reading resumes at the next
	// stream; otherwise Next returns the error. Input with no stream at all is
	// an error regardless.
	Salvage func(*DamageError) bool
	// PassUnknown is for a stage that copies rows one by one. Set before the first row, it has the Reader hand on
	// what a later version added: as each record's [Extension], and as rows for which [RowKind.Known] is false.
	// Without it those are skipped. Either way, [Reader.Dropped] says what was lost.
	PassUnknown bool

	open       func() (name string, in io.Reader, err error)
	blocks     blockReader
	opened     bool
	started    bool // some stream has begun
	lastDamage error
	err        error

	tables        *Tables
	sourceBase    SourceID
	version       uint8 // of the present stream
	definitions   section
	rows          rows
	flatStacks    flatStacks
	unknown       unknown
	generationEnd []*func() error
}

// NewReader returns a Reader of in.
func NewReader(in io.Reader) *Reader {
	return NewMultiReader(func() (string, io.Reader, error) {
		if in == nil {
			return "", nil, io.EOF
		}
		only := in
		in = nil
		return "", only, nil
	})
}

// NewMultiReader returns a Reader of several inputs in turn. It calls open for
// the next one when it has finished with the last, until open returns io.EOF.
// Errors give an input's name, and count bytes from its start.
func NewMultiReader(open func() (name string, in io.Reader, err error)) *Reader {
	return &Reader{open: open, tables: newTables()}
}

// Tables returns the definitions that rows refer to. The pointer never changes.
func (r *Reader) Tables() *Tables { return r.tables }

// Buffered returns the number of rows that Next can give without reading input.
// A stage that wants to be live flushes its output when this is 0.
func (r *Reader) Buffered() int { return r.rows.records }

// OnGenerationEnd has Next call f while the IDs of a generation are good for the
// last time, which includes the end of the input, until cancel is called. A stage
// can thus add up by ID, and look at the definitions only then.
func (r *Reader) OnGenerationEnd(f func() error) (cancel func()) {
	r.generationEnd = append(r.generationEnd, &f)
	return func() { f = nil }
}

// Next decodes the following row into s, reusing the memory of s.Branches and s.Fields.
// It returns io.EOF only after the end block of the last stream.
func (r *Reader) Next(s *Sample) error {
	for r.err == nil {
		var err error
		switch {
		case r.rows.records == 0:
			err = r.readBlock()
		case !r.decodeRow(s):
			err = r.blocks.damage(fmt.Errorf("row section: %w", r.rows.err))
		case s.Kind.Known() || r.PassUnknown:
			return nil
		default:
			r.unknown.rows++
		}
		if err != nil {
			r.rows.records = 0
			r.err = r.salvage(err)
		}
	}
	return r.err
}

// decodeRow reports whether the next row of the block is whole.
func (r *Reader) decodeRow(s *Sample) bool {
	var flat *flatStacks
	if r.version == version1 {
		flat = &r.flatStacks
	}
	r.rows.records--
	r.rows.decode(s, flat, r.tables)
	if len(r.rows.later) > 0 {
		s.Extension = r.extension(&r.rows.section)
	}
	return r.rows.err == nil
}

// Each calls f with every remaining row, which is good only during the call.
// It returns nil at the end of the input.
func (r *Reader) Each(f func(*Sample) error) error {
	var s Sample
	for {
		if err := r.Next(&s); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := f(&s); err != nil {
			return err
		}
	}
}

// Release frees the Reader's buffers, and all definitions but the sources. A stage that
// has more to do after the last row can thus use that memory. Next then fails.
func (r *Reader) Release() {
	t := r.tables
	*t = Tables{generation: t.generation, sources: t.sources, notes: t.notes, onReset: t.onReset}
	t.nextGeneration()
	r.blocks, r.rows, r.definitions, r.flatStacks = blockReader{}, rows{}, section{}, flatStacks{}
	r.err = errClosed
}

// salvage returns nil if reading can go on after err.
func (r *Reader) salvage(err error) error {
	var damage *DamageError
	if !errors.As(err, &damage) || r.Salvage == nil || !r.Salvage(damage) {
		return err
	}
	r.lastDamage = err
	// Recordings follow one another, so the damage is to the stream's last.
	source := SourceID(r.tables.Sources())
	if !r.blocks.inStream || source == r.sourceBase {
		source = 0
	}
	r.tables.sources.addAccount(source, Account{CutShort: true})
	r.opened = r.blocks.skipToStart()
	return nil
}

func (r *Reader) readBlock() error {
	if !r.opened {
		return r.openNext()
	}
	h, payload, err := r.blocks.next()
	if errors.Is(err, io.EOF) {
		r.opened = false
		return nil
	} else if err != nil {
		return err
	}
	if h.kind == startBlock || h.flags&blockNewGeneration != 0 {
		if err := r.endGeneration(); err != nil {
			return err
		}
		r.tables.nextGeneration()
		r.flatStacks.reset()
	}
	switch h.kind {
	case startBlock:
		r.started, r.version, r.sourceBase = true, h.version, SourceID(r.tables.Sources())
	case dataBlock:
		r.rows.startBlock()
		err = eachPart(payload, r.version, r.readSection)
	case endBlock:
	default:
		if h.flags&blockRequired != 0 {
			err = unsupportedError(fmt.Sprintf("block kind %d", h.kind))
		}
	}
	if err != nil {
		return r.blocks.damage(err)
	}
	return nil
}

func (r *Reader) openNext() error {
	name, in, err := r.open()
	switch {
	case err == nil:
		r.blocks.open(name, in)
		r.opened = true
	case !errors.Is(err, io.EOF):
	case !r.started && r.lastDamage != nil:
		r.Salvage, err = nil, r.lastDamage
	default:
		if failure := r.endGeneration(); failure != nil {
			err = failure
		}
	}
	return err
}

func (r *Reader) endGeneration() error {
	for _, f := range r.generationEnd {
		if *f != nil {
			if err := (*f)(); err != nil {
				return err
			}
		}
	}
	return nil
}
