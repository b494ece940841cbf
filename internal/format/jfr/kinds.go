package jfr

import "github.com/profpipe/profpipe/wire"

// Names of our events that more than one place uses.
const (
	eventCPU     = "cpu"
	eventCPUTime = "cpu-time"
	eventWall    = "wall"
	eventAlloc   = "alloc"
	// eventTLAB is kept apart from eventAlloc, because a JDK can record the same bytes in both ways.
	eventTLAB = "alloc-tlab"
)

// Types of event that need more than their row in kinds.
const (
	executionSample = "jdk.ExecutionSample"
	wallClockSample = "profiler.WallClockSample"
)

const unitBytes = "bytes"

// weighing tells where the weight of a sample comes from.
type weighing uint8

const (
	byInterval weighing = iota // the sampler's, from the settings
	bySpan                     // a field with a length of time
	bySize                     // a field with a number of bytes
)

// kind says how one type of JFR event becomes samples.
type kind struct {
	typeName string
	event    string
	weighing weighing
	weight   string // the field that has it
	class    string // the field for the label "class"
	running  bool
	waiting  bool
}

// kinds has the types that are read. Where a file lacks one event, the next is shown by default.
var kinds = [...]kind{
	{typeName: "jdk.CPUTimeSample", event: eventCPUTime, weighing: bySpan, weight: "samplingPeriod", running: true},
	{typeName: executionSample, event: eventCPU, running: true},
	{typeName: wallClockSample, event: eventWall},
	{
		typeName: "jdk.ObjectAllocationSample", event: eventAlloc,
		weighing: bySize, weight: "weight", class: "objectClass",
	},
	{
		typeName: "jdk.ObjectAllocationInNewTLAB", event: eventTLAB,
		weighing: bySize, weight: "tlabSize", class: "objectClass",
	},
	{
		typeName: "jdk.ObjectAllocationOutsideTLAB", event: eventTLAB,
		weighing: bySize, weight: "allocationSize", class: "objectClass",
	},
	{typeName: "profiler.LiveObject", event: "live", weighing: bySize, weight: "allocationSize", class: "objectClass"},
	{typeName: "profiler.Malloc", event: "malloc", weighing: bySize, weight: "size"},
	{
		typeName: "jdk.JavaMonitorEnter", event: "lock",
		weighing: bySpan, weight: "duration", class: "monitorClass", waiting: true,
	},
	{typeName: "profiler.NativeLock", event: "native-lock", weighing: bySpan, weight: "duration", waiting: true},
	{
		typeName: "jdk.ThreadPark", event: "park",
		weighing: bySpan, weight: "duration", class: "parkedClass", waiting: true,
	},
	// Threads in native methods may be blocked there, so this is no CPU time.
	{typeName: "jdk.NativeMethodSample", event: "native"},
}

// eventOf returns the event that the samples of a kind belong to.
func (r *recorder) eventOf(k *kind) wire.Event {
	event := wire.Event{Name: k.event, Unit: wire.UnitNanoseconds, RunningTime: k.running, WaitingTime: k.waiting}
	history := r.periods[k.typeName]
	switch {
	case k.typeName == wallClockSample:
		return r.wallClock()
	case k.typeName == executionSample && r.isAsyncProfiler:
		return r.sampledEvent()
	case k.weighing == bySize:
		event.Unit = unitBytes
	case k.weighing == byInterval && len(history) == 0:
		event.Unit = wire.UnitSamples
	case k.weighing == byInterval:
		event.Period = history.constant()
	}
	if k.event == eventTLAB && r.isAsyncProfiler {
		event.Name = eventAlloc // it has no other way
	}
	return event
}
