package stackdump

import (
	"cmp"
	"math/bits"
	"strconv"
	"strings"

	"github.com/profpipe/profpipe/wire"
)

// banner is what the first line of one of BCC's tools says of the values that follow.
type banner struct {
	event        wire.Event
	namesThreads bool // every stack ends in its thread
}

func isBanner(text string) bool {
	return strings.HasPrefix(text, "Sampling at ") || strings.HasPrefix(text, "Tracing ")
}

func parseBanner(text string) banner {
	words := strings.Fields(text)
	byStack := strings.Contains(text, " by ") && strings.Contains(text, " stack")
	switch {
	case words[0] == "Sampling":
		event := wire.Event{Name: "cpu", RunningTime: true}
		if len(words) > 3 && words[3] == "Hertz" {
			event.Frequency, _ = strconv.ParseUint(words[2], 10, 32) // it stays unknown if it is no number
		}
		return banner{event, byStack}
	case strings.Contains(text, "off-CPU time (us)"), strings.Contains(text, "blocked time (us)"):
		return banner{wire.Event{Name: "off-cpu", Unit: unitNamed("us"), WaitingTime: true}, byStack}
	case strings.Contains(text, " functions for "):
		return banner{event: wire.Event{Name: "calls", Unit: wire.UnitCount}}
	}
	return banner{}
}

// unitNamed returns the unit for a word of --unit or of a map's name, or "".
func unitNamed(word string) string {
	switch word {
	case wire.UnitSamples, wire.UnitCount, "bytes":
		return word
	case "ns", "nsec", "nsecs":
		return wire.UnitNanoseconds
	case "us", "usec", "usecs":
		return "microseconds"
	case "ms", "msec", "msecs":
		return "milliseconds"
	}
	return ""
}

// measure fills in a row's count and weight, and returns its event.
// The flag comes first, then the banner, then the last word of a map's name, as in @read_bytes.
func (o *Options) measure(row *wire.Sample, r *record, b banner, period wire.Nanos) wire.Event {
	event := b.event
	event.Name = cmp.Or(r.mapName, event.Name, "samples")
	named := unitNamed(r.mapName[strings.LastIndexByte(r.mapName, '_')+1:])
	event.Unit = cmp.Or(o.Unit, event.Unit, named, wire.UnitSamples)
	row.Weight, row.Count = r.value, r.count
	switch {
	case r.counted:
		event.Unit = wire.UnitSamples
	case r.count.Known && event.Unit == wire.UnitSamples:
		event.Unit = wire.UnitCount // a sum of something, which the count is not
	}
	count, isWhole := r.value.Uint64()
	if !isWhole || r.count.Known || event.Unit != wire.UnitSamples && event.Unit != wire.UnitCount {
		return event
	}
	if event.Unit == wire.UnitSamples || o.Unit == "" {
		row.Count = wire.Some(count)
	}
	high, nanos := bits.Mul64(count, uint64(period))
	if period > 0 && high == 0 && event.Unit == wire.UnitSamples {
		event.Unit, event.Period, row.Weight = wire.UnitNanoseconds, uint64(period), wire.WeightOf(nanos)
	}
	return event
}
