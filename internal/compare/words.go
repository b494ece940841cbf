package compare

import (
	"strings"

	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/wire"
)

// Words is how to speak of changes in an event's cost.
type Words struct {
	More, Less string // such as "slower" and "faster"
	Increase   string // such as "slowdown"
	// Chance is what may make all functions of a run cost more, though the program is the same.
	Chance string
	IsTime bool
}

// Words returns the words that suit the event.
func (r *Result) Words() Words {
	unit, _ := cost.BaseUnit(r.Event.Unit)
	switch {
	case unit == "bytes":
		return Words{More: "larger", Less: "smaller", Increase: "growth", Chance: "chance"}
	case unit == wire.UnitNanoseconds, unit == wire.UnitSamples, r.Event.RunningTime,
		r.Event.Name == "samples", strings.Contains(r.Event.Name, "cycles"):
		return Words{More: "slower", Less: "faster", Increase: "slowdown", Chance: "the machine", IsTime: true}
	}
	return Words{More: "higher", Less: "lower", Increase: "growth", Chance: "chance"}
}
