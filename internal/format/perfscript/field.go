package perfscript

import (
	"bytes"
	"math"
	"strings"

	"github.com/profpipe/profpipe/wire"
)

// The widths to which perf pads.
const (
	commWidth        = 16 // on a line with no call chain after it
	latencyCommWidth = 8  // under -L
	latencyCPUWidth  = 3
	oldIDWidth       = 5
	idWidth          = 7 // in recent versions
	miscWidth        = 6
	periodWidth      = 10
	addressWidth     = 16
	// sampledWidth is that of the sampled address, which alone has a space of its own before it.
	sampledWidth = addressWidth + 1
)

// microDecimals is the least that perf gives a time.
const microDecimals = 6

// fields is a set of the things that a sample's first line can tell.
type fields uint8

const (
	hasComm fields = 1 << iota
	hasPID
	hasTID
	hasCPU
	hasTime
	hasPeriod
	hasEvent
	hasCount // of a sample that is not a stand-in for a weight
)

func (f fields) has(all fields) bool { return f&all == all }

// like reports whether one -F list could give both sets. By default tracepoints
// have a CPU and no period, and other events the reverse.
func (f fields) like(other fields) bool {
	return (f^other)&^(hasCPU|hasPeriod) == 0 && (f == 0) == (other == 0)
}

func parseID(text []byte) (wire.PID, bool) {
	if string(text) == "-1" {
		return -1, true
	}
	n, ok := parseDecimal(text)
	return wire.PID(n), ok && n <= math.MaxInt32
}

// parseIDs reads "pid/tid".
func parseIDs(text []byte) (pid, tid wire.PID, ok bool) {
	before, after, _ := bytes.Cut(text, []byte("/"))
	pid, ok = parseID(before)
	if ok {
		tid, ok = parseID(after)
	}
	return pid, tid, ok
}

// parseCPU reads "[003]", or "[-01]" for a CPU that was not recorded.
func parseCPU(text []byte) (cpu wire.Opt[uint32], ok bool) {
	if len(text) < 3 || text[0] != '[' || text[len(text)-1] != ']' {
		return cpu, false
	}
	if n, ok := parseDecimal(text[1 : len(text)-1]); ok && n <= math.MaxUint32 {
		return wire.Some(uint32(n)), true
	}
	return cpu, string(text) == "[-01]"
}

// isMisc reports whether text could be the letters of the misc field. A side-band record may lack the first, its mode.
func isMisc(text []byte) bool {
	return len(text) > 0 && len(text) < miscWidth && strings.IndexByte("KUHGgMES", text[0]) >= 0 &&
		len(bytes.Trim(text, "KUHGgMESp")) == 0
}

// isDate reports whether text could be the first half of the tod field.
func isDate(text []byte) bool {
	return len(text) == len("2006-01-02") && text[4] == '-' && text[7] == '-' && isDigit(text[0]) && isDigit(text[9])
}

// parseTime reads "seconds.fraction:". Decimals is 0 if text is not a time.
// One that no clock can show, such as perf's -1, is unknown.
func parseTime(text []byte) (t wire.Opt[wire.Nanos], decimals int) {
	const nanoDecimals = 9
	point := bytes.IndexByte(text, '.')
	if point < 0 || text[len(text)-1] != ':' {
		return t, 0
	}
	decimals = len(text) - point - 2
	seconds, ok := parseDecimal(text[:point])
	fraction, fractionOK := parseDecimal(text[point+1 : len(text)-1])
	if !ok || !fractionOK || decimals > nanoDecimals {
		return t, 0
	}
	for range nanoDecimals - decimals {
		fraction *= 10
	}
	if seconds <= (math.MaxInt64-fraction)/1e9 {
		t = wire.Some(wire.Nanos(seconds*1e9 + fraction))
	}
	return t, decimals
}

// parseOddPeriod reads a period that perf never prints but Write may: one with a sign or a fraction, or past 64 bits.
func parseOddPeriod(text []byte) (wire.Weight, bool) {
	if len(text) == 0 || !isDigit(text[len(text)-1]) || len(bytes.Trim(text, "-.0123456789")) > 0 {
		return wire.Weight{}, false
	}
	w, err := wire.ParseWeight(string(text))
	return w, err == nil
}

const recordPrefix = "PERF_RECORD_"

// isEvent reports whether text could be an event's name and its colon.
func isEvent(text []byte) bool {
	if len(text) < 2 || text[len(text)-1] != ':' {
		return false
	}
	for _, c := range text {
		if (c|0x20)-'a' < 26 {
			return true
		}
	}
	return false
}

// isTracepoint reports whether an event is named "system:name", and not "name:modifiers".
func isTracepoint(event []byte) bool {
	const identifier = "abcdefghijklmnopqrstuvwxyz0123456789_-"
	system, name, _ := bytes.Cut(event, []byte(":"))
	return len(system) > 0 && len(bytes.Trim(system, identifier)) == 0 && len(name) > 0 && !isDigit(name[0]) &&
		len(bytes.Trim(name, "ukhIGHpPSDWebRX")) > 0
}
