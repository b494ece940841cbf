package speedscope

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/jsonscan"
	"github.com/profpipe/profpipe/wire"
)

// frameIndex is a place in the file's list of frames.
type frameIndex uint32

// rowWriter turns the profiles of a document into rows.
type rowWriter struct {
	job      *ingest.Job
	document *document
	source   wire.SourceID
	meanings *wire.Cache[frameIndex, meaning]

	// Of the current profile.
	unit   unit
	thread wire.Thread
	open   []int64 // indexes of frames, from the root

	frames []wire.FrameID
	row    wire.Sample
}

var errTooDeep = fmt.Errorf("a stack is deeper than the limit of %d frames", wire.MaxStackDepth)

func newRowWriter(j *ingest.Job, d *document, source wire.SourceID) *rowWriter {
	meanings := wire.NewCache(j.Out.Tables(), func(i frameIndex) meaning { return d.meaningOf(&d.frames[i], j.Out) })
	return &rowWriter{job: j, document: d, source: source, meanings: meanings}
}

func (w *rowWriter) start(p *fileProfile, u unit) {
	w.unit, w.thread, w.open, w.row = u, w.document.threadOf(p), w.open[:0], wire.Sample{}
	w.thread.Source = w.source
}

// write writes a row with the open frames.
func (w *rowWriter) write(weight wire.Weight) error {
	thread := w.thread
	w.frames, w.row.Labels = w.frames[:0], 0
	for _, index := range slices.Backward(w.open) {
		if index >= int64(len(w.document.frames)) {
			w.job.Account.Skipped++
			return nil
		}
		switch m := w.meanings.Get(frameIndex(index)); m.role {
		case isCode:
			w.frames = append(w.frames, m.frame)
		case isState:
			w.row.Labels = m.labels
		case isThread: // the innermost counts, as py-spy puts a process's parents above it
			thread.PID = cmp.Or(thread.PID, m.thread.PID)
			thread.TID = cmp.Or(thread.TID, m.thread.TID)
			thread.Comm = cmp.Or(thread.Comm, m.thread.Comm)
		}
	}
	out := w.job.Out
	w.row.Event, w.row.Thread = out.AddEvent(w.unit.event), out.AddThread(thread)
	w.row.Stack, w.row.Weight = out.AddStack(w.frames), weight
	return w.job.Write(&w.row)
}

// writeSampled gives the rows no times: exporters leave out the samples in which a thread was idle.
func (w *rowWriter) writeSampled(p *fileProfile) error {
	d := w.document
	// Our own files are in seconds if they have a timeline, and may otherwise have merged samples.
	if !d.isOurs() || p.unit == "seconds" {
		w.row.Count = wire.Some[uint64](1)
	}
	nextWeight, err := w.weightsOf(p)
	if err != nil {
		return err
	}
	stacks := d.backlog.Read(p.stacks)
	for index, ok := stacks.Next(); ok; index, ok = stacks.Next() {
		if index != endOfStack {
			if len(w.open) == wire.MaxStackDepth {
				return errTooDeep
			}
			w.open = append(w.open, index)
			continue
		}
		if err := w.writeSample(nextWeight()); err != nil {
			return err
		}
		w.open = w.open[:0]
	}
	return nil
}

func (w *rowWriter) writeSample(value jsonscan.Decimal, known bool) error {
	if !known {
		w.job.Account.Skipped++
		return nil
	}
	weight, err := w.unit.weigh(value)
	if err != nil {
		return err
	}
	return w.write(weight)
}

// weightsOf returns a function that gives the weight of each sample in turn.
func (w *rowWriter) weightsOf(p *fileProfile) (func() (jsonscan.Decimal, bool), error) {
	d := w.document
	weights := d.backlog.Read(p.weights)
	weightCount := p.weights.Length / 2
	switch {
	case weightCount == p.stackCount || !p.whole:
		return weights.NextDecimal, nil
	case weightCount < p.stackCount || !strings.HasPrefix(d.exporter, "rbspy"):
		return nil, fmt.Errorf("it has %d samples and %d weights", p.stackCount, weightCount)
	}
	// With several processes, rbspy gives each profile the gaps between the samples of all. Those add
	// up to the length of the recording, through which the busiest process was sampled at every tick.
	var nanos int64
	for gap, ok := weights.NextDecimal(); ok; gap, ok = weights.NextDecimal() {
		n, _ := gap.Scaled(w.unit.places)
		nanos += n
	}
	busiest := slices.MaxFunc(d.profiles, func(a, b fileProfile) int { return cmp.Compare(a.stackCount, b.stackCount) })
	interval := jsonscan.Decimal{Digits: nanos / max(busiest.stackCount, 1), Exponent: -int64(w.unit.places)}
	return func() (jsonscan.Decimal, bool) { return interval, true }, nil
}

// writeEvented gives the open frames the span from each event to the next. There are no samples to count.
func (w *rowWriter) writeEvented(p *fileProfile) error {
	var reached wire.Opt[wire.Weight]
	events := w.document.backlog.Read(p.events)
	for action, ok := events.Next(); ok; action, ok = events.Next() {
		index, _ := events.Next()
		at, _ := events.NextDecimal()
		if err := w.advance(&reached, at); err != nil {
			return err
		}
		switch {
		case action == closes:
			w.close(index)
		case len(w.open) == wire.MaxStackDepth:
			return errTooDeep
		default:
			w.open = append(w.open, index)
		}
	}
	if !p.whole {
		return nil
	}
	return w.advance(&reached, p.end)
}

// advance writes the span up to a time, if that is later than the one reached.
func (w *rowWriter) advance(reached *wire.Opt[wire.Weight], to jsonscan.Decimal) error {
	start := *reached
	end, err := w.unit.weigh(to)
	if err != nil || start.Known && end.Compare(start.Value) <= 0 {
		return err
	}
	*reached = wire.Some(end)
	if len(w.open) == 0 {
		return nil
	}
	span, err := end.Add(start.Value.Neg())
	if err != nil {
		return err
	}
	if nanos, err := start.Value.Round(); err == nil && w.unit.isTime() {
		w.row.Time = wire.Some(wire.Nanos(nanos))
	}
	return w.write(span)
}

// close ends the innermost call of a frame. Some releases of dotnet-trace close a caller before its callee.
func (w *rowWriter) close(index int64) {
	for i, open := range slices.Backward(w.open) {
		if open == index {
			w.open = slices.Delete(w.open, i, i+1)
			return
		}
	}
}
