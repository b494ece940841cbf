package jfr

import (
	"cmp"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/profpipe/profpipe/internal/format/jfr/jfrfile"
	"github.com/profpipe/profpipe/wire"
)

// recorder is what the JDK, or async-profiler, has said of itself. The latter says it only in its first chunk,
// and with --jfrsync the chunks of both are in one file.
type recorder struct {
	isAsyncProfiler bool
	jvm             jvm
	elapsed         wire.Nanos
	enabled         map[string]bool    // by type of event
	periods         map[string]periods // the JDK's, by type of event
	options         map[string]string  // async-profiler's
}

// jvm describes the recorded process. Zero values are unknown.
type jvm struct {
	pid       wire.PID
	startTime wire.Nanos
	arguments string
	cpus      uint32
}

func newRecorder(isAsyncProfiler bool) *recorder {
	return &recorder{
		isAsyncProfiler: isAsyncProfiler,
		enabled:         map[string]bool{}, periods: map[string]periods{}, options: map[string]string{},
	}
}

func isFromAsyncProfiler(c *jfrfile.Chunk) bool {
	// Its first versions had no types of their own, but none has had the JDK's most basic one.
	hasOwnType := slices.ContainsFunc(c.Types(), func(t *jfrfile.Type) bool {
		return strings.HasPrefix(t.Name, "profiler.")
	})
	isJDK := c.Type("jdk.ThreadStart").Field("startTime") != jfrfile.NoField
	return !isJDK && (hasOwnType || c.Type(activeSetting).Field("name") != jfrfile.NoField)
}

const activeSetting = "jdk.ActiveSetting"

// jvmOf returns what a chunk says of its process.
func jvmOf(c *jfrfile.Chunk) (found jvm, err error) {
	types := []*jfrfile.Type{c.Type("jdk.JVMInformation"), c.Type("jdk.CPUInformation")}
	_, err = c.Each(types, func(which int, e *jfrfile.Record) error {
		if which == 1 {
			found.cpus = uint32(e.Number(e.Field("hwThreads")))
			return nil
		}
		found.pid = wire.PID(e.Number(e.Field("pid")))
		found.startTime = wire.Nanos(e.Number(e.Field("jvmStartTime"))) * wire.Nanos(time.Millisecond)
		found.arguments = e.Text("javaArguments")
		return nil
	})
	return found, err
}

// readSettings takes in the settings of a chunk.
func (r *recorder) readSettings(c *jfrfile.Chunk) error {
	typeNames := map[uint64]string{}
	for _, k := range kinds {
		typeNames[uint64(c.Type(k.typeName).ID)] = k.typeName
	}
	for name, p := range r.periods {
		r.periods[name] = p[len(p)-1:]
	}
	_, err := c.Each([]*jfrfile.Type{c.Type(activeSetting)}, func(_ int, e *jfrfile.Record) error {
		typeName := typeNames[e.Number(e.Field("id"))]
		if typeName == "" && !r.isAsyncProfiler {
			return nil
		}
		name, value := e.Text("name"), e.Text("value")
		switch name {
		case "enabled":
			r.enabled[typeName] = r.enabled[typeName] || value == "true"
		case "period":
			r.addPeriod(typeName, c.Time(e.Number(e.Field("startTime"))), value)
		case "event", "interval", "wall":
			r.options[name] = value
		}
		return nil
	})
	for _, p := range r.periods {
		slices.SortStableFunc(p, func(a, b period) int { return cmp.Compare(a.since, b.since) })
	}
	return err
}

// periods is the history of a sampler's interval, which changes when a second recording starts in the JVM.
type periods []period

type period struct{ since, length wire.Nanos }

// maxPeriods bounds the history of one chunk.
const maxPeriods = 1 << 12

// addPeriod takes a value such as "20 ms".
func (r *recorder) addPeriod(typeName string, since wire.Nanos, value string) {
	length, err := time.ParseDuration(strings.ReplaceAll(value, " ", ""))
	if err != nil || length <= 0 || len(r.periods[typeName]) == maxPeriods {
		return
	}
	// The JVM's sampler counts whole milliseconds.
	length = max(length.Truncate(time.Millisecond), time.Millisecond)
	r.periods[typeName] = append(r.periods[typeName], period{since, wire.Nanos(length)})
}

// at returns the interval that held at a time, or 0 if none is known.
func (p periods) at(t wire.Nanos) uint64 {
	if len(p) == 0 {
		return 0
	}
	later := sort.Search(len(p), func(i int) bool { return p[i].since > t })
	return uint64(p[max(later-1, 0)].length)
}

// constant returns the interval if it never changed, and else 0.
func (p periods) constant() uint64 {
	if slices.ContainsFunc(p, func(other period) bool { return other.length != p[0].length }) {
		return 0
	}
	return p.at(0)
}

// The intervals for which async-profiler records a 0.
const (
	defaultCPUInterval  = uint64(10 * time.Millisecond)
	defaultWallInterval = uint64(50 * time.Millisecond)
)

func (r *recorder) numericOption(name string) uint64 {
	n, _ := strconv.ParseUint(r.options[name], 10, 63) // one that is missing has its default
	return n
}

func (r *recorder) samplesWallClockToo() bool {
	_, ok := r.options["wall"]
	return ok
}

// wallClock returns the event of async-profiler's wall-clock samples.
func (r *recorder) wallClock() wire.Event {
	interval := r.numericOption("wall")
	if !r.samplesWallClockToo() {
		interval = r.numericOption("interval")
	}
	return wire.Event{Name: eventWall, Unit: wire.UnitNanoseconds, Period: cmp.Or(interval, defaultWallInterval)}
}

// sampledEvent returns the event that async-profiler was told to sample, and records as jdk.ExecutionSample.
func (r *recorder) sampledEvent() wire.Event {
	name, interval := r.options["event"], r.numericOption("interval")
	switch {
	case name == "wall" || name == "" && r.samplesWallClockToo():
		return r.wallClock()
	case name == "" || name == "cpu" || name == "itimer" || name == "ctimer" || name == "cpu-clock":
		interval = cmp.Or(interval, defaultCPUInterval)
		return wire.Event{Name: eventCPU, Unit: wire.UnitNanoseconds, Period: interval, RunningTime: true}
	case interval == 0: // a counter or a traced method, whose default varies
		return wire.Event{Name: name, Unit: wire.UnitSamples, RunningTime: name == "cycles"}
	}
	return wire.Event{Name: name, Unit: wire.UnitCount, Period: interval, RunningTime: name == "cycles"}
}
