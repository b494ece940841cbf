package waits

import (
	"cmp"
	"maps"
	"slices"

	"github.com/profpipe/profpipe/wire"
)

// thread is a live thread.
type thread struct {
	tid wire.PID
	// kernelID is its ID in payloads, which differs from tid if perf ran in a PID namespace.
	kernelID wire.PID
	state    state
	// since is when the wait began or, if the thread runs, up to when its time has been counted.
	since wire.Nanos

	// left is where it last left the CPU, and sampled where a CPU event last found it.
	left, sampled place
	// unspent is running time that no row has yet.
	unspent wire.Nanos

	// announced is set if left is the place of the switch that is about to be recorded, and foreseen its state.
	announced bool
	foreseen  state
	// recorded is set once PERF_RECORD_SWITCH has told of this wait.
	recorded bool
	woken    wire.Opt[wire.Nanos]
	waker    waker
}

func (th *thread) waits() bool { return th.state != running }

// maxRunning is more threads than a machine has CPUs.
const maxRunning = 4096

// start begins to follow a thread, which is running. It returns nil for the idle task and for one that is ending.
func (t *Tracker) start(tid wire.PID) *thread {
	if tid <= 0 || t.exited[0][tid] || t.exited[1][tid] {
		return nil
	}
	if len(t.threads) >= t.sweepAt {
		t.sweep()
	}
	th := &thread{tid: tid, kernelID: tid, state: running, since: t.now}
	t.threads[tid] = th
	return th
}

// sweep retires threads that seem to run but cannot all do so. Their exits were not recorded.
func (t *Tracker) sweep() {
	all := slices.DeleteFunc(t.sortedThreads(), (*thread).waits)
	slices.SortStableFunc(all, func(a, b *thread) int { return cmp.Compare(a.since, b.since) })
	for _, th := range all[:max(len(all)-maxRunning, 0)] {
		t.retire(th, th.since)
	}
	t.sweepAt = 2 * max(len(t.threads), maxRunning)
}

// sortedThreads serves to make the output the same in every run.
func (t *Tracker) sortedThreads() []*thread {
	return slices.SortedFunc(maps.Values(t.threads), func(a, b *thread) int { return cmp.Compare(a.tid, b.tid) })
}

// run counts a running thread's time up to end.
func (th *thread) run(end wire.Nanos) {
	if end > th.since {
		th.unspent += end - th.since
		th.since = end
	}
}

// spend gives a thread's running time to a place.
func (t *Tracker) spend(th *thread, at place) {
	t.rows.add(span{place: at, state: running, time: th.since, length: th.unspent})
	th.unspent = 0
}

// unsampledRun is how much running time makes a row where there is no CPU event. It spares a row for each switch.
const unsampledRun = wire.Nanos(1e6)

// leave begins a wait at th.left.
func (t *Tracker) leave(th *thread, next state) {
	th.run(t.now)
	if next == dead {
		t.bury(th.tid)
		return
	}
	if !t.Sampled && th.unspent >= unsampledRun {
		t.spend(th, th.left)
	}
	th.state, th.announced, th.recorded = next, false, false
	th.woken, th.waker = wire.Opt[wire.Nanos]{}, waker{}
}

// resume ends a wait, and writes it in two parts if its wakeup is known.
func (t *Tracker) resume(th *thread, end wire.Nanos) {
	if !t.HasWaits {
		wait := span{place: th.left, state: th.state, waker: th.waker, time: th.since}
		if th.woken.Known && th.woken.Value < end {
			wait.length = th.woken.Value - wait.time
			t.rows.add(wait)
			wait.state, wait.time = runnable, th.woken.Value
		}
		wait.length = end - wait.time
		t.rows.add(wait)
		t.derived = true
	}
	th.state, th.since = running, max(end, th.since)
}

// resumeUnseen ends the wait of a thread that turns out to be running, though no switch said so.
func (t *Tracker) resumeUnseen(th *thread) {
	switch {
	case th.state == unknown: // it was running as the recording began
		th.state = running
	case !t.seesEverySwitch() && t.Sampled: // had it run for long, a sample would have shown that
		t.estimated++
		t.resume(th, t.now)
	case th.woken.Known:
		t.unended++
		t.resume(th, th.woken.Value)
		th.since = t.now
	default:
		t.unended++
		th.state, th.since = running, t.now
	}
}

// retire writes the rest of a thread's time, up to end, and forgets the thread.
func (t *Tracker) retire(th *thread, end wire.Nanos) {
	if th.waits() {
		t.resume(th, end)
	}
	th.run(end)
	if th.sampled.known() {
		t.spend(th, th.sampled)
	} else {
		t.spend(th, th.left)
	}
	delete(t.threads, th.tid)
	if t.byKernelID[th.kernelID] == th {
		delete(t.byKernelID, th.kernelID)
	}
}

// bury retires a thread that has exited. Its last switches are still to come, and must not begin a wait,
// so the IDs of the latest exits are kept, in two sets that take turns.
func (t *Tracker) bury(tid wire.PID) {
	if th := t.threads[tid]; th != nil {
		if th.waits() {
			t.resumeUnseen(th)
		}
		t.retire(th, t.now)
	}
	if len(t.exited[0]) >= remembered {
		t.exited[0], t.exited[1] = t.exited[1], t.exited[0]
		clear(t.exited[0])
	}
	t.exited[0][tid] = true
}

// remembered is far fewer than the 32,768 IDs after which Linux may use one again.
const remembered = 1024
