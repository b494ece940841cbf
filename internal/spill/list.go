package spill

// list is a sequence that grows in chunks. One slice would be there twice while it grew, and then half empty.
type list[T any] struct {
	chunks [][]T
	length uint32
}

const chunkBits = 13

func (l *list[T]) at(i uint32) *T { return &l.chunks[i>>chunkBits][i%(1<<chunkBits)] }

// add appends v, and returns its place.
func (l *list[T]) add(v T) uint32 {
	chunk := int(l.length >> chunkBits)
	if chunk == len(l.chunks) {
		// The first starts small, as many lists stay so.
		l.chunks = append(l.chunks, make([]T, 0, min(chunk, 1)<<chunkBits))
	}
	l.chunks[chunk] = append(l.chunks[chunk], v)
	l.length++
	return l.length - 1
}
