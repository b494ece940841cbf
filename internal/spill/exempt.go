package spill

import "sync/atomic"

var exempted atomic.Int64

// ExemptWindow puts a decompressor's window, of at most the given size, outside the budget.
// The compressor chose it, and the input cannot be read with less.
func ExemptWindow(size Bytes) {
	const copies = 2 // a decoder moves its history down only when it has twice the window
	exempted.Store(int64(copies * size))
}

// Exempted returns how much the process may hold beyond its budget.
func Exempted() Bytes { return Bytes(exempted.Load()) }
