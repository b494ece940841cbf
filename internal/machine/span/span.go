// Package span finds the ranges, which may nest or overlap, that hold an address.
// An [Index] has them in memory, and a [Store] keeps a list of any length within the memory budget.
package span

import (
	"cmp"
	"iter"
	"slices"
	"sort"
	"unsafe"
)

// Span gives a value to the addresses [Start, Limit).
type Span[T any] struct {
	Start, Limit uint64
	Value        T

	added int32
	outer int32 // the nearest earlier span that may reach into this one, or -1
}

// Index holds spans. Add them all, call Sort, and then look addresses up.
type Index[T any] []Span[T]

// Add appends a span.
func (x *Index[T]) Add(start, limit uint64, value T) {
	*x = append(*x, Span[T]{Start: start, Limit: limit, Value: value, added: int32(len(*x))})
}

// Size returns the bytes that the index takes.
func (x Index[T]) Size() int { return cap(x) * int(unsafe.Sizeof(Span[T]{})) }

// Sort orders the spans by Start, and then as they were added. Call it again after changing a Limit.
func (x Index[T]) Sort() {
	for i := 1; i < len(x); i++ {
		if x[i].Start < x[i-1].Start {
			slices.SortFunc(x, func(a, b Span[T]) int {
				if a.Start != b.Start {
					return cmp.Compare(a.Start, b.Start)
				}
				return int(a.added - b.added)
			})
			break
		}
	}
	for i := range x {
		outer := int32(i) - 1
		for outer >= 0 && x[outer].Limit <= x[i].Start {
			outer = x[outer].outer
		}
		x[i].outer = outer
	}
}

// Holding yields the positions of the spans that hold an address, last first.
func (x Index[T]) Holding(address uint64) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := x.last(address); i >= 0; i = int(x[i].outer) {
			if address < x[i].Limit && !yield(i) {
				return
			}
		}
	}
}

// Find returns the last span that holds an address, or nil.
func (x Index[T]) Find(address uint64) *Span[T] {
	for i := range x.Holding(address) {
		return &x[i]
	}
	return nil
}

func (x Index[T]) last(address uint64) int {
	return sort.Search(len(x), func(i int) bool { return x[i].Start > address }) - 1
}
