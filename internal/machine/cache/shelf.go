package cache

import (
	"sync"
	"unsafe"

	"github.com/profpipe/profpipe/internal/spill"
)

// Shelved is the copy of a slice in a temporary file. It is for a table that took a pass over
// megabytes to make: a pool that is too small would otherwise have that pass made for each lookup.
//
// The items are copied as they lie in memory, so T must hold no pointers.
type Shelved[T any] struct {
	offset int64
	count  int
	failed bool
}

// shelf is the one file of all Shelved slices.
var shelf struct {
	lock sync.Mutex
	file *spill.File
	err  error
}

func bytesOf[T any](items []T) []byte {
	var item T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(items))), len(items)*int(unsafe.Sizeof(item)))
}

// Shelve makes a copy. If that fails, so does Fetch.
func Shelve[T any](items []T) Shelved[T] {
	shelf.lock.Lock()
	defer shelf.lock.Unlock()
	if shelf.file == nil && shelf.err == nil {
		shelf.file, shelf.err = spill.NewFile()
	}
	if shelf.err != nil {
		return Shelved[T]{failed: true}
	}
	offset := shelf.file.Size()
	_, shelf.err = shelf.file.Write(bytesOf(items))
	return Shelved[T]{offset: offset, count: len(items), failed: shelf.err != nil}
}

// Fetch reads the copy. If it reports false, the table must be made again.
func (s Shelved[T]) Fetch() (items []T, ok bool) {
	if s.failed || s.count == 0 {
		return nil, !s.failed
	}
	shelf.lock.Lock()
	defer shelf.lock.Unlock()
	items = make([]T, s.count)
	_, err := shelf.file.ReadAt(bytesOf(items), s.offset)
	return items, err == nil
}
