package split

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"unsafe"

	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/machine/addrmap"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/eventname"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/spill/spool"
	"github.com/profpipe/profpipe/wire"
)

const (
	maxParts = 100_000
	// Larger batches would save little more.
	maxBatch = 32 * spill.MiB
	// segmentSize bounds the tables of a segment, which are in memory beside those of its part.
	segmentSize = 1 << 20

	rowCost    = spill.Bytes(unsafe.Sizeof(wire.Sample{})) + 4
	branchCost = spill.Bytes(unsafe.Sizeof(wire.Branch{}))
	fieldCost  = spill.Bytes(unsafe.Sizeof(wire.Field{}))
)

// Divide reads the job's input to its end, and keeps the events that the job asks for. Close the result.
func Divide(j *render.Job, key Key) (*Parts, error) {
	t := j.In.Tables()
	d := divider{
		Parts: &Parts{memory: j.Memory, spool: spool.New(j.Memory / 8)},
		key:   key, in: j.In, events: cost.NewEvents(cost.Query{In: j.In, Log: j.Log, Events: j.Events}),
		width:   addrmap.NewWidth(t),
		byValue: map[wire.Opt[string]]*Part{},
	}
	d.ofEvent = wire.NewCache(t, func(id wire.EventID) *Part {
		name := t.Event(id).Name
		if share, ok := eventname.AcrossPMUs(name); ok {
			name = share.Whole
		}
		return d.part(wire.Opt[string]{Value: name, Known: name != ""})
	})
	d.ofThread = wire.NewCache(t, func(id wire.ThreadID) *Part { return d.part(key.valueOf(t.Thread(id))) })
	if label, ok := rowkey.Field(key).LabelKey(); ok {
		d.ofLabels = wire.NewCache(t, func(id wire.LabelsID) *Part {
			return d.part(rowkey.LabelValues(t.Labels(id), label))
		})
	}
	defer j.In.OnGenerationEnd(d.flush)()
	if err := cmp.Or(j.In.Each(d.add), d.events.Unmatched()); err != nil {
		d.Close()
		return nil, err
	}
	j.In.Release()
	d.input = t
	d.WordSize, d.Account = d.width.Bits(), t.TotalAccount()
	return d.Parts, nil
}

func (k Key) valueOf(t wire.Thread) wire.Opt[string] {
	id := t.PID
	switch k {
	case ByComm:
		return t.Comm
	case ByTID:
		id = t.TID
	}
	if !id.Known {
		return wire.Opt[string]{}
	}
	return wire.Some(strconv.Itoa(int(id.Value)))
}

type divider struct {
	*Parts
	key      Key
	in       *wire.Reader
	events   *cost.Events
	width    *addrmap.Width
	copier   *wire.Copier // made for the first segment
	byValue  map[wire.Opt[string]]*Part
	ofEvent  *wire.Cache[wire.EventID, *Part]
	ofThread *wire.Cache[wire.ThreadID, *Part]
	ofLabels *wire.Cache[wire.LabelsID, *Part] // nil unless the key is a label

	// The batch.
	rows     []wire.Sample
	branches []wire.Branch
	touched  []*Part
	used     spill.Bytes
}

func (d *divider) part(value wire.Opt[string]) *Part {
	p := d.byValue[value]
	if p == nil {
		p = &Part{Value: value}
		d.byValue[value], d.List = p, append(d.List, p)
	}
	return p
}

func (d *divider) add(s *wire.Sample) error {
	d.width.See(s.Stack)
	if d.events.Of(s.Event) == nil {
		return nil
	}
	var p *Part
	switch {
	case d.key == ByEvent:
		p = d.ofEvent.Get(s.Event)
	case d.ofLabels != nil:
		p = d.ofLabels.Get(s.Labels)
	default:
		p = d.ofThread.Get(s.Thread)
	}
	if len(d.List) > maxParts {
		return fmt.Errorf("--split %s would write more than the limit of %d files; select some with prof-filter",
			d.key, maxParts)
	}
	if s.Kind == wire.KindSample {
		var err error
		p.Samples, err = p.Samples.Add(spill.TotalsOf(s).Samples())
		if err != nil {
			return err
		}
	}
	if len(p.batch) == 0 {
		d.touched = append(d.touched, p)
	}
	p.batch = append(p.batch, int32(len(d.rows)))
	d.keep(s)
	if d.used >= min(d.memory/3, maxBatch) {
		return d.flush()
	}
	return nil
}

// keep adds a row to the batch, with copies of its lists, which are the Reader's memory.
func (d *divider) keep(s *wire.Sample) {
	row := *s
	d.branches = append(d.branches, s.Branches...)
	row.Branches = slices.Clip(d.branches[len(d.branches)-len(s.Branches):])
	row.Fields = slices.Clone(s.Fields)
	d.used += rowCost + branchCost*spill.Bytes(len(s.Branches))
	for i := range row.Fields {
		row.Fields[i].Text = slices.Clone(row.Fields[i].Text)
		d.used += fieldCost + spill.Bytes(len(row.Fields[i].Text))
	}
	d.rows = append(d.rows, row)
}

func (d *divider) flush() error {
	for _, p := range d.touched {
		for len(p.batch) > 0 {
			if err := d.writeSegment(p); err != nil {
				return err
			}
		}
		p.batch = nil
	}
	d.rows, d.branches, d.touched = d.rows[:0], d.branches[:0], d.touched[:0]
	d.used = 0
	return nil
}

// writeSegment takes rows off the front of a part's batch.
func (d *divider) writeSegment(p *Part) error {
	offset := d.spool.Size()
	w, err := wire.NewWriterLevel(d.spool, wire.NoCompression)
	if err != nil {
		return err
	}
	if d.copier == nil {
		d.copier = wire.NewCopier(d.in, w)
	}
	d.copier.TurnTo(w)
	d.copier.MapSource = func(id wire.SourceID) wire.SourceID {
		p.origins = append(p.origins, id)
		return w.AddSource(wire.Source{})
	}
	for ; len(p.batch) > 0 && w.Tables().Size() < segmentSize; p.batch = p.batch[1:] {
		if err := d.copier.Copy(&d.rows[p.batch[0]]); err != nil {
			return err
		}
	}
	if err := w.Close(); err != nil {
		return err
	}
	p.segments = append(p.segments, segment{offset, d.spool.Size() - offset})
	return nil
}
