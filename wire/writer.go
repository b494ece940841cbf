package wire

import (
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

// Compression levels. Those in between are as in the zstd command.
const (
	NoCompression      = 0
	DefaultCompression = 1
	BestCompression    = 19
)

const (
	flushDelay = 200 * time.Millisecond
	// A block is full at this many rows and branches, or this much of definitions.
	fullBlockEntries     = 1 << 14
	fullBlockDefinitions = 2 << 20
)

var errClosed = errors.New("the stream is closed")

// Writer writes a stream. Define what a sample needs with the Add methods, then
// Write it. Blocks are compressed and written in the background, so an error may
// surface only at a later call. A Writer is for one goroutine at a time.
type Writer struct {
	tables         *Tables
	index          index
	accounts       []sourceAccount // not yet encoded
	notes          []sourceNote
	sourcesChanged bool
	encoded        [labelsSection + 1]int // the last ID of each table that is in a block
	encodedSize    int
	generationSize int
	row            Sample // the codec stores to what it encodes, so it gets a copy
	queue          rowQueue

	// mu guards the open block, which the timer flushes.
	mu          sync.Mutex
	sections    [sectionCount]section
	flags       uint16
	entries     int
	definitions int
	timer       *time.Timer
	timerSet    bool
	// spare holds the payload buffer while no block is being written.
	spare  chan []byte
	blocks blockWriter

	err atomic.Pointer[error]
}

// NewWriter starts a stream on out, at the default compression level.
func NewWriter(out io.Writer) (*Writer, error) { return NewWriterLevel(out, DefaultCompression) }

// NewWriterLevel starts a stream on out. It writes the start block at once, so
// that the next stage notices if this one fails.
func NewWriterLevel(out io.Writer, level int) (*Writer, error) {
	if level < NoCompression || level > BestCompression {
		return nil, fmt.Errorf("compression level %d is not from %d to %d", level, NoCompression, BestCompression)
	}
	w := &Writer{
		tables: newTables(), index: newIndex(), generationSize: generationSize,
		spare: make(chan []byte, 1), blocks: blockWriter{out: out, level: level},
	}
	w.spare <- nil
	w.timer = time.AfterFunc(time.Hour, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.flush()
	})
	w.timer.Stop()
	if err := w.blocks.write(startBlock, 0, nil); err != nil {
		return nil, err
	}
	return w, nil
}

// Tables returns the definitions added in this generation.
func (w *Writer) Tables() *Tables { return w.tables }

// Write adds a row. It may then start a new generation, which ends all IDs but
// those of sources.
func (w *Writer) Write(s *Sample) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.failure(); err != nil {
		return err
	}
	w.encodeQueue()
	w.row = *s
	w.encodeRow(&w.row)
	return w.afterRows()
}

func (w *Writer) encodeRow(s *Sample) {
	rows := &w.sections[rowSection]
	rows.row(s, w.tables)
	w.checkSection(rowSection)
	rows.records++
	w.entries += 1 + len(s.Branches)
}

// afterRows starts a new generation if one is due.
func (w *Writer) afterRows() error {
	if w.tables.size < w.generationSize {
		w.flushInTime()
		return w.failure()
	}
	w.flush()
	w.tables.nextGeneration()
	w.index.reset()
	clear(w.encoded[threadSection:])
	w.encodedSize, w.flags = 0, blockNewGeneration
	return w.failure()
}

// flushInTime flushes the open block now if it is full, and else soon.
func (w *Writer) flushInTime() {
	if w.entries >= fullBlockEntries || w.definitions >= fullBlockDefinitions {
		w.flush()
	} else if !w.timerSet {
		w.timerSet = true
		w.timer.Reset(flushDelay)
	}
}

// Flush writes out all that has been added, and waits for that.
func (w *Writer) Flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.encodeQueue()
	w.flush()
	w.spare <- <-w.spare
	return w.failure()
}

// Close ends the stream, which tells readers that it is whole. Do not call it
// after a failure. It does not close the underlying writer.
func (w *Writer) Close() error {
	if err := w.Flush(); err != nil {
		return err
	}
	w.fail(errClosed)
	return w.blocks.write(endBlock, 0, nil)
}

func (w *Writer) fail(err error) { w.err.CompareAndSwap(nil, &err) }

func (w *Writer) failure() error {
	if err := w.err.Load(); err != nil {
		return *err
	}
	return nil
}

func (w *Writer) checkSection(tag sectionTag) {
	if err := w.sections[tag].err; err != nil {
		w.fail(fmt.Errorf("invalid %s, such as one with an ID of an earlier generation: %w", schema[tag].name, err))
	}
}

// encodeDefinitions puts what is new in the tables into the open block.
func (w *Writer) encodeDefinitions() {
	t := w.tables
	if t.size == w.encodedSize && !w.sourcesChanged {
		return
	}
	if t.size > maxTablesSize {
		w.fail(fmt.Errorf("the names and frames of one sample are over the limit of %d MiB", (maxTablesSize-generationSize)>>20))
	}
	lengths := [...]int{
		len(t.sources), len(t.threads), len(t.events), len(t.objects), len(t.mappings),
		len(t.functions), len(t.frames), len(t.stackEnds) - 1, len(t.labels),
	}
	for tag, length := range lengths {
		for w.encoded[tag]+1 < length {
			w.encoded[tag]++
			w.encodeDefinition(sectionTag(tag), w.encoded[tag])
		}
	}
	for i := range w.accounts {
		w.sections[accountSection].account(&w.accounts[i], t)
		w.sections[accountSection].records++
	}
	for i := range w.notes {
		w.sections[noteSection].note(&w.notes[i], t)
		w.sections[noteSection].records++
	}
	w.notes = w.notes[:0]
	w.definitions += t.size - w.encodedSize
	w.encodedSize, w.accounts, w.sourcesChanged = t.size, w.accounts[:0], false
}

func (w *Writer) encodeDefinition(tag sectionTag, id int) {
	s, t := &w.sections[tag], w.tables
	switch tag {
	case sourceSection:
		s.sourceRecord(&t.sources[id])
	case threadSection:
		s.thread(&t.threads[id], t)
	case eventSection:
		s.event(&t.events[id])
	case objectSection:
		s.object(&t.objects[id])
	case mappingSection:
		s.mapping(&t.mappings[id], t)
	case functionSection:
		s.function(&t.functions[id])
	case frameSection:
		f := t.Frame(FrameID(id))
		s.frame(&f, t)
	case stackSection:
		v := shortestStackRecord(t, StackID(id))
		s.stack(&v, StackID(id), t)
	case labelsSection:
		s.labels(&t.labels[id])
	}
	s.records++
	w.checkSection(tag)
}

// flush hands the open block to a goroutine, once the one before it is written.
// The caller holds mu.
func (w *Writer) flush() {
	w.timer.Stop()
	w.timerSet, w.entries, w.definitions = false, 0, 0
	payload := (<-w.spare)[:0]
	for tag := range w.sections {
		payload = w.sections[tag].appendTo(payload, sectionTag(tag))
		w.sections[tag].reset()
	}
	if len(payload) > maxPayload {
		w.fail(fmt.Errorf("a block of %d bytes is over the limit of %d", len(payload), maxPayload))
	}
	if len(payload) == 0 || w.failure() != nil {
		w.spare <- payload
		return
	}
	flags := w.flags
	w.flags = 0
	go func() {
		if err := w.blocks.write(dataBlock, flags, payload); err != nil {
			w.fail(err)
		}
		w.spare <- payload
	}()
}
