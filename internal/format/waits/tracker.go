package waits

import (
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/wire"
)

// Recording is what a reader knows of its input. It may set more in the Tracker as it finds out.
type Recording struct {
	HasSwitches bool
	// HasWaits is set for perf record --off-cpu. Its waits stand, and only running time is derived.
	HasWaits bool
	// Sampled is set if some event measures running time.
	Sampled bool
	// HasExits is set if the reader calls Exit, so that a thread that has not exited is known to go on.
	HasExits bool
}

// Tracker derives the waiting and running time of one recording.
type Tracker struct {
	Recording
	job    *ingest.Job
	tables *wire.Tables
	rows   *rowWriter
	losses *Losses
	places *keeper

	threads    map[wire.PID]*thread
	byKernelID map[wire.PID]*thread
	exited     [2]map[wire.PID]bool
	sweepAt    int // threads

	roles      *wire.Cache[wire.EventID, role]
	repeats    *wire.Cache[wire.EventID, wire.EventID] // the same event, but outside wall
	departures *wire.Cache[wire.StackID, departure]
	origins    *wire.Cache[wire.StackID, origin]

	now, end, blindUntil wire.Nanos
	inNamespace          bool
	clock                string // the event that gives running time where there are no switches
	coverage
}

// repeatedWaits is the name of perf's offcpu-time where off-cpu holds the same waits. It is no part of wall.
const repeatedWaits = "perf-offcpu-time"

// NewTracker returns a Tracker that writes to the job's stream. Call Finish before the job's End.
func NewTracker(j *ingest.Job, r Recording, losses *Losses) *Tracker {
	tables := j.Out.Tables()
	t := &Tracker{
		Recording: r, job: j, tables: tables, rows: newRowWriter(j), losses: losses,
		threads: map[wire.PID]*thread{}, byKernelID: map[wire.PID]*thread{},
		exited: [2]map[wire.PID]bool{{}, {}}, sweepAt: 2 * maxRunning,
	}
	t.roles = wire.NewCache(tables, func(id wire.EventID) role { return roleOf(tables.Event(id)) })
	t.repeats = wire.NewCache(tables, func(id wire.EventID) wire.EventID {
		event := tables.Event(id)
		event.Name, event.WaitingTime = repeatedWaits, false
		return j.Out.AddEvent(event)
	})
	t.departures = wire.NewCache(tables, func(id wire.StackID) departure { return departureOf(tables, id) })
	t.origins = wire.NewCache(tables, func(id wire.StackID) origin { return originOf(tables, id) })
	t.places = t.rows.keeper
	return t
}

// Observe takes in a row, and gives it frames as its stack if there are any. It writes nothing, so the row's IDs
// stay good. inInterrupt is set if the reader knows that the sample was taken in the handler of an interrupt.
func (t *Tracker) Observe(row *wire.Sample, frames []wire.FrameID, inInterrupt bool) {
	if len(frames) > 0 {
		row.Stack = t.job.Out.AddStack(frames)
	}
	role := t.roles.Get(row.Event)
	switch {
	case role == isWait && t.derived: // text without a header told of them too late, and wall has these waits already
		row.Event, t.hadRepeats = t.repeats.Get(row.Event), true
	case role == isWait:
		t.HasWaits = true
	case !row.Time.Known || row.Time.Value < 0:
	case t.advance(row.Time.Value):
		t.observe(row, role, inInterrupt)
	}
}

// Write observes a row, and writes it and those that follow from it.
func (t *Tracker) Write(row *wire.Sample, frames []wire.FrameID, inInterrupt bool) error {
	t.Observe(row, frames, inInterrupt)
	if err := t.job.Write(row); err != nil {
		return err
	}
	return t.flush()
}

// Fork takes in that a thread was made, perhaps with the ID of one that has exited.
func (t *Tracker) Fork(tid wire.PID) {
	delete(t.exited[0], tid)
	delete(t.exited[1], tid)
}

// Exec takes in that a thread began a program. For the recorded command, that is the first sign of life.
func (t *Tracker) Exec(time wire.Nanos, tid wire.PID) {
	t.Fork(tid) // if another thread of the process called exec, it takes the ID of the main one
	if t.HasSwitches && tid > 0 && t.advance(time) {
		t.seeRunning(t.follow(tid))
	}
}

// Attach takes in a thread that is older than a recording which shows all its switches. If it is first seen
// to come onto a CPU, it has waited since the recording began, at a stack that is not known.
func (t *Tracker) Attach(began wire.Nanos, id wire.ThreadID) {
	t.advance(began)
	tid := t.tables.Thread(id).TID.Value
	if t.threads[tid] != nil {
		return
	}
	if th := t.start(tid); th != nil {
		th.state, th.recorded = unknown, true
		th.left = t.places.placeOf(&wire.Sample{Thread: id}, 0)
	}
}

// Exit takes in that a thread ended.
func (t *Tracker) Exit(time wire.Nanos, id wire.ThreadID) error {
	t.advance(time)
	tid := t.tables.Thread(id).TID.Value
	if th := t.threads[tid]; th != nil && !th.left.known() {
		th.left = t.places.placeOf(&wire.Sample{Thread: id}, 0) // it had no sample
	}
	t.bury(tid)
	return t.flush()
}

// Finish writes the time of the threads that are left, up to the end of the recording.
func (t *Tracker) Finish() error {
	defer t.places.cancel()
	t.advance(t.end + 1) // past the start of any gap
	end := t.end - 1
	for _, th := range t.sortedThreads() {
		switch {
		case th.state == unknown && !t.Sampled: // it may as well have run throughout
			t.retire(th, th.since)
		case th.waits() && t.unended > 0 && !t.seesEverySwitch():
			t.resumeUnseen(th) // it may have been running for long
			t.retire(th, th.since)
		case th.waits() || t.HasExits:
			t.retire(th, end)
		default:
			t.retire(th, th.since)
		}
	}
	t.judge()
	t.warn()
	return t.flush()
}
