package wire

import "math"

// Account tells how complete a recording is. The accounts of one source add up,
// and every stage passes them on.
type Account struct {
	Elapsed       Nanos  // how long the recording ran
	Lost          uint64 // samples that the kernel dropped
	Skipped       uint64 // samples in the input that could not be used
	UnparsedLines uint64 // lines of text that were not understood
	CutStacks     uint64 // samples whose stack could not be unwound to its root
	CutShort      bool   // the input ended early, or was damaged
	Interrupted   bool   // a stage was stopped with Ctrl-C
}

// Add adds b to a. Sums stop at the largest value, since only a damaged input
// can reach it.
func (a *Account) Add(b Account) {
	a.Elapsed = Nanos(min(addSaturating(uint64(max(a.Elapsed, 0)), uint64(max(b.Elapsed, 0))), math.MaxInt64))
	a.Lost = addSaturating(a.Lost, b.Lost)
	a.Skipped = addSaturating(a.Skipped, b.Skipped)
	a.UnparsedLines = addSaturating(a.UnparsedLines, b.UnparsedLines)
	a.CutStacks = addSaturating(a.CutStacks, b.CutStacks)
	a.CutShort = a.CutShort || b.CutShort
	a.Interrupted = a.Interrupted || b.Interrupted
}

func addSaturating(a, b uint64) uint64 { return a + min(b, math.MaxUint64-a) }
