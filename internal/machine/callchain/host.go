package callchain

import (
	"math"
	"os"
	"strconv"
	"strings"
)

// LimitOnHost returns the present limit on a chain's entries if the named host is this one.
// Otherwise it returns a number that no chain reaches.
func LimitOnHost(host string) int {
	if here, err := os.Hostname(); err != nil || here != host {
		return math.MaxInt
	}
	text, _ := os.ReadFile("/proc/sys/kernel/perf_event_max_stack")
	limit, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil || limit <= 0 {
		return math.MaxInt
	}
	return limit
}
