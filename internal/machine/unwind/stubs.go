package unwind

import "bytes"

// This file has the rules of code that linkers, kernels and C libraries supply
// without call frame information, or with the wrong one.

// inSigreturn reports whether a frame, whose address is a file offset, is a signal's trampoline.
func (t *Table) inSigreturn(inFile Frame, address uint64) bool {
	// A handler returns to the first instruction. A sample may also fall on the
	// second, or just after it while the kernel is at work.
	size := uint64(len(t.arch.sigreturn))
	var behind uint64
	if !inFile.Return {
		behind = uint64(len(t.code.before(inFile.Address, size)))
	}
	at := bytes.Index(t.code.at(inFile.Address-behind, behind+size), []byte(t.arch.sigreturn))
	isJustAfter := at == 0 && behind == size
	return at >= 0 && (!isJustAfter || !t.startsFunction(address))
}

// signalRow returns the rules of a signal's trampoline.
func (a *Arch) signalRow() row {
	r := row{cfa: rule{inRegister, a.sp, 0}, returnColumn: a.pc, signal: true}
	for i, reg := range a.context {
		r.set(reg, rule{kind: savedAtOffset, offset: a.contextOffset + int32(i)*wordSize})
	}
	return r
}

// entryRow returns the rules of a function that has only pushed some words.
func (a *Arch) entryRow(pushed int32) row {
	r := row{cfa: rule{inRegister, a.sp, pushed * wordSize}, returnColumn: a.link}
	if a.callPushes() {
		r.cfa.offset += wordSize
		r.set(a.link, rule{kind: savedAtOffset, offset: -wordSize})
	}
	return r
}

// stubRow returns the rules of the PLT, for which lld writes none, nor GNU ld on
// arm64, and of the first instruction of _init and _fini, where pages fault in.
func (t *Table) stubRow(address uint64) (row, bool) {
	for _, s := range t.binary.Sections {
		at := address - s.Addr
		if at >= s.Size {
			continue
		}
		switch s.Name {
		case ".plt":
			return t.arch.entryRow(t.pushedInPLT(at)), true
		case ".plt.sec", ".plt.got", ".iplt":
			return t.arch.entryRow(0), true
		case ".init", ".fini":
			return t.arch.entryRow(0), at == 0
		}
	}
	return row{}, false
}

// pushedInPLT returns how many words lazy binding has pushed at an offset in .plt.
func (t *Table) pushedInPLT(at uint64) int32 {
	if t.binary.Section(".dynamic") == nil {
		return 0 // a static binary has only jumps
	}
	if t.arch == &arm64 {
		// The header of 32 bytes pushes a pair, after a landing pad if it has one.
		const landingPad = "\x5f\x24\x03\xd5" // bti c
		afterPush := uint64(4)
		if string(t.code.at(t.binary.Section(".plt").Offset, 4)) == landingPad {
			afterPush = 8
		}
		return 2 * int32(truth(afterPush <= at && at < 32))
	}
	// The header pushes a word, above the one that each entry pushes on its way there.
	const entrySize, afterHeaderPush = 16, 6
	if at < entrySize {
		return 1 + int32(truth(at >= afterHeaderPush))
	}
	afterPush := uint64(11) // jmp, push
	if t.binary.Section(".plt.sec") != nil {
		afterPush = 9 // endbr64, push
	}
	return int32(truth(at%entrySize >= afterPush))
}

// mendResolver corrects the rules of glibc's lazy binding on arm64. They leave out
// the pair that the PLT has pushed, and so put the return address above the frame.
func (a *Arch) mendResolver(r *row) {
	const pair = 2 * wordSize
	if a != &arm64 || r.cfa.register != a.sp || r.regs[a.link] != (rule{kind: savedAtOffset, offset: wordSize}) {
		return
	}
	r.cfa.offset += pair
	for reg := range r.regs {
		if r.regs[reg].kind == savedAtOffset {
			r.regs[reg].offset -= pair
		}
	}
}

// inEntryPoint reports whether a file offset lies in the few instructions with
// which a process starts. Those of the dynamic linker have no rules.
func (t *Table) inEntryPoint(offset uint64) bool {
	const longest = 128
	segment := t.code.segmentAt(offset)
	return segment != nil && t.binary.Entry != 0 && offset-segment.Off+segment.Vaddr-t.binary.Entry < longest
}
