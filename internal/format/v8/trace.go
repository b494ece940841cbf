package v8

import (
	"cmp"
	"errors"
	"slices"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/jsonscan"
	"github.com/profpipe/profpipe/wire"
)

// traceEvent has the keys that matter here. Its name may come last, so the arguments of every event are read.
type traceEvent struct {
	name, id   string
	thread     threadKey
	time       wire.Nanos
	threadName string
	data       part
}

type threadKey struct{ pid, tid wire.Opt[wire.PID] }

// profileKey joins chunks to their profile. It has no tid, because chunks carry that of the sampler.
type profileKey struct {
	pid wire.Opt[wire.PID]
	id  string
}

// eventCost is the memory for an event that is kept.
const eventCost = 400

// trace gathers the events that make up CPU profiles.
type trace struct {
	cpuScanner
	events      []*traceEvent
	threadNames map[threadKey]string
}

var errNoProfile = errors.New("the trace has no CPU profile; " +
	"record it in the Performance panel, or with the category disabled-by-default-v8.cpu_profiler")

func readTrace(j *ingest.Job, in *jsonscan.Scanner) error {
	t := trace{cpuScanner: newCPUScanner(in), threadNames: map[threadKey]string{}}
	defer t.backlog.Close()
	t.scan()
	if in.Refusal() != nil || len(t.events) == 0 {
		return cmp.Or(in.Refusal(), errNoProfile)
	}
	return writeProfiles(j, t.cpuScanner, t.profiles())
}

func (t *trace) scan() {
	if t.in.AtArray() {
		for range t.in.OpenEntries {
			t.scanEvent()
		}
		return
	}
	for key := range t.in.Keys {
		if string(key) != "traceEvents" {
			continue
		}
		for range t.in.Entries {
			t.scanEvent()
		}
	}
}

func (t *trace) scanEvent() {
	var e traceEvent
	for key := range t.in.Keys {
		switch string(key) {
		case "name":
			e.name = t.in.Text()
		case "id":
			e.id = t.in.Text()
		case "pid":
			e.thread.pid = t.scanPID()
		case "tid":
			e.thread.tid = t.scanPID()
		case "ts":
			nanos, _ := t.in.Int(fromMicroseconds)
			e.time = wire.Nanos(nanos)
		case "args":
			t.scanArguments(&e)
		}
	}
	switch {
	case !t.in.OK():
	case e.name == "thread_name":
		t.threadNames[e.thread] = e.threadName
		t.in.Spend(eventCost/4 + len(e.threadName))
	case e.name == "Profile" && e.data.start.Known, e.name == "ProfileChunk", e.name == "CpuProfile":
		kept := e // so that the many other events stay off the heap
		t.events = append(t.events, &kept)
		t.in.Spend(eventCost + len(e.id))
	}
}

func (t *trace) scanPID() wire.Opt[wire.PID] {
	id, ok := t.in.Int(0)
	return wire.Opt[wire.PID]{Value: wire.PID(id), Known: ok}
}

func (t *trace) scanArguments(e *traceEvent) {
	for key := range t.in.Keys {
		switch string(key) {
		case "name":
			e.threadName = t.in.Text()
		case "data":
			e.data = t.scanPart()
		}
	}
}

// profiles joins the events, which a trace has in no certain order.
func (t *trace) profiles() []*profile {
	slices.SortStableFunc(t.events, func(a, b *traceEvent) int { return cmp.Compare(a.time, b.time) })
	var all []*profile
	open := map[profileKey]*profile{}
	for _, e := range t.events {
		key := profileKey{e.thread.pid, e.id}
		p := open[key]
		isChunk := e.name == "ProfileChunk"
		// An ID that already has its thread is being used again. An old trace has a whole profile in one event.
		if p == nil || e.name == "CpuProfile" || !isChunk && p.thread.TID.Known {
			p = &profile{thread: wire.Thread{PID: e.thread.pid}, start: wire.Some(e.time)}
			all, open[key] = append(all, p), p
		}
		if !isChunk {
			p.thread.TID, p.start = e.thread.tid, e.data.time(e.data.start)
			if name := t.threadNames[e.thread]; name != "" {
				p.thread.Comm = wire.Some(name)
			}
		}
		p.end = cmp.Or(e.data.time(e.data.end), p.end)
		p.parts = append(p.parts, e.data)
	}
	return all
}
