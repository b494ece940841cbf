// Package eventname matches the ways in which perf spells one event.
//
// A name has up to four parts, as in "cpu_core/cycles,period=1000/u": the PMU that
// counts the event, the event itself, terms that configure it, and modifiers.
// [Match] compares a name with what a user typed, and [AcrossPMUs] finds the names
// under which several PMUs count one event.
package eventname

import (
	"path"
	"strings"
)

// modifierLetters are those of perf-list(1), "Event modifiers".
const modifierLetters = "ukhIGHpPSDWebRX"

// Match reports whether a user who typed pattern means the event called name.
// What the pattern leaves out is free: "cycles" matches "cycles:ppp" and
// "cpu_core/cycles/", but "cycles:u" does not match "cycles:k".
// The pattern may have the wildcards of a shell, as in "sched:*".
func Match(pattern, name string) bool {
	switch {
	case pattern == Wall && isPartOfWall(name), pattern == OffCPU && IsOffCPU(name):
		return true
	case name == OnCPU:
		return pattern == name // a wildcard would count running time twice
	case matchesGlob(pattern, name):
		return true
	}
	wanted, event := parse(pattern), parse(name)
	return matchesGlob(wanted.event, event.event) &&
		(wanted.pmu == "" || matchesGlob(wanted.pmu, event.pmu)) &&
		(wanted.terms == "" || wanted.terms == event.terms) &&
		(wanted.modifiers == "" || wanted.modifiers == event.modifiers)
}

func matchesGlob(pattern, text string) bool {
	if pattern == text {
		return true
	}
	if !strings.ContainsAny(pattern, "*?[") {
		return false
	}
	// In a path a wildcard stops at a slash, which in an event's name it should not.
	pattern = strings.ReplaceAll(pattern, "/", "\x00")
	text = strings.ReplaceAll(text, "/", "\x00")
	matched, err := path.Match(pattern, text)
	return matched && err == nil
}

// Base returns name without its PMU, terms and modifiers.
func Base(name string) string { return parse(name).event }

type parts struct{ pmu, event, terms, modifiers string }

// parse splits "event:mods", "pmu/event,terms/mods", "pmu/event:mods/" and "event/terms/mods".
func parse(name string) parts {
	p := parts{event: name}
	if fields := strings.Split(name, "/"); len(fields) == 3 {
		p = parts{pmu: fields[0], modifiers: strings.TrimPrefix(fields[2], ":")}
		p.event, p.terms, _ = strings.Cut(fields[1], ",")
		if p.event == "" || strings.Contains(p.event, "=") {
			p.pmu, p.event, p.terms = "", fields[0], fields[1]
		}
	}
	// The part of a tracepoint after its colon is no modifier.
	i := strings.LastIndexByte(p.event, ':')
	if i >= 0 && strings.Trim(p.event[i+1:], modifierLetters) == "" {
		p.event, p.modifiers = p.event[:i], p.event[i+1:]+p.modifiers
	}
	return p
}

// IsClock reports whether name is one of perf's events whose period is in nanoseconds.
func IsClock(name string) bool {
	base := Base(name)
	return base == "cpu-clock" || base == "task-clock"
}

// MeasuresRunningTime reports whether the samples of the event fall evenly over
// the time that a thread runs.
func MeasuresRunningTime(name string) bool {
	switch Base(name) {
	case "cpu-clock", "task-clock", "cycles", "cpu-cycles", "ref-cycles", "bus-cycles":
		return true
	}
	return false
}
