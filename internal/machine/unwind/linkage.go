package unwind

import (
	"bytes"
)

// Linkage tells what a chain of frame pointers, as perf record -g takes it, has after a frame.
type Linkage uint8

// The kinds of linkage.
const (
	UnknownLinkage Linkage = iota
	// Framed code has the frame pointer on its own frame, so the next entry is its caller.
	Framed
	// Frameless code has not, so the next entry is a more distant caller, or no caller at all.
	Frameless
	// InLinkRegister is Frameless, with the caller's address still in arm64's link register.
	InLinkRegister
	// Outermost code has no caller.
	Outermost
)

// LinkageAt returns the linkage of a frame whose address is a file offset.
func (t *Table) LinkageAt(inFile Frame) Linkage {
	address, ok := t.addressOf(inFile.instruction())
	if !ok {
		return UnknownLinkage
	}
	if t.isGo {
		if linkage := t.goLinkage(inFile); linkage != UnknownLinkage {
			return linkage
		}
	}
	// A file that is mapped at many addresses has its frames defined anew for each.
	return t.linkages.Load(inFile.key(), func() (Linkage, int) { return t.linkageByRules(address, inFile), 0 })
}

func (t *Table) linkageByRules(address uint64, inFile Frame) Linkage {
	rules, ok := t.declaredRow(address)
	if !ok && !inFile.Return {
		rules, ok = t.inferRow(inFile)
	}
	if !ok {
		return UnknownLinkage
	}
	return t.linkage(&rules, inFile)
}

// indexSetsFrame returns the position in some code of an instruction that sets the frame pointer, or -1.
func (a *Arch) indexSetsFrame(code []byte) int {
	first := -1
	for _, instruction := range a.setsFrame {
		if at := bytes.Index(code, []byte(instruction)); at >= 0 && (first < 0 || at < first) {
			first = at
		}
	}
	return first
}

func (t *Table) linkage(rules *row, inFile Frame) Linkage {
	returnAddress := rules.regs[rules.returnColumn]
	switch {
	case returnAddress.kind == undefined:
		return Outermost
	case returnAddress.kind == unchanged && !inFile.Return:
		return InLinkRegister
	case rules.signal:
		return Frameless
	case rules.cfa.kind == inRegister && rules.cfa.register == t.arch.fp:
		return Framed
	case rules.cfa.kind == valueOfExpression && rules.regs[t.arch.fp].kind == savedAtExpression:
		return Framed // gcc has realigned the stack, which it does by the frame pointer
	case !t.arch.callPushes() && !inFile.Return && t.arch.indexSetsFrame(t.code.at(inFile.Address, 4)) == 0:
		return InLinkRegister
	case t.isGo && rules.cfa.offset > wordSize:
		return Framed // Go's rules do not mention the frame pointer
	case t.arch.savesFrameRecord(rules) && !t.arch.callPushes():
		return Framed // on arm64, gcc's rules go by the stack pointer even so
	}
	return Frameless
}

// savesFrameRecord reports whether the caller's frame pointer is saved just below the return address.
func (a *Arch) savesFrameRecord(rules *row) bool {
	saved := rules.regs[a.fp]
	return saved.kind == savedAtOffset && rules.regs[a.link] == rule{
		kind: savedAtOffset, offset: saved.offset + wordSize,
	}
}

// LinkRegister returns the link register of a sample, without its authentication code, if it has that register.
func (s *Sample) LinkRegister() (uint64, bool) {
	if s.Arch == nil || s.Arch.callPushes() || s.Is32Bit {
		return 0, false
	}
	var regs registers
	regs.load(s)
	address, ok := regs.get(s.Arch.link)
	const usualAddressBits = 48
	return address & (1<<usualAddressBits - 1), ok
}
