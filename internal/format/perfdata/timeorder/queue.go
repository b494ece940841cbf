// Package timeorder puts records into the order of their times, within a memory budget.
//
// perf writes each CPU's records in a batch, so the input is a series of runs
// that are sorted already. A Queue keeps the runs as they came and merges them,
// which needs no index of records and costs little more than one copy.
package timeorder

import (
	"encoding/binary"

	"github.com/profpipe/profpipe/internal/spill"
)

// An entry is a time, the length of a record, and the record.
const (
	entryHeader = 12
	// MaxRecord is the length of the longest record.
	MaxRecord = chunkSize - entryHeader
	chunkSize = 128 << 10
	runCost   = 192 // a run, and its place in the heap
)

// run is a series of entries whose times never fall.
type run struct {
	entries []byte // those in memory
	chunk   *chunk // holds them, unless the run has been spilled
	spilled
}

type chunk struct {
	entries []byte
	runs    int // that are not used up
}

// Queue is a stable priority queue of records.
type Queue struct {
	budget spill.Bytes
	used   spill.Bytes // by chunks that hold runs, and by those runs

	heap   heap
	serial uint64
	open   *run   // the run that Add may extend
	last   uint64 // the time of its last entry
	chunk  *chunk // the one being filled

	freeChunks []*chunk
	freeRuns   []*run
	batch      [][]byte

	file        *runFile // takes the next spill
	spilledRuns int
}

// NewQueue returns a Queue that spills to a temporary file beyond the budget. Close it when done.
func NewQueue(budget spill.Bytes) *Queue { return &Queue{budget: max(budget, 2*chunkSize)} }

// Add makes room for a record, which the caller must copy there before its next call.
func (q *Queue) Add(time uint64, length int) ([]byte, error) {
	size := entryHeader + length
	if q.open == nil || time < q.last || len(q.chunk.entries)+size > chunkSize {
		if err := q.startRun(time, size); err != nil {
			return nil, err
		}
	}
	q.last = time
	q.chunk.entries = q.chunk.entries[:len(q.chunk.entries)+size]
	end := len(q.open.entries)
	q.open.entries = q.open.entries[:end+size]
	entry := q.open.entries[end:]
	binary.LittleEndian.PutUint64(entry, time)
	binary.LittleEndian.PutUint32(entry[8:], uint32(length))
	return entry[entryHeader:], nil
}

func (q *Queue) startRun(time uint64, size int) error {
	// The rest of the budget is for the buffers of spilled runs.
	if q.used > q.budget*3/4 {
		if err := q.spill(); err != nil {
			return err
		}
	}
	if q.chunk == nil || len(q.chunk.entries)+size > chunkSize {
		q.chunk = reuse(&q.freeChunks)
		if q.chunk.entries == nil {
			q.chunk.entries = make([]byte, 0, chunkSize)
		}
		q.used += chunkSize
	}
	q.chunk.runs++
	q.used += runCost
	q.open = reuse(&q.freeRuns)
	*q.open = run{entries: q.chunk.entries[len(q.chunk.entries):], chunk: q.chunk}
	q.push(time, q.open)
	return nil
}

func reuse[T any](free *[]*T) *T {
	last := len(*free) - 1
	if last < 0 {
		return new(T)
	}
	v := (*free)[last]
	*free = (*free)[:last]
	return v
}

func (q *Queue) push(time uint64, r *run) {
	q.serial++
	q.heap.push(head{time, q.serial, r})
}

// MaxBatch is the most records that Release passes on at a time.
const MaxBatch = 32

// Release passes to use, in order and in batches, the records whose time is at most limit.
// They are good until use returns, which must not call the Queue.
func (q *Queue) Release(limit uint64, use func(records [][]byte) error) error {
	q.file = nil // so that a file's space is freed once its runs are used up
	q.batch = q.batch[:0]
	err := q.merge(&q.heap, limit, func(entry []byte, lastLoaded bool) error {
		q.batch = append(q.batch, entry[entryHeader:])
		if len(q.batch) < MaxBatch && !lastLoaded {
			return nil
		}
		full := q.batch
		q.batch = q.batch[:0]
		return use(full)
	})
	if err != nil || len(q.batch) == 0 {
		return err
	}
	return use(q.batch)
}

// merge passes on entries in order. Those of a spilled run are overwritten after the last that it has loaded.
func (q *Queue) merge(h *heap, limit uint64, use func(entry []byte, lastLoaded bool) error) error {
	q.open = nil
	for len(*h) > 0 && (*h)[0].time <= limit {
		top := &(*h)[0]
		r := top.run
		if len(r.entries) == 0 {
			if err := q.load(r); err != nil {
				return err
			}
		}
		size := entrySize(r.entries)
		if err := use(r.entries[:size], size == len(r.entries)); err != nil {
			return err
		}
		r.entries = r.entries[size:]
		if len(r.entries) == 0 {
			if r.next == r.end {
				q.retire(r)
				h.pop()
				continue
			} else if err := q.load(r); err != nil {
				return err
			}
		}
		top.time = binary.LittleEndian.Uint64(r.entries)
		h.sink()
	}
	return nil
}

func entrySize(entry []byte) int { return entryHeader + int(binary.LittleEndian.Uint32(entry[8:])) }

// retire frees what a run holds.
func (q *Queue) retire(r *run) {
	c := r.chunk
	if c == nil {
		q.spilledRuns--
		r.file.release()
		return
	}
	q.used -= runCost
	q.freeRuns = append(q.freeRuns, r)
	c.runs--
	if c.runs == 0 {
		c.entries = c.entries[:0]
		q.used -= chunkSize
		q.freeChunks = append(q.freeChunks, c)
		if c == q.chunk {
			q.chunk = nil
		}
	}
}

// Close frees the Queue's temporary files.
func (q *Queue) Close() {
	for _, h := range q.heap {
		q.retire(h.run)
	}
	q.heap = nil
}
