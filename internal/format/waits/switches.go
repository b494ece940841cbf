package waits

import (
	"bytes"
	"strings"

	"github.com/profpipe/profpipe/internal/profile/eventname"
	"github.com/profpipe/profpipe/wire"
)

// role is what the samples of an event tell.
type role uint8

const (
	showsRunning    role = iota // only that the thread runs
	measuresRunning             // where it spends its running time
	precedesSwitch
	isSwitch
	isWakeup
	isWait // one that perf itself measured
	isExit
	isBirth
)

func roleOf(e wire.Event) role {
	switch {
	case e.WaitingTime:
		return isWait
	case e.RunningTime:
		return measuresRunning
	}
	name, _, _ := strings.Cut(e.Name, "/")
	switch eventname.Base(name) {
	case "context-switches", "cs":
		return precedesSwitch
	case "sched:sched_switch":
		return isSwitch
	case "sched:sched_waking", "sched:sched_wakeup":
		return isWakeup
	case "sched:sched_process_exit":
		return isExit
	case "sched:sched_wakeup_new":
		return isBirth
	}
	return showsRunning
}

// IsSwitch reports whether the samples of the named event are switches from which waits follow.
func IsSwitch(event string) bool { return roleOf(wire.Event{Name: event}) == isSwitch }

// PrecedesSwitch reports whether they give the stacks for the records of --switch-events.
func PrecedesSwitch(event string) bool { return roleOf(wire.Event{Name: event}) == precedesSwitch }

// observe takes in a row that has a time.
func (t *Tracker) observe(row *wire.Sample, role role, inInterrupt bool) {
	tid := t.tables.Thread(row.Thread).TID.Value
	switch role {
	case measuresRunning:
		t.sample(tid, row)
	case precedesSwitch:
		t.announce(tid, row)
	case isSwitch:
		t.switchTasks(tid, row)
	case isWakeup:
		t.wake(row, inInterrupt)
		t.seeRunning(t.threads[tid])
	case isExit:
		t.bury(tid)
	case isBirth:
		t.Fork(idField(row, "pid"))
	default:
		t.seeRunning(t.threads[tid])
	}
}

// switchTime is longer than a switch takes. Until then, samples may still be those of the thread that is leaving.
const switchTime = wire.Nanos(100e3)

// seeRunning takes in that a thread, which may be nil, had a sample. It reports whether the thread runs.
func (t *Tracker) seeRunning(th *thread) bool {
	if th == nil {
		return false
	}
	if th.waits() {
		if t.hasSwitchRecords && !th.recorded || t.now-th.since < switchTime {
			return false
		}
		t.resumeUnseen(th)
	}
	th.run(t.now)
	return true
}

func (t *Tracker) follow(tid wire.PID) *thread {
	if th := t.threads[tid]; th != nil {
		return th
	}
	return t.start(tid)
}

func (t *Tracker) sample(tid wire.PID, row *wire.Sample) {
	t.Sampled = true
	if !t.HasSwitches {
		t.spendPeriod(row)
		return
	}
	isNew := t.threads[tid] == nil
	th := t.follow(tid)
	if !t.seeRunning(th) {
		return
	}
	if isNew {
		th.unspent = t.periodOf(row) // it ran before its first sample too
	}
	th.sampled = t.places.placeOf(row, row.Stack)
	t.spend(th, th.sampled)
}

// spendPeriod gives a sample its running time where no switches show that.
func (t *Tracker) spendPeriod(row *wire.Sample) {
	length := t.periodOf(row)
	t.unscaled = t.unscaled || length == 0
	if id := t.tables.Thread(row.Thread).TID; id.Known && id.Value == 0 {
		return
	}
	// Two clocks would count the time twice, but each kind of core has its own event for cycles.
	name := eventname.Base(t.tables.Event(row.Event).Name)
	if t.clock == "" {
		t.clock = name
	}
	if name == t.clock {
		t.rows.add(span{place: t.places.placeOf(row, row.Stack), state: running, time: t.now, length: length})
	}
}

// periodOf returns the running time that a sample stands for, or 0 if the event does not tell.
func (t *Tracker) periodOf(row *wire.Sample) wire.Nanos {
	event := t.tables.Event(row.Event)
	if weight, ok := row.Weight.Uint64(); ok && event.Unit == wire.UnitNanoseconds {
		return max(wire.Nanos(weight), 0)
	}
	if event.Frequency > 0 {
		return wire.Nanos(1e9 / event.Frequency)
	}
	return 0
}

// depart notes the place at which a thread leaves the CPU, and returns the state that its stack suggests.
func (t *Tracker) depart(th *thread, row *wire.Sample) state {
	d := t.departures.Get(row.Stack)
	th.left = t.places.placeOf(row, d.stack)
	t.stacks++
	return d.state
}

// announce keeps the stack for the PERF_RECORD_SWITCH that follows.
func (t *Tracker) announce(tid wire.PID, row *wire.Sample) {
	th := t.follow(tid)
	switch {
	case th == nil:
	case th.waits() && !th.recorded: // sched_switch has told of this switch, perhaps without a call chain
		if !th.left.hasCallers() {
			t.depart(th, row)
		}
	default:
		if th.waits() {
			t.resumeUnseen(th)
		}
		th.announced = true
		th.foreseen = t.depart(th, row)
	}
}

func idField(row *wire.Sample, name string) wire.PID {
	if f := row.Field(name); f != nil && f.Type.HasNumber() {
		return wire.PID(f.Number)
	}
	return -1
}

// kernelThreads has the names of some threads that only a recording of the whole machine sees leave a CPU.
var kernelThreads = []string{"kworker/", "ksoftirqd/", "migration/", "rcu_preempt", "rcu_sched"}

// switchTasks takes in a sample of sched_switch.
func (t *Tracker) switchTasks(tid wire.PID, row *wire.Sample) {
	previous, next := idField(row, "prev_pid"), idField(row, "next_pid")
	event := t.tables.Event(row.Event)
	if previous < 0 || event.Period > 1 || event.Frequency > 0 || row.Weight != wire.WeightOf(1) {
		t.announce(tid, row) // the payload was not printed, or only some switches were sampled
		return
	}
	t.switches++
	if !t.hasKernelTasks {
		t.hasKernelTasks = previous == 0 || hasAnyPrefix(t.tables.Thread(row.Thread).Comm.Value, kernelThreads)
	}
	if tid < 0 && t.byKernelID[previous] != nil {
		tid = t.byKernelID[previous].tid // a thread loses its ID as it exits
	} else if tid < 0 || !t.tables.Thread(row.Thread).TID.Known {
		tid = previous
	}
	t.inNamespace = t.inNamespace || tid != previous
	if th := t.follow(tid); th != nil {
		t.switchFrom(th, previous, row)
	}

	th := t.byKernelID[next]
	if th == nil && !t.inNamespace {
		th = t.follow(next)
	}
	if th != nil && th.waits() {
		t.resume(th, t.now)
	}
}

func (t *Tracker) switchFrom(th *thread, kernelID wire.PID, row *wire.Sample) {
	if th.waits() {
		t.resumeUnseen(th)
	}
	if t.byKernelID[kernelID] != th {
		delete(t.byKernelID, th.kernelID)
		th.kernelID = kernelID
		t.byKernelID[kernelID] = th
	}
	if t.tables.Thread(row.Thread).TID.Value >= 0 {
		t.depart(th, row)
	}
	t.leave(th, stateOf(row.Field("prev_state")))
}

// stateOf reads prev_state, which is letters as in ps(1) if the recording says how to print it.
func stateOf(f *wire.Field) state {
	const interruptible, uninterruptible = 1, 2
	switch {
	case f == nil:
		return sleeping
	case f.Type.HasNumber() && f.Number&0xff == 0, bytes.HasPrefix(f.Text, []byte("R")):
		return runnable
	case f.Type.HasNumber() && f.Number&(interruptible|uninterruptible) == uninterruptible:
		return blocked
	case bytes.ContainsAny(f.Text, "XZx"):
		return dead
	case bytes.HasPrefix(f.Text, []byte("D")) && !bytes.ContainsRune(f.Text, 'N'): // D|N is an idle kernel thread
		return blocked
	}
	return sleeping
}

// wake takes in sched_waking or sched_wakeup. The first one counts, as the second may run on behalf of another CPU.
func (t *Tracker) wake(row *wire.Sample, inInterrupt bool) {
	t.hasWakeups = true
	id := idField(row, "pid")
	th := t.byKernelID[id]
	if th == nil && !t.inNamespace {
		th = t.threads[id]
	}
	if th != nil && th.state == unknown {
		th.state = sleeping
	}
	if th == nil || th.state != sleeping && th.state != blocked || th.woken.Known {
		return
	}
	th.woken = wire.Some(max(t.now, th.since))
	from, by := t.origins.Get(row.Stack), t.tables.Thread(row.Thread)
	isIdle := by.TID.Known && by.TID.Value == 0 && !t.inNamespace
	if inInterrupt || from.inInterrupt || isIdle {
		th.waker = waker{name: "interrupt"}
	} else if by.TID.Value != 0 || !by.TID.Known { // else it is outside the namespace, and has no name
		th.waker = waker{name: by.Comm.Value, function: from.function}
	}
}

// SwitchOut takes in a PERF_RECORD_SWITCH by which a thread leaves a CPU.
func (t *Tracker) SwitchOut(time wire.Nanos, id wire.ThreadID, cpu wire.Opt[uint32], preempted bool) error {
	t.hasSwitchRecords = true
	if t.advance(time) {
		t.switchOut(t.places.placeOf(&wire.Sample{Thread: id, CPU: cpu}, 0), preempted)
	}
	return t.flush()
}

func (t *Tracker) switchOut(at place, preempted bool) {
	th := t.follow(at.keptThread.TID.Value)
	if th == nil {
		return
	}
	if th.waits() && !th.recorded { // sched_switch has told of it
		th.recorded = true
		return
	}
	if th.waits() {
		t.resumeUnseen(th)
	}
	next := sleeping
	if !th.announced {
		th.left = at
		t.stackless++
	} else if th.foreseen != unknown {
		next = th.foreseen
	}
	if preempted {
		next = runnable
	}
	t.leave(th, next)
	th.recorded = true
}

// SwitchIn takes in a PERF_RECORD_SWITCH by which a thread comes onto a CPU.
func (t *Tracker) SwitchIn(time wire.Nanos, tid wire.PID) error {
	t.hasSwitchRecords = true
	if !t.advance(time) {
		return t.flush()
	}
	switch th := t.follow(tid); {
	case th == nil:
	case th.waits():
		t.resume(th, t.now)
	case t.now-th.since > switchTime: // the switch by which it left is missing, and it has not run all the while
		th.since, th.announced = t.now, false
	}
	return t.flush()
}
