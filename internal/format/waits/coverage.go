package waits

import (
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/profile/eventname"
)

// coverage is the evidence of how much of the threads' time a recording shows.
type coverage struct {
	hasSwitchRecords, hasKernelTasks, hasWakeups bool

	switches           uint64 // samples of sched_switch
	stacks, stackless  uint64 // switches with a sample, and without
	unended, estimated uint64 // waits whose end was not recorded

	derived, hadGaps, hadRepeats, unscaled bool
	// refused is set if the recording was judged to give no waits.
	judged, refused bool
}

func (c *coverage) seesEverySwitch() bool { return c.hasSwitchRecords || c.hasKernelTasks }

// mayLackEnds reports whether nothing but sched_switch has been seen, and that perhaps of one command only.
func (t *Tracker) mayLackEnds() bool {
	return t.switches > 0 && !t.seesEverySwitch() && !t.Sampled && !t.hasWakeups
}

// judge gives up on a recording in which many waits have no end. The others would pass for all of them.
func (t *Tracker) judge() {
	const fewest, share = 3, 10
	if !t.judged {
		t.judged = true
		t.refused = t.mayLackEnds() && t.unended >= fewest && t.unended*share > t.switches
	}
}

// flush writes the rows that are ready. It holds them back until the recording can be judged.
func (t *Tracker) flush() error {
	const enoughSwitches = 256
	if t.switches >= enoughSwitches {
		t.judge()
	}
	switch {
	case t.refused:
		t.rows.pending = t.rows.pending[:0]
	case t.judged || !t.mayLackEnds():
		return t.rows.flush()
	}
	return nil
}

func (t *Tracker) warn() {
	warn := func(text string) { t.job.Log.Repeatf("%s: %s", t.job.Name, text) }
	if t.refused {
		t.job.Log.Notef("%s: its switches give no off-cpu, as they do not tell when waits end; "+
			"record with --switch-events or -a", t.job.Name)
		return
	}
	if t.hadGaps {
		warn("off-cpu and wall leave out the times in which records were lost, and the rest of the waits open then")
	}
	if t.unscaled {
		warn("wall lacks the running time, as cycles cannot be scaled; " + eventname.HowToRecordWaits)
	}
	if t.hadRepeats {
		t.job.Log.Notef("%s: off-cpu already has the waits of offcpu-time, which is therefore called %s",
			t.job.Name, repeatedWaits)
	}
	if t.HasWaits {
		return
	}
	if t.unended > 0 {
		advice := "record with --switch-events"
		if t.seesEverySwitch() {
			advice = "some records are missing"
		}
		warn("off-cpu and wall leave out " + diag.Count(t.unended, "wait") + " with no recorded end; " + advice)
	}
	if t.estimated > 0 {
		warn("off-cpu takes " + diag.Count(t.estimated, "wait") + " to end at the thread's next sample, " +
			"which is up to one period late; for exact times, record with --switch-events")
	}
	if t.stacks > 0 && t.stackless > t.stacks {
		warn("off-cpu has no stack for " + diag.Count(t.stackless, "wait") + ", as not every switch was sampled; " +
			"-F and -c apply to all events, so give the event of the switches /period=1/")
	}
}
