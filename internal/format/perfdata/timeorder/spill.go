package timeorder

import (
	"bufio"
	"fmt"
	"math"
	"slices"

	"github.com/profpipe/profpipe/internal/spill"
)

// runFile is a temporary file that lasts as long as the runs in it.
type runFile struct {
	*spill.File
	runs int
}

func (f *runFile) release() {
	f.runs--
	if f.runs == 0 {
		f.Close()
	}
}

// spilled is the part of a run that is in a file. It gets a buffer only when its first time comes up.
type spilled struct {
	file      *runFile
	next, end int64
	buffer    []byte
}

// spill merges the runs in memory into one run in a file.
func (q *Queue) spill() error {
	if q.file == nil {
		file, err := spill.NewFile()
		if err != nil {
			return err
		}
		q.file = &runFile{File: file}
	}
	var inMemory, inFiles heap
	for _, h := range q.heap {
		if h.run.chunk != nil {
			inMemory.push(h)
		} else {
			inFiles.push(h)
		}
	}
	q.heap = inFiles
	r := &run{spilled: spilled{file: q.file, next: q.file.Size()}}
	q.file.runs++
	q.spilledRuns++
	q.push(inMemory[0].time, r)

	out := bufio.NewWriterSize(q.file, chunkSize)
	err := q.merge(&inMemory, math.MaxUint64, func(entry []byte, _ bool) error {
		_, err := out.Write(entry)
		return err
	})
	if err == nil {
		err = out.Flush()
	}
	r.end = q.file.Size()
	return err
}

// load reads the next entries of a spilled run: at least one, and only whole ones.
func (q *Queue) load(r *run) error {
	want := min(max(int(q.budget/4)/q.spilledRuns, 4<<10), chunkSize)
	for {
		want = int(min(int64(want), r.end-r.next))
		r.buffer = slices.Grow(r.buffer[:0], want)[:want]
		if n, err := r.file.ReadAt(r.buffer, r.next); n < want {
			return fmt.Errorf("reading back a spill file: %w", err)
		}
		whole := 0
		for whole+entryHeader <= want && whole+entrySize(r.buffer[whole:]) <= want {
			whole += entrySize(r.buffer[whole:])
		}
		if whole > 0 {
			r.entries, r.next = r.buffer[:whole], r.next+int64(whole)
			return nil
		}
		want = entrySize(r.buffer)
	}
}
