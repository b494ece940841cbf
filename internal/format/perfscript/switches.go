package perfscript

import (
	"bytes"
	"slices"

	"github.com/profpipe/profpipe/internal/format/waits"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// switching derives the waits of one recording. Text does not say beforehand that it has switches,
// so the tracker begins at the first, and is then told of the samples that came before.
type switching struct {
	tracker *waits.Tracker
	losses  waits.Losses

	// early has the samples of CPU events so far, whose frames lie end to end in earlyFrames.
	early       []earlySample
	earlyFrames []wire.FrameID
	// missedEarly is set once they have outgrown their share of memory, or their IDs.
	missedEarly bool
	// started is the first exec, if the text has such records.
	started struct {
		time wire.Nanos
		tid  wire.PID
	}
}

type earlySample struct {
	event     wire.EventID
	thread    wire.ThreadID
	cpu       wire.Opt[uint32]
	time      wire.Nanos
	weight    wire.Weight
	framesEnd int
}

func (w *switching) forgetEarly() {
	w.missedEarly = w.missedEarly || len(w.early) > 0
	w.early, w.earlyFrames = nil, nil
}

// writeRow writes the open sample, by way of the tracker if there is one.
func (s *sampler) writeRow(frames []wire.FrameID) error {
	w := &s.switching
	if w.tracker == nil && !s.directive.noWaits && (!w.missedEarly || s.event != s.plainEvent) {
		s.watchForWaits(frames)
	}
	if w.tracker == nil {
		return s.job.Queue(&s.row, frames)
	}
	if s.row.Time.Known {
		w.losses.See(waits.Buffer(s.row.CPU.Value), s.row.Time.Value)
	}
	s.row.Stack = s.job.Out.AddStack(frames)
	return w.tracker.Write(&s.row, nil, false)
}

func (s *sampler) watchForWaits(frames []wire.FrameID) {
	event := s.job.Out.Tables().Event(s.row.Event)
	switch {
	case event.RunningTime:
		s.plainEvent = s.event
		s.keepEarly(frames)
	case s.event == s.plainEvent:
	case event.WaitingTime && !event.Derived:
		s.track(waits.Recording{HasWaits: true})
	case waits.IsSwitch(event.Name) && s.row.Time.Known && len(s.row.Fields) > 0:
		s.track(waits.Recording{HasSwitches: true})
	case waits.IsSwitch(event.Name), waits.PrecedesSwitch(event.Name):
		s.keepEarly(frames) // it has the stack of the first PERF_RECORD_SWITCH, if one follows
	default:
		s.plainEvent = s.event
	}
}

func (s *sampler) keepEarly(frames []wire.FrameID) {
	const sampleSize, frameSize, share, least = 48, 4, 32, 256 << 10
	w, row := &s.switching, &s.row
	if spill.Bytes(sampleSize*len(w.early)+frameSize*len(w.earlyFrames)) > max(s.job.Memory/share, least) {
		w.forgetEarly()
	}
	if row.Time.Known && !w.missedEarly {
		w.earlyFrames = append(w.earlyFrames, frames...)
		kept := earlySample{row.Event, row.Thread, row.CPU, row.Time.Value, row.Weight, len(w.earlyFrames)}
		w.early = append(w.early, kept)
	}
}

// track starts the tracker. It writes nothing, so the IDs of the open sample stay good.
func (s *sampler) track(r waits.Recording) {
	w := &s.switching
	for _, event := range s.preamble.events {
		event = s.preamble.event(event.Name, true)
		r.Sampled = r.Sampled || event.RunningTime
		r.HasWaits = r.HasWaits || event.WaitingTime
	}
	w.tracker = waits.NewTracker(s.job, r, &w.losses)
	w.tracker.Exec(w.started.time, w.started.tid)
	start := 0
	for _, e := range w.early {
		row := wire.Sample{Event: e.event, Thread: e.thread, CPU: e.cpu, Time: wire.Some(e.time), Weight: e.weight}
		w.tracker.Observe(&row, w.earlyFrames[start:e.framesEnd], false)
		start = e.framesEnd
	}
	if w.missedEarly {
		s.job.Log.Repeatf("%s: line %d: wall lacks the running time before this line, the first to tell of waits; "+
			"read the perf.data itself", s.job.Name, s.number)
	}
	w.early, w.earlyFrames = nil, nil
}

// record takes in a side-band record, such as "PERF_RECORD_SWITCH OUT preempt". kind is its type.
func (s *sampler) record(kind string, h *header, line []byte, number int64) error {
	w, time := &s.switching, h.time.Value
	if !h.time.Known || !h.fields.has(hasTID) || s.directive.noWaits {
		return nil
	}
	buffer := waits.Buffer(h.cpu.Value)
	if kind == "LOST" {
		w.losses.Lose(buffer, time)
		return nil
	}
	w.losses.See(buffer, time)
	switch {
	case kind == "SWITCH", kind == "SWITCH_CPU_WIDE":
		return s.switchRecord(h, line, number)
	case kind == "COMM" && index(h.tail, " exec: ") == len(recordPrefix+"COMM"):
		if w.tracker != nil {
			w.tracker.Exec(time, s.tidOf(h))
		} else if w.started.tid == 0 {
			w.started.time, w.started.tid = time, s.tidOf(h)
		}
	case w.tracker == nil:
	case kind == "FORK":
		_, child, _ := bytes.Cut(h.tail, []byte(":")) // PERF_RECORD_FORK(7:8):(7:7)
		child, _, _ = bytes.Cut(child, []byte(")"))
		if tid, ok := parseID(child); ok {
			w.tracker.Fork(tid)
		}
	case kind == "EXIT":
		w.tracker.HasExits = true
		return w.tracker.Exit(time, s.threadOfLine(h, h.fields, line))
	}
	return nil
}

func (s *sampler) switchRecord(h *header, line []byte, number int64) error {
	w := &s.switching
	s.begin(h.time)
	if w.tracker == nil {
		s.number = number
		s.track(waits.Recording{HasSwitches: true})
	}
	direction := wordAt(h.tail, wordAt(h.tail, 0).end)
	if string(direction.text) != "OUT" {
		return w.tracker.SwitchIn(h.time.Value, s.tidOf(h))
	}
	preempted := string(wordAt(h.tail, direction.end).text) == "preempt"
	return w.tracker.SwitchOut(h.time.Value, s.threadOfLine(h, h.fields, line), h.cpu, preempted)
}

func (s *sampler) tidOf(h *header) wire.PID {
	if h.thread != 0 {
		return s.job.Out.Tables().Thread(h.thread).TID.Value
	}
	return h.tid
}

// finishWaits ends a recording.
func (s *sampler) finishWaits() error {
	for _, kind := range s.unusedRecords {
		s.job.Out.AddNote(s.source, wire.Note{Topic: wire.NoteUnused, Text: "records of type " + kind})
	}
	tracker := s.switching.tracker
	s.switching, s.unusedRecords = switching{}, nil
	if tracker == nil {
		return nil
	}
	return tracker.Finish()
}

func (s *sampler) noteUnused(kind string) {
	const maxKinds = 32
	if len(s.unusedRecords) < maxKinds && !slices.Contains(s.unusedRecords, kind) {
		s.unusedRecords = append(s.unusedRecords, kind)
	}
}
