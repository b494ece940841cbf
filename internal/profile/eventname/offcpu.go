package eventname

import "strings"

// IsOffCPU reports whether a name is that of the event of perf record --off-cpu, whose periods are nanoseconds.
func IsOffCPU(name string) bool {
	const event = "offcpu-time"
	rest, ok := strings.CutPrefix(name, event)
	return ok && (rest == "" || rest[0] == ':' || rest[0] == '/')
}
