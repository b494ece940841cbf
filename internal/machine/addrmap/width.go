package addrmap

import (
	"math"

	"github.com/profpipe/profpipe/wire"
)

// Width finds out whether the addresses of a stream's stacks fit in 32 bits.
type Width struct {
	wide   bool
	stacks *wire.StackCache[bool]
}

// NewWidth returns a Width that has seen no stack.
func NewWidth(t *wire.Tables) *Width {
	frames := wire.NewCache(t, func(id wire.FrameID) bool {
		f := t.Frame(id)
		return Locate(t, &f).Address.Value > math.MaxUint32
	})
	isWide := func(callers bool, frame wire.FrameID) bool { return callers || frames.Get(frame) }
	return &Width{stacks: wire.NewStackCache(t, false, isWide)}
}

// See takes a stack into account.
func (w *Width) See(id wire.StackID) { w.wide = w.wide || w.stacks.Get(id) }

// Bits returns 32 or 64.
func (w *Width) Bits() int {
	if w.wide {
		return 64
	}
	return 32
}
