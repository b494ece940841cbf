package span

import (
	"encoding/binary"
	"iter"
	"math"
	"slices"
	"sort"
	"unsafe"

	"github.com/profpipe/profpipe/internal/machine/cache"
	"github.com/profpipe/profpipe/internal/spill"
)

// Store holds any number of spans, and hands out a table, of type T, of those around an address.
//
// While the spans are few, one table has them all, and is made anew if the cache drops it.
// More are sorted once into a temporary file, in blocks that each become a table when they are hit.
type Store[T any] struct {
	source Source[T]
	tables *cache.Map[int, T] // by block

	file   *spill.File // nil while one table has all the spans
	blocks []block
	failed bool
}

// Source describes the spans of a Store.
type Source[T any] struct {
	// Spans may be iterated many times, and must always give the same.
	Spans iter.Seq[Span[uint64]]
	// Most, if set, is at least their number. It spares the list of them its growth.
	Most int
	// Table makes a table of spans that are yet to be sorted, and returns its size in bytes.
	Table func(Index[uint64]) (table T, size int)
	// EndsAtNext, if set, tells by their values the spans that end where the next one starts, if not before.
	// It only keeps them out of later blocks: Table must end them too.
	EndsAtNext func(value uint64) bool
	// Failed is told why the temporary file failed, after which the Store gives no spans.
	Failed func(error)
}

// block is the spans that hold any address from start up to the next block's.
type block struct {
	start        uint64
	offset, size int64 // in the file
}

const (
	blockSpans = 512
	recordSize = 3 * 8
	// wholeShare is the part of the cache that the spans of one table may take.
	wholeShare = 8
)

// NewStore returns a Store, which reads nothing before its first use.
func NewStore[T any](source Source[T]) *Store[T] {
	return &Store[T]{source: source, tables: cache.NewMap[int, T](cache.Tables)}
}

// Around returns a table that has every span that holds an address, in the order in which they were added.
func (s *Store[T]) Around(address uint64) T {
	number := max(sort.Search(len(s.blocks), func(i int) bool { return s.blocks[i].start > address })-1, 0)
	table, found := s.tables.Get(number)
	if found {
		return table
	}
	var spans Index[uint64]
	switch {
	case s.failed:
	case s.file != nil:
		spans = s.readBlock(s.blocks[number])
	default:
		var fit bool
		spans, fit = s.readAll(cache.Tables.Budget() / wholeShare)
		if !fit {
			s.check(s.sortIntoFile())
			return s.Around(address)
		}
	}
	table, size := s.source.Table(spans)
	s.tables.Put(number, table, size)
	return table
}

func (s *Store[T]) check(err error) {
	if err != nil {
		s.failed = true
		s.source.Failed(err)
	}
}

func (s *Store[T]) readAll(memory spill.Bytes) (spans Index[uint64], fit bool) {
	room := max(int(memory)/int(unsafe.Sizeof(Span[uint64]{})), blockSpans)
	spans = make(Index[uint64], 0, min(s.source.Most, room))
	for span := range s.source.Spans {
		if len(spans) == room {
			return nil, false
		}
		spans.Add(span.Start, span.Limit, span.Value)
	}
	return spans, true
}

func (s *Store[T]) readBlock(b block) (spans Index[uint64]) {
	data := make([]byte, b.size)
	if _, err := s.file.ReadAt(data, b.offset); err != nil {
		s.check(err)
		return nil
	}
	spans = make(Index[uint64], 0, len(data)/recordSize)
	for record := range slices.Chunk(data, recordSize) {
		order := binary.BigEndian
		spans.Add(order.Uint64(record), order.Uint64(record[8:]), order.Uint64(record[16:]))
	}
	return spans
}

func (s *Store[T]) sortIntoFile() (err error) {
	s.file, err = spill.NewFile()
	if err != nil {
		return err
	}
	w := blockWriter[T]{store: s}
	if err := s.eachSorted(w.add); err != nil {
		return err
	}
	return w.flush(math.MaxUint64)
}

// eachSorted visits the spans by their starts, and then in their own order.
func (s *Store[T]) eachSorted(visit func(Span[uint64]) error) error {
	spans, memory := s.source.Spans, min(max(cache.Tables.Budget()/2, spill.MiB), 32*spill.MiB)
	if !isSorted(spans) { // a kernel's list is
		all, fit := s.readAll(memory)
		if !fit {
			return eachSortedInFiles(spans, memory, visit)
		}
		all.Sort()
		spans = slices.Values(all)
	}
	for span := range spans {
		if err := visit(span); err != nil {
			return err
		}
	}
	return nil
}

func eachSortedInFiles(spans iter.Seq[Span[uint64]], memory spill.Bytes, visit func(Span[uint64]) error) error {
	sorter := spill.NewTally(memory)
	defer sorter.Close()
	var key []byte
	var added uint64
	for span := range spans {
		key = appendWords(key[:0], span.Start, added, span.Limit, span.Value)
		added++
		if err := sorter.AddStrings(spill.Totals{}, string(key)); err != nil {
			return err
		}
	}
	return sorter.Each(func(path []string, _ int, _ spill.Totals) error {
		key, order := []byte(path[0]), binary.BigEndian
		start, limit := order.Uint64(key), order.Uint64(key[16:])
		return visit(Span[uint64]{Start: start, Limit: limit, Value: order.Uint64(key[24:])})
	})
}

func isSorted(spans iter.Seq[Span[uint64]]) bool {
	var last uint64
	for span := range spans {
		if span.Start < last {
			return false
		}
		last = span.Start
	}
	return true
}

// appendWords writes big-endian, so that bytes sort as the numbers do.
func appendWords(data []byte, words ...uint64) []byte {
	for _, word := range words {
		data = binary.BigEndian.AppendUint64(data, word)
	}
	return data
}

// blockWriter cuts sorted spans into blocks.
type blockWriter[T any] struct {
	store   *Store[T]
	start   uint64
	spans   []Span[uint64]
	carried int // how many of spans reach in from earlier blocks
	data    []byte
}

func (w *blockWriter[T]) add(span Span[uint64]) error {
	if len(w.spans) > 0 {
		last := &w.spans[len(w.spans)-1]
		if endsAtNext := w.store.source.EndsAtNext; endsAtNext != nil && endsAtNext(last.Value) {
			last.Limit = min(last.Limit, span.Start)
		}
		// With at least as many new spans as carried ones in each block, the file stays within twice their size.
		if len(w.spans) >= max(blockSpans, 2*w.carried) && span.Start > last.Start {
			if err := w.flush(span.Start); err != nil {
				return err
			}
		}
	}
	w.spans = append(w.spans, span)
	return nil
}

// flush writes a block, and begins the one that starts at next.
func (w *blockWriter[T]) flush(next uint64) error {
	s := w.store
	w.data = w.data[:0]
	for _, span := range w.spans {
		w.data = appendWords(w.data, span.Start, span.Limit, span.Value)
	}
	s.blocks = append(s.blocks, block{start: w.start, offset: s.file.Size(), size: int64(len(w.data))})
	w.start = next
	w.spans = slices.DeleteFunc(w.spans, func(span Span[uint64]) bool { return span.Limit <= next })
	w.carried = len(w.spans)
	_, err := s.file.Write(w.data)
	return err
}
