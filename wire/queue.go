package wire

import (
	"runtime"
	"slices"
)

// Finding a stack takes three reads that each miss the processor's cache and
// depend on the one before. For queued rows, a Writer first touches what all of
// them will need, in loops whose misses overlap.

const (
	queueRows   = 32
	queueFrames = 1 << 12
)

type rowQueue struct {
	rows   []queuedRow
	frames []FrameID
}

type queuedRow struct {
	Sample
	hash uint64 // of its frames
	end  int    // of its frames, in rowQueue.frames
}

// Queue is a faster AddStack and Write, for a stage that does not need the stack's ID.
// If frames is empty, s keeps its own stack. The row may be held back until a later call
// of Queue, Write, Flush or Close, so call Drain before waiting for input.
func (w *Writer) Queue(s *Sample, frames []FrameID) error {
	if !w.fits(len(frames), "frames in a stack") {
		return w.failure()
	}
	q := &w.queue
	q.frames = append(q.frames, frames...)
	q.rows = slices.Grow(q.rows, 1)[:len(q.rows)+1]
	row := &q.rows[len(q.rows)-1]
	row.Sample = *s
	row.hash, row.end = w.index.hashStack(frames), len(q.frames)
	// Branches stay the caller's memory, so a row with them cannot wait.
	if len(q.rows) < queueRows && len(q.frames) < queueFrames && len(s.Branches)+len(s.Fields) == 0 && w.tables.size < w.generationSize {
		return w.failure()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.encodeQueue()
	return w.afterRows()
}

// Drain writes the rows that Queue has held back. It starts no new generation.
func (w *Writer) Drain() error {
	if len(w.queue.rows) > 0 {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.encodeQueue()
		w.flushInTime()
	}
	return w.failure()
}

// encodeQueue puts the queued rows, and all that is new in the tables, into the open block.
func (w *Writer) encodeQueue() {
	q := &w.queue
	if len(q.rows) > 1 && len(q.frames) > 0 {
		w.touchStacks()
	}
	start := 0
	for i := range q.rows {
		if row := &q.rows[i]; row.end > start {
			row.Stack, start = w.addStack(q.frames[start:row.end], row.hash), row.end
		}
	}
	w.encodeDefinitions()
	for i := range q.rows {
		w.encodeRow(&q.rows[i].Sample)
	}
	q.rows, q.frames = q.rows[:0], q.frames[:0]
}

func (w *Writer) touchStacks() {
	rows, index, t := w.queue.rows, &w.index.stacks, w.tables
	var sum uint64
	for i := range rows {
		sum += index.slots[rows[i].hash>>32&uint64(len(index.slots)-1)]
	}
	var room [queueRows]uint32
	found := room[:0]
	for i := range rows {
		if id, ok := index.likely(rows[i].hash); ok {
			found = append(found, id)
		}
	}
	for _, id := range found {
		sum += uint64(t.stackEnds[id])
	}
	for _, id := range found {
		frames := t.Stack(StackID(id))
		sum += uint64(frames[0] + frames[len(frames)-1])
	}
	runtime.KeepAlive(sum)
}
