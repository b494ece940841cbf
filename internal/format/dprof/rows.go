package dprof

import (
	"cmp"
	"slices"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/machine/addrmap"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// rowWriter follows the maps, and turns samples into rows.
type rowWriter struct {
	*ingest.Job
	source wire.SourceID
	period wire.Nanos
	now    *processes
	later  *processes // the maps of the lines that wait

	// seen has the rows of recent lines, since a hot stack repeats its line exactly.
	seen     map[string]rowIDs
	seenSize spill.Bytes
	frames   []wire.FrameID
	row      wire.Sample
}

type rowIDs struct {
	event  wire.EventID
	thread wire.ThreadID
	stack  wire.StackID
	weight uint64
}

// seenCost is that of an entry of rowWriter.seen, beside its text.
const seenCost = 80

func newRowWriter(j *ingest.Job, period wire.Nanos) *rowWriter {
	return &rowWriter{
		period: period,
		Job:    j,
		source: j.Begin(wire.Source{}),
		now:    newProcesses(),
		later:  newProcesses(),
		seen:   map[string]rowIDs{},
	}
}

// lateMap is a map that was logged after some samples that may need it.
type lateMap struct {
	pid    wire.PID
	region addrmap.Region
}

// expect announces the maps that write is still to be given. Of those at one address, the first counts.
func (w *rowWriter) expect(maps []lateMap) {
	for _, m := range slices.Backward(maps) {
		w.later.add(m.pid, m.region)
	}
}

// isMapped reports whether every address of a sample has a map by now.
func (w *rowWriter) isMapped(l *line) bool {
	for i, address := range l.addresses {
		if r, _ := w.now.all.Find(addrmap.Instruction(address, i > 0)); r == nil {
			return false
		}
	}
	return true
}

// repeat writes the row of a line if it has been seen, which saves parsing it.
func (w *rowWriter) repeat(text []byte) (seen bool, err error) {
	ids, seen := w.seen[string(text)]
	if !seen {
		return false, nil
	}
	return true, w.writeRow(ids)
}

func (w *rowWriter) write(l *line, text []byte) error {
	if l.kind == mapLine {
		w.now.add(l.pid, l.region)
		w.forget()
		return nil
	}
	ids, isDisputed := w.define(l)
	hasWrongDepth := l.kind == backtrace && l.depth != len(l.addresses)
	if !isDisputed && !hasWrongDepth { // those are warned of each time
		w.seen[string(text)] = ids
		w.seenSize += seenCost + spill.Bytes(len(text))
	}
	return w.writeRow(ids)
}

func (w *rowWriter) writeRow(ids rowIDs) error {
	w.row = wire.Sample{
		Event:  ids.event,
		Thread: ids.thread,
		Stack:  ids.stack,
		Count:  wire.Some[uint64](1),
		Weight: wire.WeightOf(ids.weight),
	}
	err := w.Write(&w.row)
	if w.seenSize > w.Memory/2 {
		w.forget()
	}
	return err
}

func (w *rowWriter) forget() {
	if len(w.seen) > 0 {
		w.seen, w.seenSize = map[string]rowIDs{}, 0
	}
}

func (w *rowWriter) define(l *line) (ids rowIDs, anyDisputed bool) {
	w.frames = w.frames[:0]
	p := w.now.get(l.pid)
	// An address that only one process has logged shows which is the parent, and so settles the others.
	for i, address := range l.addresses {
		w.now.find(p, addrmap.Instruction(address, i > 0))
	}
	for i, address := range l.addresses {
		at := addrmap.Instruction(address, i > 0)
		r, isDisputed := w.now.find(p, at)
		if r == nil && !isDisputed {
			r, isDisputed = w.later.find(w.later.get(l.pid), at)
		}
		if isDisputed {
			anyDisputed = true
			w.Log.Repeatf("%s: process %d logged no map for %#x, and others logged different ones, so it has no object",
				w.Name, l.pid, address)
		}
		w.frames = append(w.frames, w.Out.AddFrame(cmp.Or(r, &addrmap.Region{}).Frame(w.Out, address, i > 0)))
	}
	event := eventOf(l, w.period)
	return rowIDs{
		event: w.Out.AddEvent(event), thread: w.Out.AddThread(wire.Thread{Source: w.source, PID: wire.Some(l.pid)}),
		stack: w.Out.AddStack(w.frames), weight: max(event.Period, 1),
	}, anyDisputed
}

// eventOf names events as dprof2pprof named its files. The text gives no periods.
func eventOf(l *line, timerPeriod wire.Nanos) wire.Event {
	e := wire.Event{Name: "Timer", Unit: wire.UnitSamples, RunningTime: true}
	switch {
	case l.kind == flatEvent:
		return wire.Event{Name: string(l.event) + "_flat", Unit: wire.UnitSamples}
	case len(l.event) > 0:
		return wire.Event{Name: string(l.event), Unit: wire.UnitSamples}
	case l.kind != backtrace:
		e.Name = "Timer0_flat"
	}
	if timerPeriod > 0 {
		e.Unit, e.Period = wire.UnitNanoseconds, uint64(timerPeriod)
	}
	return e
}
