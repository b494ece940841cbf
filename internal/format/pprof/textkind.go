package pprof

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/profpipe/profpipe/wire"
)

// textKind is one of the three layouts that runtime/pprof prints. Its types and values are those
// that pprof reads from the same text.
type textKind interface {
	header() header
	// set takes a line "key=value" from before the samples, and reports whether it is understood.
	set(key string, value int64) bool
	// values turns the numbers before a sample's @ into its values, or returns nil if they do not fit.
	values(printed []int64) ([]int64, []wire.Label)
	// unaccounted returns how much of the total in the first line no sample has had.
	unaccounted() int64
}

var firstLinePattern = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:(\S+) profile: total (\d+)` +
		`|heap profile: *(\d+): *\d+ *\[ *\d+: *\d+ *\] *@ *heap/(\d+)` +
		`|--- (?:mutex|contention):)$`)
})

// kindStartedBy returns the kind of profile that a line begins, or nil.
func kindStartedBy(line string) textKind {
	if !strings.Contains(line, " profile:") && !strings.HasPrefix(line, "--- ") {
		return nil
	}
	match := firstLinePattern().FindStringSubmatch(line)
	number := func(group int) int64 {
		n, _ := strconv.ParseInt(match[group], 10, 64) // digits; too many give the largest value
		return n
	}
	switch {
	case match == nil:
		return nil
	case match[1] != "":
		return &countText{name: match[1], left: number(2)}
	case match[3] != "":
		// The runtime prints twice its rate, as the heap profiler of early C++ did.
		return &heapText{left: number(3), rate: number(4) / 2}
	}
	return &contentionText{period: 1}
}

// countText counts stacks, as the goroutine and threadcreate profiles and a program's own do.
type countText struct {
	name string
	left int64
}

func (c *countText) header() header {
	counted := valueType{c.name, wire.UnitCount}
	return header{sampleTypes: []valueType{counted}, periodType: counted, period: 1}
}

func (c *countText) set(string, int64) bool { return false }
func (c *countText) unaccounted() int64     { return c.left }

func (c *countText) values(printed []int64) ([]int64, []wire.Label) {
	if len(printed) != 1 {
		return nil, nil
	}
	c.left -= printed[0]
	return printed, nil
}

// heapText has the objects and bytes in use, then those ever allocated, of the allocations that were sampled.
type heapText struct {
	rate int64 // the mean bytes between samples
	left int64 // objects in use
}

func (h *heapText) header() header {
	return header{
		sampleTypes: []valueType{
			{"alloc_objects", wire.UnitCount}, {"alloc_space", "bytes"},
			{"inuse_objects", wire.UnitCount}, {"inuse_space", "bytes"},
		},
		periodType: valueType{"space", "bytes"}, period: h.rate,
	}
}

func (h *heapText) set(string, int64) bool { return false }
func (h *heapText) unaccounted() int64     { return h.left }

func (h *heapText) values(printed []int64) ([]int64, []wire.Label) {
	if len(printed) != 4 {
		return nil, nil
	}
	h.left -= printed[0]
	inUse, inUseBytes := h.unsample(printed[0], printed[1])
	allocated, allocatedBytes := h.unsample(printed[2], printed[3])
	var labels []wire.Label
	if printed[2] > 0 {
		labels = []wire.Label{{Key: "bytes", Number: wire.Some(printed[3] / printed[2])}}
	}
	return []int64{allocated, allocatedBytes, inUse, inUseBytes}, labels
}

// unsample estimates the true figures: an object is sampled with the probability 1 - exp(-size/rate).
func (h *heapText) unsample(objects, bytes int64) (int64, int64) {
	if objects <= 0 || bytes <= 0 || h.rate <= 1 {
		return objects, bytes
	}
	size := float64(bytes) / float64(objects)
	scale := 1 / (1 - math.Exp(-size/float64(h.rate)))
	return int64(float64(objects) * scale), int64(float64(bytes) * scale)
}

// contentionText has the cycles spent waiting and the number of waits, as the mutex and block profiles do.
type contentionText struct{ cyclesPerSecond, period int64 }

func (c *contentionText) header() header {
	contentions, delay := valueType{"contentions", wire.UnitCount}, valueType{"delay", wire.UnitNanoseconds}
	if c.cyclesPerSecond == 0 {
		delay.unit = "cycles"
	}
	return header{sampleTypes: []valueType{contentions, delay}, periodType: contentions, period: c.period}
}

func (c *contentionText) set(key string, value int64) bool {
	switch key {
	case "cycles/second":
		c.cyclesPerSecond = value
	case "sampling period":
		c.period = max(value, 1)
	default:
		return false
	}
	return true
}

func (c *contentionText) unaccounted() int64 { return 0 }

func (c *contentionText) values(printed []int64) ([]int64, []wire.Label) {
	if len(printed) != 2 {
		return nil, nil
	}
	delay := float64(printed[0]) * float64(c.period)
	if c.cyclesPerSecond != 0 {
		delay /= float64(c.cyclesPerSecond) / 1e9
	}
	return []int64{printed[1] * c.period, int64(delay)}, nil
}
