package dprof

import (
	"cmp"
	"slices"

	"github.com/profpipe/profpipe/internal/addrmap"
	"github.com/profpipe/profpipe/internal/ingest"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// rowWriter follows the maps, and turns samples into rows.
type rowWriter struct {
	*ingest.Job
	source wire.SourceID
	now    *processes
	later  *processes // the maps of the lines that wait

	// seen has the rows of recent lines, since a hot stack repeats its line exactly.
	seen       map[string]rowIDs
	seenSize   spill.Bytes
	generation uint64
	frames     []wire.FrameID
	row        wire.Sample
}

type rowIDs struct {
	event  wire.EventID
	thread wire.ThreadID
	stack  wire.StackID
	weight uint64
}

// seenCost is that of an entry of rowWriter.seen, beside its text.
const seenCost = 80

func newRowWriter(j *ingest.Job) *rowWriter {
	return &rowWriter{Job: j, source: j.Begin(wire.Source{}), now: newProcesses(), later: newProcesses(), seen: map[string]rowIDs{}}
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
func (w *rowWriter) isMapped(l *line, text []byte) bool {
	if _, ok := w.seen[string(text)]; ok {
		return true
	}
	for i, address := range l.addresses {
		if r, _ := w.now.all.Find(addrmap.Instruction(address, i > 0)); r == nil {
			return false
		}
	}
	return true
}

func (w *rowWriter) write(l *line, text []byte) error {
	g := w.Out.Tables().Generation()
	if (l.kind == mapLine || g != w.generation || w.seenSize > w.Memory/4) && len(w.seen) > 0 {
		w.seen, w.seenSize = map[string]rowIDs{}, 0
	}
	if w.generation = g; l.kind == mapLine {
		w.now.add(l.pid, l.region)
		return nil
	}
	ids, ok := w.seen[string(text)]
	if !ok {
		ids = w.define(l)
		w.seen[string(text)] = ids
		w.seenSize += seenCost + spill.Bytes(len(text))
	}
	w.row = wire.Sample{Event: ids.event, Thread: ids.thread, Stack: ids.stack, Count: wire.Some[uint64](1), Weight: wire.WeightOf(ids.weight)}
	return w.Write(&w.row)
}

func (w *rowWriter) define(l *line) rowIDs {
	w.frames = w.frames[:0]
	p := w.now.get(l.pid)
	for i, address := range l.addresses {
		at := addrmap.Instruction(address, i > 0)
		r, isGuess := w.now.find(p, at)
		if r == nil {
			r, isGuess = w.later.find(w.later.get(l.pid), at)
		}
		if isGuess {
			w.Log.Repeatf("%s: process %d logged no map for %#x, and others logged different ones; that of %s was used, and may be wrong",
				w.Name, l.pid, address, cmp.Or(r.Name(), "anonymous memory"))
		}
		w.frames = append(w.frames, w.Out.AddFrame(cmp.Or(r, &addrmap.Region{}).Frame(w.Out, address, i > 0)))
	}
	event := eventOf(l, w.Period)
	return rowIDs{
		event: w.Out.AddEvent(event), thread: w.Out.AddThread(wire.Thread{Source: w.source, PID: wire.Some(l.pid)}),
		stack: w.Out.AddStack(w.frames), weight: max(event.Period, 1),
	}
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
