package perfdata

import (
	"path/filepath"

	"github.com/profpipe/profpipe/internal/format/perfdata/perffile"
	"github.com/profpipe/profpipe/internal/format/waits"
	"github.com/profpipe/profpipe/internal/machine/jit"
	"github.com/profpipe/profpipe/internal/machine/process"
	"github.com/profpipe/profpipe/internal/profile/eventname"
	"github.com/profpipe/profpipe/wire"
)

// rowWriter turns samples into the rows of a stream.
type rowWriter struct {
	*replay
	view     *process.View
	stacks   *stackBuilder
	branches branchBuilder
	events   *wire.Cache[eventIndex, wire.EventID]
	// counters holds, by ID, the last values of the counters that all threads share.
	counters map[uint64]uint64
	endings  endings
	// latest is the time of the last sample that had one. The sums of --off-cpu have none, and come last.
	latest wire.Nanos
	row    wire.Sample
	frames []wire.FrameID // of row, if it has no stack
	// inInterrupt is set if the payload of row shows that.
	inInterrupt bool
}

// eventIndex is a place in [perffile.Recording.Events].
type eventIndex uint32

func newRowWriter(r *replay, firstTime wire.Opt[wire.Nanos]) *rowWriter {
	source := describe(r.recording, firstTime)
	search := jit.Search{Monotonic: source.Clock == "monotonic", Earliest: r.evidence.earliest, Log: r.Log}
	if r.Symbols != nil {
		search.Symfs = r.Symbols.Symfs()
	}
	if r.At != nil || r.Folder != "" {
		search.Beside = filepath.Dir(filepath.Clean(r.Name))
	}
	w := &rowWriter{replay: r, counters: map[uint64]uint64{}}
	output := process.Output{
		Writer: r.Out, Source: r.Begin(source), Symbols: r.Symbols, NoSymbols: r.NoSymbols, JIT: search,
		Recording: &r.evidence, Kallsyms: r.recording.Kallsyms,
	}
	if r.recording.HasStoredSymbols() {
		output.StoredSymbol = r.recording.StoredSymbol
	}
	w.view = process.NewView(r.machine, output)
	w.stacks = newStackBuilder(r.Job, r.recording, w.view)
	w.branches = branchBuilder{view: w.view, order: r.recording.Order}
	w.events = wire.NewCache(r.Out.Tables(), func(i eventIndex) wire.EventID {
		return r.Out.AddEvent(describeEvent(r.recording, r.recording.Events[i]))
	})
	return w
}

var clockNames = map[int32]string{
	-1: "perf", 0: "realtime", 1: "monotonic", 4: "monotonic_raw", 7: "boottime", 11: "tai",
}

func describe(r *perffile.Recording, firstTime wire.Opt[wire.Nanos]) wire.Source {
	s := r.Source
	s.FirstTime = firstTime
	if firstTime.Known && r.WallOffset.Known {
		s.WallTime = wire.Some(firstTime.Value + r.WallOffset.Value)
	}
	if len(r.Events) > 0 {
		s.Clock = clockNames[r.Events[0].Clock]
	}
	return s
}

func describeEvent(r *perffile.Recording, e *perffile.Event) wire.Event {
	name := r.Name(e)
	event := wire.Event{
		Name: name, Unit: wire.UnitCount, Period: e.Period, Frequency: e.Frequency,
		RunningTime: e.IsClock() || e.IsCycles() || eventname.MeasuresRunningTime(name),
		WaitingTime: e.IsOffCPU(),
	}
	if !e.HasPeriod() {
		event.Unit = wire.UnitSamples
	} else if e.IsClock() || e.IsOffCPU() {
		event.Unit = wire.UnitNanoseconds
	}
	return event
}

// write writes one row, or for a group read one for each counter that has moved.
// The rows go by way of the tracker, unless that is nil.
func (w *rowWriter) write(rec *perffile.Record, event *perffile.Event, s *perffile.Sample, t *waits.Tracker) error {
	task := process.Task(s.Task.Value)
	if !s.Task.Known {
		task = process.Task{PID: process.NoTask, TID: process.NoTask}
	}
	thread := w.machine.Thread(task)
	if len(s.Counters) == 0 {
		if !event.HasPeriod() {
			s.Period = 1
		}
		w.define(thread, event, s)
		return w.writeRow(event, s.Period, t)
	}

	last := w.counters
	if event.CountsPerThread {
		if thread.Counters == nil {
			thread.Counters = map[uint64]uint64{}
		}
		last = thread.Counters
	}
	for _, c := range s.Counters {
		member := w.recording.EventByID(c.ID)
		if member == nil {
			w.skip(rec, "belongs to no event of the recording")
			continue
		}
		previous := last[c.ID]
		last[c.ID] = c.Value
		if c.Value == previous {
			continue
		}
		if c.Value < previous {
			previous = 0 // the counter was reset
		}
		w.define(thread, event, s) // for each row, since writing one may end the IDs of the last
		if member != event && w.recording.Format(event) != nil {
			w.row.Fields = w.row.Fields[:0] // the payload is the leader's
		}
		if err := w.writeRow(member, c.Value-previous, t); err != nil {
			return err
		}
	}
	return nil
}

// define fills in the row, but for its event and weight.
func (w *rowWriter) define(thread *process.Thread, event *perffile.Event, s *perffile.Sample) {
	row := &w.row
	if s.Time.Known {
		w.latest = s.Time.Value
	}
	w.view.Enter(thread, w.latest)
	if s.Task.Known {
		row.Thread = w.view.Thread()
	} else {
		row.Thread = w.Out.AddThread(wire.Thread{Source: w.view.Source})
	}
	row.CPU, row.Time, row.Count = s.CPU, s.Time, wire.Some[uint64](1)
	row.Stack, w.frames = w.stacks.stack(event, s)
	if s.LacksUserFrames {
		w.stacks.ending = endsUndelivered
	}
	row.Cut = w.stacks.ending.isCut()
	row.Branches = w.branches.appendTo(row.Branches[:0], s.Branches, event.FiltersBranches)
	row.Fields, row.Labels, w.inInterrupt = row.Fields[:0], 0, false
	if event.HasDetails() {
		w.inInterrupt = w.details.add(row, event, s)
	}
}

// foresee shows the tracker a sample whose user frames are deferred. They come after its wait has ended.
func (w *rowWriter) foresee(event *perffile.Event, s *perffile.Sample) {
	tracker := w.switching.tracker
	if tracker == nil {
		return
	}
	w.define(w.machine.Thread(process.Task(s.Task.Value)), event, s)
	w.row.Event, w.row.Weight = w.events.Get(eventIndex(event.Index)), wire.WeightOf(s.Period)
	w.row.Cut = true
	tracker.Observe(&w.row, w.frames, w.inInterrupt)
}

func (w *rowWriter) writeRow(event *perffile.Event, period uint64, tracker *waits.Tracker) error {
	w.row.Event, w.row.Weight = w.events.Get(eventIndex(event.Index)), wire.WeightOf(period)
	w.endings[w.stacks.ending]++
	if w.row.Cut {
		w.Account.CutStacks++
	}
	if tracker != nil {
		return tracker.Write(&w.row, w.frames, w.inInterrupt)
	}
	return w.Queue(&w.row, w.frames)
}
