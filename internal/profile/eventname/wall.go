package eventname

// The events that a reader derives from context switches, and the name for all of a thread's time.
const (
	// OffCPU is the time that threads waited.
	OffCPU = "off-cpu"
	// OnCPU is the time that they ran, in nanoseconds whatever the recorded event counts. It exists to be part of Wall.
	OnCPU = "on-cpu"
	// Wall is no event of its own: as a pattern, it matches running time and waiting time.
	Wall = "wall"
)

func isPartOfWall(name string) bool { return name == OnCPU || name == OffCPU || IsOffCPU(name) }

// HowToRecordWaits is for a user who asks for waits that a recording cannot give.
const HowToRecordWaits = "to see waiting, record with: " +
	"perf record --switch-events -e cpu-clock -e context-switches/period=1/ -g -- COMMAND"

// AsksForWaits reports whether a pattern needs a recording that has waits.
func AsksForWaits(pattern string) bool { return pattern == OffCPU || pattern == Wall }
