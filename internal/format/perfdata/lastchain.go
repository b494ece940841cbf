package perfdata

import (
	"github.com/profpipe/profpipe/internal/format/perfdata/perffile"
	"github.com/profpipe/profpipe/internal/machine/process"
	"github.com/profpipe/profpipe/wire"
)

// lastChains remembers the last call chain of some threads. A thread's next chain mostly
// has the same callers at its root, whose frames then need not be looked up again.
type lastChains [64]lastChain

// lastChain is the return addresses at the root of a user call chain, and their frames.
type lastChain struct {
	state   process.State
	entries []byte
	frames  []wire.FrameID
}

func (l *lastChains) of(s *perffile.Sample) *lastChain {
	return &l[uint32(s.Task.Value.TID)%uint32(len(l))]
}

// sharedRoot returns how many bytes at the end of chain are the same frames as in the last one.
func (l *lastChain) sharedRoot(chain []byte, state process.State) int {
	if state != l.state {
		return 0
	}
	shared, most := 0, min(len(chain), len(l.entries))
	for shared+8 <= most && [8]byte(chain[len(chain)-shared-8:]) == [8]byte(l.entries[len(l.entries)-shared-8:]) {
		shared += 8
	}
	return shared
}

func (l *lastChain) outermost(count int) []wire.FrameID { return l.frames[len(l.frames)-count:] }

// remember keeps the last count entries of a chain, and their frames.
func (l *lastChain) remember(chain []byte, frames []wire.FrameID, count int, state process.State) {
	count = max(count, 0)
	l.state = state
	l.entries = append(l.entries[:0], chain[len(chain)-8*count:]...)
	l.frames = append(l.frames[:0], frames[len(frames)-count:]...)
}
