package unwind

import (
	"bytes"
	"math"
	"slices"
)

// goFunction tells where a Go function has a frame, by offsets from its entry. It is found from the prologue,
// which Go's assembler writes in one way. That is quicker than Go's rules, which stripped programs also lack.
type goFunction struct {
	framedFrom uint32
	// returns lists the bytes that would be a return, before which the frame
	// is given up, if an instruction began there.
	returns []uint32
}

func (t *Table) goLinkage(inFile Frame) Linkage {
	if inFile.Return {
		return Framed // every function that makes a call has a frame
	}
	symbol := t.symbolAt(inFile.Address)
	if symbol.Name == "" {
		return UnknownLinkage
	}
	f := t.goFunctions.Load(symbol.Entry, func() (goFunction, int) {
		f := t.readGoFunction(symbol)
		return f, 4 * cap(f.returns)
	})
	at := uint32(inFile.Address - symbol.Entry)
	_, isReturn := slices.BinarySearch(f.returns, at)
	if symbol.Size == 0 {
		isReturn = string(t.code.at(inFile.Address, uint64(len(t.arch.ret)))) == t.arch.ret
	}
	switch {
	case at >= f.framedFrom && !isReturn:
		return Framed
	case t.arch.callPushes():
		return Frameless
	}
	return InLinkRegister
}

// readGoFunction reads a function once, since a read for each sampled address would cost more than naming it.
func (t *Table) readGoFunction(symbol Symbol) goFunction {
	const longestPrologue, longestFunction = 64, 1 << 20
	size := min(symbol.Size, longestFunction)
	if size == 0 {
		size = longestPrologue
	}
	code := t.code.at(symbol.Entry, size)
	prologue := t.arch.indexSetsFrame(code[:min(len(code), longestPrologue)])
	if prologue < 0 {
		return goFunction{framedFrom: math.MaxUint32}
	}
	f := goFunction{framedFrom: uint32(prologue) + 1}
	ret := []byte(t.arch.ret)
	for at := 0; ; at++ {
		next := bytes.Index(code[at:], ret)
		if next < 0 {
			return f
		}
		at += next
		f.returns = append(f.returns, uint32(at))
	}
}
