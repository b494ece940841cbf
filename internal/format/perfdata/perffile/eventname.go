package perffile

import (
	"fmt"
	"strings"
)

// Values of perf_event_attr.type.
const (
	kindHardware = iota
	kindSoftware
	kindTracepoint
	kindCache
	kindRaw
	kindBreakpoint
)

// Values of perf_event_attr.config, for software events.
const (
	softwareTaskClock = 1
	softwareDummy     = 9
	softwareBPFOutput = 10
)

func (e *Event) isDummy() bool { return e.kind == kindSoftware && e.config == softwareDummy }

// IsClock reports whether the event's periods are nanoseconds of running time.
func (e *Event) IsClock() bool { return e.kind == kindSoftware && e.config <= softwareTaskClock }

// IsCycles reports whether the event counts the processor's cycles, whatever the user named it.
func (e *Event) IsCycles() bool { return e.kind == kindHardware && uint32(e.config) == 0 }

// Name returns an event's recorded name, or else the one that perf would make up for it.
func (r *Recording) Name(e *Event) string {
	if e.name != "" {
		return e.name
	}
	switch e.kind {
	case kindHardware:
		// The upper half names a PMU, on a machine with several kinds of core.
		return nth(uint64(uint32(e.config)), "unknown-hardware", `
			cycles instructions cache-references cache-misses branches branch-misses bus-cycles
			stalled-cycles-frontend stalled-cycles-backend ref-cycles`) + e.modifiers()
	case kindSoftware:
		return nth(e.config, "unknown-software", `
			cpu-clock task-clock page-faults context-switches cpu-migrations minor-faults major-faults
			alignment-faults emulation-faults dummy bpf-output cgroup-switches`) + e.modifiers()
	case kindTracepoint:
		if name := r.tracepoints[e.config]; name != "" {
			return name
		}
		return fmt.Sprintf("tracepoint-%d", e.config)
	case kindCache:
		return cacheEventName(e.config) + e.modifiers()
	case kindRaw:
		return fmt.Sprintf("raw %#x", e.config) + e.modifiers()
	case kindBreakpoint:
		name := fmt.Sprintf("mem:%#x:", e.breakpoint)
		for bit, letter := range "rwx" {
			if e.breakpointKind>>bit&1 != 0 {
				name += string(letter)
			}
		}
		return name + e.modifiers()
	}
	return fmt.Sprintf("pmu-%d/config=%#x/", e.kind, e.config)
}

// nth returns a word of a list. The number stays in an unknown name, so that unlike events are not added up.
func nth(n uint64, unknown, list string) string {
	if names := strings.Fields(list); n < uint64(len(names)) {
		return names[n]
	}
	return fmt.Sprintf("%s-%d", unknown, n)
}

func cacheEventName(config uint64) string {
	cache := nth(config&0xff, "cache", "L1-dcache L1-icache LLC dTLB iTLB branch node")
	operation := config >> 8 & 0xff
	if missed := config>>16&0xff != 0; missed {
		return cache + "-" + nth(operation, "operation", "load store prefetch") + "-misses"
	}
	return cache + "-" + nth(operation, "operation", "loads stores prefetches")
}

// modifiers returns the suffix of an event's name, such as ":upp".
func (e *Event) modifiers() string {
	included := func(letters string, flags ...int) (kept string) {
		for i, flag := range flags {
			if !e.flag(flag) {
				kept += letters[i : i+1]
			}
		}
		return kept
	}
	text := included("kuh", flagExcludeKernel, flagExcludeUser, flagExcludeHV)
	if text == "kuh" {
		text = ""
	}
	text += strings.Repeat("p", int(e.order.field(e.flags, flagPrecise, 2)))

	// perf shows host and guest where they differ from its default. That was to exclude
	// guests unless other modifiers were given, until some time after attributes outgrew 128 bytes.
	noGuest := e.flag(flagExcludeGuest)
	if e.flag(flagExcludeHost) || noGuest == (text != "") && (noGuest || e.size <= 128) {
		text += included("HG", flagExcludeHost, flagExcludeGuest)
	}
	if text == "" {
		return ""
	}
	return ":" + text
}
