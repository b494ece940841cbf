package eventname

import "strings"

// IsOffCPU reports whether a name is that of the event of perf record --off-cpu, whose periods are nanoseconds.
func IsOffCPU(name string) bool {
	const event = "offcpu-time"
	return strings.HasPrefix(name, event) && (len(name) == len(event) || name[len(event)] == ':' || name[len(event)] == '/')
}
