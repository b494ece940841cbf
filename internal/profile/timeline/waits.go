package timeline

import (
	"fmt"
	"math"

	"github.com/profpipe/profpipe/internal/profile/eventname"
	"github.com/profpipe/profpipe/wire"
)

// Waits divides the rows that are stretches of waiting, so that each span of time gets the part that lies in it.
// Charged to its start, a long wait would be missing from the very span in which a thread was stalled.
type Waits struct {
	isWait *wire.Cache[wire.EventID, bool]
	part   wire.Sample
}

// NewWaits returns the Waits of a Reader's tables.
func NewWaits(t *wire.Tables) *Waits {
	return &Waits{isWait: wire.NewCache(t, func(id wire.EventID) bool {
		e := t.Event(id)
		// perf's own waits are sums, or are timed at their ends.
		return e.WaitingTime && e.Unit == wire.UnitNanoseconds && !eventname.IsOffCPU(e.Name)
	})}
}

// Length returns how long the wait of a row lasted, or 0 if the row is no single wait.
func (w *Waits) Length(s *wire.Sample) wire.Nanos {
	if !s.Time.Known || s.Duration.Known || s.Count.Value > 1 || !w.isWait.Get(s.Event) {
		return 0
	}
	length, isWhole := s.Weight.Uint64()
	if !isWhole || length > uint64(math.MaxInt64-max(s.Time.Value, 0)) {
		return 0
	}
	return wire.Nanos(length)
}

// Divide visits the parts of a wait, or any other row whole. room says how long the span goes on that holds a
// part's start. visit reports whether it took the part, and the first one taken counts as the sample.
func (w *Waits) Divide(
	s *wire.Sample, room func(*wire.Sample) wire.Nanos, visit func(*wire.Sample) (bool, error),
) error {
	const mostParts = 1 << 20
	left := w.Length(s)
	if left == 0 {
		_, err := visit(s)
		return err
	}
	start, count := s.Time.Value, s.Count
	for range mostParts {
		w.part = *s
		w.part.Time.Value, w.part.Count = start, count
		length := min(room(&w.part), left)
		w.part.Weight = wire.WeightOf(uint64(length))
		taken, err := visit(&w.part)
		if taken {
			count.Value = 0
		}
		start, left = start+length, left-length
		if err != nil || left == 0 {
			return err
		}
	}
	return fmt.Errorf("one wait lasts for over the limit of %d spans of time; choose a longer span", mostParts)
}
