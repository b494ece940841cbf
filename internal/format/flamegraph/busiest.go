package flamegraph

import (
	"cmp"
	"maps"
	"slices"

	"github.com/profpipe/profpipe/wire"
)

// mostProcesses bounds a processCounter. Past it, the less busy half are forgotten.
const mostProcesses = 1 << 14

// processCounter finds the process with the most samples, for the title of a recording of a whole machine.
type processCounter struct {
	tables    *wire.Tables
	processes map[processKey]*process
	threads   *wire.Cache[wire.ThreadID, *process]
	isWait    *wire.Cache[wire.EventID, bool]
}

type processKey struct {
	source wire.SourceID
	pid    wire.PID
	name   string // stands in for an unknown pid
}

type process struct {
	name             string
	running, waiting uint64 // samples
}

func newProcessCounter(t *wire.Tables) *processCounter {
	c := &processCounter{tables: t, processes: map[processKey]*process{}}
	c.threads = wire.NewCache(t, c.processOf)
	c.isWait = wire.NewCache(t, func(id wire.EventID) bool { return t.Event(id).WaitingTime })
	return c
}

func (c *processCounter) processOf(id wire.ThreadID) *process {
	thread := c.tables.Thread(id)
	isIdle := thread.PID == wire.Some[wire.PID](0) || thread.TID == wire.Some[wire.PID](0)
	if isIdle || thread.Comm.Value == "" {
		return new(process)
	}
	key := processKey{source: thread.Source, pid: thread.PID.Value}
	if !thread.PID.Known {
		key.name = thread.Comm.Value
	}
	p := c.processes[key]
	if p == nil {
		p = &process{name: thread.Comm.Value}
		c.processes[key] = p
	}
	if thread.TID == thread.PID { // a process goes by the latest name of its main thread
		p.name = thread.Comm.Value
	}
	return p
}

func (c *processCounter) add(s *wire.Sample) {
	p := c.threads.Get(s.Thread)
	if c.isWait.Get(s.Event) {
		p.waiting += max(s.Count.Value, 1)
	} else {
		p.running += max(s.Count.Value, 1)
	}
	if len(c.processes) > mostProcesses {
		c.forgetHalf()
	}
}

func (p *process) compare(other *process) int {
	return cmp.Or(cmp.Compare(p.running, other.running), cmp.Compare(p.waiting, other.waiting),
		cmp.Compare(other.name, p.name))
}

func (c *processCounter) forgetHalf() {
	median := slices.SortedFunc(maps.Values(c.processes), (*process).compare)[len(c.processes)/2]
	maps.DeleteFunc(c.processes, func(_ processKey, p *process) bool { return p.compare(median) <= 0 })
	c.threads.Reset()
}

// busiest returns the name of the busiest process, or "".
func (c *processCounter) busiest() string {
	if len(c.processes) == 0 {
		return ""
	}
	return slices.MaxFunc(slices.Collect(maps.Values(c.processes)), (*process).compare).name
}
