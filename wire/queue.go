package wire

// Queue is a faster AddStack and Write, for a stage that does not need the stack's ID.
// If frames is empty, s keeps its own stack. The row may be held back until a later call
// of Queue, Write, Flush or Close, so call Drain before waiting for input.
func (w *Writer) Queue(s *Sample, frames []FrameID) error {
	w.queue = append(w.queue, *s)
	if len(frames) > 0 {
		recent := &w.index.recent[int(s.Thread)%len(w.index.recent)]
		w.queue[len(w.queue)-1].Stack = w.addStack(frames, recent)
	}
	// Branches and fields stay the caller's memory, so a row with them cannot wait.
	if len(w.queue) < queueRows && len(s.Branches)+len(s.Fields) == 0 && w.tables.size < w.generationSize {
		return w.failure()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.encodeQueue()
	return w.afterRows()
}

// queueRows is how many rows share the cost of taking the lock and of looking for new definitions.
const queueRows = 32

// Drain writes the rows that Queue has held back. It starts no new generation.
func (w *Writer) Drain() error {
	if len(w.queue) > 0 {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.encodeQueue()
		w.flushInTime()
	}
	return w.failure()
}

// encodeQueue puts all that is new in the tables, and then the queued rows, into the open block.
func (w *Writer) encodeQueue() {
	w.encodeDefinitions()
	for i := range w.queue {
		w.encodeRow(&w.queue[i])
	}
	w.queue = w.queue[:0]
}
