package perffile

import (
	"slices"

	"github.com/profpipe/profpipe/internal/profile/eventname"
	"github.com/profpipe/profpipe/wire"
)

// IsOffCPU reports whether the event is that of perf record --off-cpu, whose periods are nanoseconds of waiting.
func (e *Event) IsOffCPU() bool {
	return e.kind == kindSoftware && e.config == softwareBPFOutput && eventname.IsOffCPU(e.name)
}

// HasOffCPU reports whether any event is that of perf record --off-cpu.
func (r *Recording) HasOffCPU() bool { return slices.ContainsFunc(r.Events, (*Event).IsOffCPU) }

// readWait reads the payload in which perf 6.16 and later describe a wait, and reports whether it was whole.
// The sample's own task and address may be those of the scheduler, which sent it.
func (s *Sample) readWait(payload cursor) bool {
	s.Task = wire.Some(payload.task())
	s.Period = payload.u64()
	s.Chain = payload.array(payload.u64(), 8)
	s.Mode, s.IP = wire.ModeUser, wire.Opt[uint64]{}
	if len(s.Chain) >= 16 {
		s.IP = wire.Some(payload.order.U64(s.Chain[8:])) // after the marker of user mode
	}
	return !payload.short
}
