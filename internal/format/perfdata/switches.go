package perfdata

import (
	"github.com/profpipe/profpipe/internal/format/perfdata/perffile"
	"github.com/profpipe/profpipe/internal/format/waits"
	"github.com/profpipe/profpipe/internal/machine/perfcommand"
	"github.com/profpipe/profpipe/internal/machine/process"
	"github.com/profpipe/profpipe/wire"
)

// switching is what a replay needs for waits. A recording without switches pays nothing for it.
type switching struct {
	declared waits.Recording
	events   int // how many the recording had when declared was made
	losses   waits.Losses
	// tracker is nil until the first row, and stays so in most recordings.
	tracker *waits.Tracker
	// started is the last exec before there was a tracker: that of the recorded command.
	started struct {
		time wire.Nanos
		tid  wire.PID
	}
}

// givesWaits reports whether the recording has switches, or waits that perf measured.
func (r *replay) givesWaits() bool {
	s := &r.switching
	if s.events != len(r.recording.Events) { // a pipe delivers them one by one
		s.events = len(r.recording.Events)
		s.declared = waits.Recording{
			HasSwitches: r.recording.HasSwitchRecords(), HasWaits: r.recording.HasOffCPU(), HasExits: true,
		}
		for _, e := range r.recording.Events {
			event := describeEvent(r.recording, e)
			s.declared.HasSwitches = s.declared.HasSwitches || waits.IsSwitch(event.Name) && e.Period == 1
			s.declared.Sampled = s.declared.Sampled || event.RunningTime
		}
	}
	return s.declared.HasSwitches || s.declared.HasWaits
}

// beginRows starts the output, at the first record that may give a row.
func (r *replay) beginRows(firstTime wire.Opt[wire.Nanos]) {
	r.rows = newRowWriter(r, firstTime)
	s := &r.switching
	s.events = 0 // a pipe may have named them since
	if r.givesWaits() {
		s.tracker = waits.NewTracker(r.Job, s.declared, &s.losses)
		s.tracker.Exec(s.started.time, s.started.tid)
		r.attach(firstTime)
	}
}

// attach tells the tracker of the threads that perf record -p listed as it began.
func (r *replay) attach(firstTime wire.Opt[wire.Nanos]) {
	target, _ := perfcommand.Parse(r.recording.Source.Command)
	if target != perfcommand.RunningTasks || !firstTime.Known || !r.recording.HasSwitchRecords() {
		return
	}
	for _, task := range r.machine.Tasks() {
		r.switching.tracker.Attach(firstTime.Value, r.threadID(perffile.Task(task), firstTime.Value))
	}
}

// watchLosses sees each record in the order of the file, before it is sorted.
func (r *replay) watchLosses(rec *perffile.Record, event *perffile.Event, time wire.Nanos) {
	if time <= 0 {
		return
	}
	buffer := waits.Buffer(r.recording.Buffer(rec, event))
	if rec.Type == perffile.TypeLost {
		r.switching.losses.Lose(buffer, time)
	} else {
		r.switching.losses.See(buffer, time)
	}
}

func (r *replay) applySwitch(rec *perffile.Record, event *perffile.Event) error {
	s, named := r.recording.Switch(rec, event)
	time := wire.Nanos(r.recording.Time(rec, event))
	if !named || time <= 0 || !r.givesWaits() {
		r.tally.noteUnused(rec)
		return nil
	}
	if r.rows == nil {
		r.beginRows(wire.Some(time))
	}
	switch tracker := r.switching.tracker; {
	case tracker == nil:
		return nil
	case s.Out:
		return tracker.SwitchOut(time, r.threadID(s.Task, time), s.CPU, s.Preempted)
	default:
		return tracker.SwitchIn(time, s.TID)
	}
}

func (r *replay) threadID(task perffile.Task, time wire.Nanos) wire.ThreadID {
	r.rows.view.Enter(r.machine.Thread(process.Task(task)), time)
	return r.rows.view.Thread()
}

func (r *replay) noteExec(tid wire.PID, time wire.Nanos) {
	s := &r.switching
	if s.tracker != nil {
		s.tracker.Exec(time, tid)
	} else if s.started.tid == 0 {
		s.started.time, s.started.tid = time, tid
	}
}

// noteLife tells the tracker of a FORK or EXIT record.
func (r *replay) noteLife(kind perffile.Type, f perffile.Fork) error {
	tracker, time := r.switching.tracker, wire.Nanos(f.Time)
	switch {
	case tracker == nil:
	case kind == perffile.TypeFork:
		tracker.Fork(f.TID)
	case time > 0:
		return tracker.Exit(time, r.threadID(f.Task, time))
	}
	return nil
}
