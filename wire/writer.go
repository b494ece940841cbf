package wire

import (
	"encoding/binary"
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
	generationSize int
	tree           callTree
	queue          queue
	row            Sample // a copy of a queued one, to be given its stack

	// What has been added, and is not yet in a block.
	accounts       []sourceAccount
	notes          []sourceNote
	sourcesChanged bool
	encoded        [sectionCount]int // the last ID of each table that is in a block
	encodedSize    int               // of the tables, when they last were

	// mu guards the open block, which the timer flushes.
	mu            sync.Mutex
	sections      [sectionCount]section // but for the rows
	laterSections []*section
	rows          rows
	flags         uint16
	entries       int
	definitions   int
	timer         *time.Timer
	timerSet      bool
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
	for tag := range sectionCount {
		w.sections[tag] = newSection(tag)
	}
	w.rows.section = newSection(rowSection)
	w.tree = callTree{writer: w, tables: w.tables, seed: w.index.seed}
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
	w.finishQueue()
	w.mu.Lock()
	defer w.mu.Unlock()
	if err := w.failure(); err != nil {
		return err
	}
	w.encodeDefinitions()
	w.encodeRow(s)
	return w.afterRows()
}

func (w *Writer) encodeRow(s *Sample) {
	var keys []fieldID
	if len(s.Fields) > 0 {
		keys = w.addFieldKeys(s.Fields)
		w.encodeDefinitions()
		w.countFields(s.Fields)
	}
	w.rows.encode(s, keys, w.tables)
	if s.Extension != "" {
		w.encodeExtension(&w.rows.section, s.Extension)
	}
	w.rows.records++
	w.entries += 1 + len(s.Branches)
	w.check(&w.rows.section)
}

// countFields counts fields towards a full block, so that long texts cannot make it huge.
func (w *Writer) countFields(fields []Field) {
	size := 0
	for i := range fields {
		size += binary.MaxVarintLen64 + len(fields[i].Text)
	}
	w.definitions += size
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
	w.tree.reset()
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
	w.finishQueue()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.encodeDefinitions()
	w.flush()
	buffer := <-w.spare // it comes back only when the last block has been written
	w.spare <- buffer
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

func (w *Writer) check(s *section) {
	if s.err != nil {
		w.refuse(s)
	}
}

func (w *Writer) refuse(s *section) {
	w.fail(fmt.Errorf("invalid %s, such as one with an ID of an earlier generation: %w", schemaOf(s.tag).name, s.err))
}

// definedTables lists the tables but for that of stacks, each after those that it refers to.
var definedTables = [...]sectionTag{
	sourceSection, threadSection, eventSection, objectSection, mappingSection,
	functionSection, frameSection, labelsSection, fieldSection,
}

// encodeDefinitions puts what is new in the tables into the open block.
func (w *Writer) encodeDefinitions() {
	t := w.tables
	if t.size == w.encodedSize && !w.sourcesChanged {
		return
	}
	if t.size > maxTablesSize {
		const limit = maxRowSize >> 20
		w.fail(fmt.Errorf("the names and frames of one sample are over the limit of %d MiB", limit))
	}
	newCalls := t.Stacks() - w.encoded[stackSection]
	if onlyCalls := t.size == w.encodedSize+newCalls*callCost; !onlyCalls || w.sourcesChanged {
		w.encodeRecords()
	}
	w.encodeStacks(t)
	w.definitions += t.size - w.encodedSize - newCalls*callCost
	w.encodedSize = t.size
}

func (w *Writer) encodeStacks(t *Tables) {
	stacks := &w.sections[stackSection]
	w.definitions += (t.Stacks() - w.encoded[stackSection]) * callCost
	for w.encoded[stackSection] < t.Stacks() {
		last := stacks.encodeRun(t, StackID(w.encoded[stackSection]+1))
		w.rows.runEnds.add(last)
		w.encoded[stackSection] = int(last)
	}
	w.check(stacks)
}

func (w *Writer) encodeRecords() {
	t := w.tables
	for _, tag := range &definedTables {
		s := &w.sections[tag]
		for length := t.length(tag); w.encoded[tag]+1 < length; s.records++ {
			w.encoded[tag]++
			if extension := s.encode(t, w.encoded[tag]); extension != "" {
				w.encodeExtension(s, extension)
			}
			w.check(s)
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
	w.accounts, w.notes, w.sourcesChanged = w.accounts[:0], w.notes[:0], false
}

// encodeSources puts new sources, accounts and notes into the open block. A stage may
// add very many with no row between them, so they must not wait for one.
func (w *Writer) encodeSources() {
	w.sourcesChanged = true
	const batch = 1 << 10
	if len(w.accounts)+len(w.notes)+w.tables.Sources()-w.encoded[sourceSection] < batch {
		return
	}
	w.waitForQueue()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.encodeDefinitions()
	w.flush()
}

// flush hands the open block to a goroutine, once the one before it is written.
// The caller holds mu.
func (w *Writer) flush() {
	w.timer.Stop()
	w.timerSet, w.entries, w.definitions = false, 0, 0
	payload := (<-w.spare)[:0]
	for _, s := range w.laterSections {
		payload = s.appendTo(payload)
	}
	for tag := range w.sections {
		payload = w.sections[tag].appendTo(payload)
	}
	payload = w.rows.appendTo(payload)
	for tag := range w.sections {
		w.sections[tag].reset()
	}
	w.laterSections = nil
	w.rows.reset()
	w.rows.startBlock()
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
