// Package split divides a stream into one for each event, process, thread, command name or value of a label.
//
// There may be thousands of values, so it keeps no file or Writer open for each.
// It gathers a batch of rows, and appends those of each value to one spool as a
// small stream, a segment. A value's segments are later joined into one stream.
package split

import (
	"errors"
	"io"
	"slices"

	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/spill/spool"
	"github.com/profpipe/profpipe/wire"
)

// Key is what a stream is divided by.
type Key string

// The keys, as --split spells them.
const (
	ByEvent Key = "event"
	ByPID   Key = "pid"
	ByTID   Key = "tid"
	ByComm  Key = "comm"
)

// ParseKey reads the value of --split, which may also be "label:KEY".
func ParseKey(text string) (Key, error) {
	label, isLabel := rowkey.Field(text).LabelKey()
	if !slices.Contains([]Key{ByEvent, ByPID, ByTID, ByComm}, Key(text)) && (!isLabel || label == "") {
		return "", errors.New("want one of event, pid, tid, comm, label:KEY")
	}
	return Key(text), nil
}

// Part is the rows that have one value.
type Part struct {
	Value wire.Opt[string]
	// Samples adds up the counts and, for rows that have none, the weights.
	Samples wire.Weight

	batch    []int32 // its rows in the present batch
	segments []segment
	// origins has, for each source that the segments define in turn, its ID in the input.
	origins []wire.SourceID
}

type segment struct{ offset, size int64 }

// Parts is a stream that has been divided.
type Parts struct {
	// List is in the order of the values' first rows.
	List []*Part
	// WordSize is the bits that the widest address of the whole input needs: 32 or 64.
	WordSize int
	// Account is the sum of the input's accounts.
	Account wire.Account

	memory spill.Bytes
	spool  *spool.Buffer
	input  *wire.Tables // of which only the sources are left
}

// Close frees the spool.
func (p *Parts) Close() { p.spool.Close() }

// Read calls use with a Reader of a part's rows, in their order in the input. It
// has the sources of those rows, each with the whole of its account.
func (p *Parts) Read(part *Part, use func(*wire.Reader) error) error {
	joined := spool.New(p.memory / 8)
	defer joined.Close()
	if err := p.join(part, joined); err != nil {
		return err
	}
	return use(wire.NewReader(joined.Reader()))
}

// join is more than concatenation, which would make a recording of each segment.
func (p *Parts) join(part *Part, out io.Writer) error {
	w, err := wire.NewWriterLevel(out, wire.NoCompression)
	if err != nil {
		return err
	}
	p.copyAccount(w, 0, 0)
	sources := map[wire.SourceID]wire.SourceID{}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(part.origins))) {
		sources[id] = w.AddSource(p.input.Source(id))
		p.copyAccount(w, id, sources[id])
	}
	var segments []io.Reader
	for _, s := range part.segments {
		segments = append(segments, io.NewSectionReader(p.spool, s.offset, s.size))
	}
	r := wire.NewReader(io.MultiReader(segments...))
	copier := wire.NewCopier(r, w)
	copier.MapSource = func(id wire.SourceID) wire.SourceID { return sources[part.origins[id-1]] }
	if err := r.Each(copier.Copy); err != nil {
		return err
	}
	return w.Close()
}

func (p *Parts) copyAccount(w *wire.Writer, from, to wire.SourceID) {
	w.AddAccount(to, p.input.Account(from))
	for _, note := range p.input.Notes(from) {
		w.AddNote(to, note)
	}
}
