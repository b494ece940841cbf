package waits

import (
	"cmp"
	"slices"

	"github.com/profpipe/profpipe/wire"
)

// Buffer names one of the kernel's ring buffers, of which each CPU has its own.
type Buffer uint32

// Losses finds the stretches of time in which the kernel dropped records. A thread may have come and gone
// unseen in one, so no wait reaches into it. Its zero value is ready.
//
// The kernel reports a loss only when it is over. A reader that sorts records tells of them before it
// sorts them, so that the gap is known by the time that the Tracker reaches it.
type Losses struct {
	latest []wire.Nanos // by Buffer
	gaps   []gap        // by their starts
}

type gap struct{ start, end wire.Nanos }

const (
	maxBuffers = 1 << 16
	maxGaps    = 1 << 12
)

// See notes the time of a record.
func (l *Losses) See(b Buffer, time wire.Nanos) {
	b %= maxBuffers
	for int(b) >= len(l.latest) {
		l.latest = append(l.latest, 0)
	}
	l.latest[b] = max(l.latest[b], time)
}

// Lose notes a PERF_RECORD_LOST, which stands for records since the last one of its buffer.
func (l *Losses) Lose(b Buffer, time wire.Nanos) {
	l.See(b, 0)
	lost := gap{l.latest[b%maxBuffers], time}
	if lost.start == 0 { // the buffer is not known by any other record
		lost.start = min(slices.Max(l.latest), time)
	}
	l.See(b, time)
	if last := len(l.gaps) - 1; last+1 == maxGaps {
		lost = gap{min(lost.start, l.gaps[last].start), max(lost.end, l.gaps[last].end)}
		l.gaps = l.gaps[:last]
	}
	at, _ := slices.BinarySearchFunc(l.gaps, lost, func(a, b gap) int { return cmp.Compare(a.start, b.start) })
	l.gaps = slices.Insert(l.gaps, at, lost)
}

// advance moves on to the time of a record, and reports whether that lies outside all gaps.
func (t *Tracker) advance(time wire.Nanos) bool {
	for l := t.losses; len(l.gaps) > 0 && l.gaps[0].start < time; l.gaps = l.gaps[1:] {
		lost := l.gaps[0]
		for _, th := range t.sortedThreads() {
			t.retire(th, lost.start)
		}
		t.blindUntil = max(t.blindUntil, lost.end)
		t.hadGaps = true
	}
	t.now = time
	t.end = max(t.end, time)
	return time >= t.blindUntil
}
