package cache

import (
	"io"
	"sync"
	"unsafe"

	"github.com/profpipe/profpipe/internal/spill/spool"
)

// shelf holds what is costly or impossible to read again: in memory while that is little, then in one temporary file.
var shelf sharedSpool

type sharedSpool struct {
	lock   sync.Mutex
	buffer *spool.Buffer
}

func (s *sharedSpool) ReadAt(into []byte, offset int64) (int, error) {
	s.lock.Lock()
	defer s.lock.Unlock()
	return s.buffer.ReadAt(into, offset)
}

// ShelveBytes keeps what write writes, for as long as the process runs. write must not use the shelf itself.
func ShelveBytes(write func(io.Writer) error) (*io.SectionReader, error) {
	const shareInMemory = 4
	shelf.lock.Lock()
	defer shelf.lock.Unlock()
	if shelf.buffer == nil {
		shelf.buffer = spool.New(Tables.Budget() / shareInMemory)
	}
	start := shelf.buffer.Size()
	if err := write(shelf.buffer); err != nil {
		return nil, err
	}
	return io.NewSectionReader(&shelf, start, shelf.buffer.Size()-start), nil
}

// Shelved is the copy of a slice on the shelf. It is for a table that took a pass over megabytes
// to make: a pool that is too small would otherwise have that pass made for each lookup.
//
// The items are copied as they lie in memory, so T must hold no pointers.
type Shelved[T any] struct {
	offset int64
	count  int
	failed bool
}

func bytesOf[T any](items []T) []byte {
	var item T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(items))), len(items)*int(unsafe.Sizeof(item)))
}

// Shelve makes a copy. If that fails, so does Fetch.
func Shelve[T any](items []T) Shelved[T] {
	copied, err := ShelveBytes(func(w io.Writer) error {
		_, err := w.Write(bytesOf(items))
		return err
	})
	if err != nil {
		return Shelved[T]{failed: true}
	}
	_, offset, _ := copied.Outer()
	return Shelved[T]{offset: offset, count: len(items)}
}

// Fetch reads the copy. If it reports false, the table must be made again.
func (s Shelved[T]) Fetch() (items []T, ok bool) {
	if s.failed || s.count == 0 {
		return nil, !s.failed
	}
	items = make([]T, s.count)
	_, err := shelf.ReadAt(bytesOf(items), s.offset)
	return items, err == nil
}
