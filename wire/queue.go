package wire

import "sync"

// Finding the stacks of rows and encoding them is a third of the work of reading a recording. For
// queued rows a second goroutine does it, one batch at a time, while the caller fills the next.

const (
	batchRows   = 1 << 10
	batchFrames = 1 << 15
)

type batch struct {
	rows   []Sample
	ends   []int // of each row's frames
	frames []FrameID
}

type queue struct {
	filling, spare batch
	// tables stands in for the Writer's in the second goroutine. It has the tree of calls, which the first must
	// then leave alone, and of the other tables only their lengths at the time that the batch was handed over.
	tables   Tables
	inFlight bool
	handed   int // the size of the tables then
	done     sync.WaitGroup
}

// Queue is a faster AddStack and Write, for a stage that does not need the stack's ID.
// If frames is empty, s keeps its own stack. The row may be held back until a later call
// of Queue, Write, Flush or Close, so call Drain before waiting for input.
func (w *Writer) Queue(s *Sample, frames []FrameID) error {
	if !w.fits(len(frames), "frames in a stack") {
		return w.failure()
	}
	if len(s.Branches)+len(s.Fields) > 0 || s.Extension != "" { // these stay the caller's memory, and cannot wait
		w.finishQueue()
		w.row = *s
		if len(frames) > 0 {
			w.row.Stack = w.tree.addStack(frames, s.Thread)
		}
		return w.Write(&w.row)
	}
	b := &w.queue.filling
	b.rows, b.frames = append(b.rows, *s), append(b.frames, frames...)
	b.ends = append(b.ends, len(b.frames))
	if len(b.rows) < batchRows && len(b.frames) < batchFrames && w.tables.size < w.generationSize {
		return w.failure()
	}
	w.waitForQueue()
	if w.tables.size < w.generationSize {
		w.handOver()
		return w.failure()
	}
	w.finishQueue()
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.afterRows()
}

// Drain writes the rows that Queue has held back. It starts no new generation.
func (w *Writer) Drain() error {
	if len(w.queue.filling.rows) > 0 {
		w.waitForQueue()
		w.handOver()
	}
	return w.failure()
}

// handOver has the batch that was being filled written. No other may be in flight.
func (w *Writer) handOver() {
	q := &w.queue
	w.mu.Lock()
	w.encodeDefinitions()
	w.mu.Unlock()
	q.filling, q.spare = q.spare, q.filling
	t := w.tables
	q.tables = Tables{
		size: t.size, calls: t.calls, depths: t.depths,
		threads: t.threads, events: t.events, labels: t.labels, frames: t.frames,
	}
	q.inFlight, q.handed = true, t.size
	w.tree.tables = &q.tables
	if len(q.spare.frames) < len(q.spare.rows) || len(q.spare.rows) < batchRows/16 {
		w.writeBatch() // too little work to be worth a goroutine
	} else {
		q.done.Go(w.writeBatch)
	}
}

func (w *Writer) writeBatch() {
	b, t := &w.queue.spare, &w.queue.tables
	start := 0
	for i, end := range b.ends {
		if end > start {
			b.rows[i].Stack = w.tree.addStack(b.frames[start:end], b.rows[i].Thread)
		}
		start = end
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.encodeStacks(t)
	for i := range b.rows {
		w.rows.encode(&b.rows[i], nil, t)
	}
	w.rows.records += len(b.rows)
	w.entries += len(b.rows)
	w.check(&w.rows.section)
	w.flushInTime()
	*b = batch{b.rows[:0], b.ends[:0], b.frames[:0]}
}

// waitForQueue takes the tree of calls back from the second goroutine.
func (w *Writer) waitForQueue() {
	q, t := &w.queue, w.tables
	if !q.inFlight {
		return
	}
	q.done.Wait()
	t.calls, t.depths = q.tables.calls, q.tables.depths
	t.size += q.tables.size - q.handed
	w.encodedSize += q.tables.size - q.handed
	q.inFlight, w.tree.tables = false, t
}

// finishQueue returns once all queued rows are in the open block.
func (w *Writer) finishQueue() {
	w.waitForQueue()
	if len(w.queue.filling.rows) > 0 {
		w.handOver()
		w.waitForQueue()
	}
}
