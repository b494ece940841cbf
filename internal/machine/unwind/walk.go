package unwind

import (
	"encoding/binary"
	"math/bits"
)

const (
	// maxDump is the most that perf can copy of a stack.
	maxDump = 65528
	// stackSpan is the usual limit on a stack's size. An address further than
	// this above the stack pointer is taken to lie on another stack.
	stackSpan = 8 << 20
)

// walker is the state of one walk up a stack.
type walker struct {
	arch     *Arch
	space    Space
	stack    []byte
	base     uint64 // the address of stack[0]
	dumpSize int

	frame Frame
	code  Code // that holds frame
	regs  registers
	floor uint64 // the stack pointer, or a lower bound where that is unknown

	chained bool // a frame pointer led to this frame
	guessed bool // a frame pointer led out of a missing file
	// doubtful lists the positions of the frames whose callers may have been skipped.
	doubtful []int
	inDoubt  bool // the present frame is one
	// blame is why the last value could not be had.
	blame Stop
}

func (w *walker) walk(dst []Frame, s *Sample, space Space) ([]Frame, Stop) {
	w.chained, w.guessed, w.doubtful = false, false, w.doubtful[:0]
	if s.Arch == nil {
		return dst, Unsupported
	}
	w.regs.load(s)
	pc, ok := w.regs.get(s.Arch.pc)
	if !ok {
		return dst, Unsupported
	}
	w.frame = Frame{Address: pc}
	w.base, ok = w.regs.get(s.Arch.sp)
	if !ok || s.Is32Bit {
		return append(dst, w.frame), Unsupported
	}
	w.arch, w.space, w.stack, w.dumpSize = s.Arch, space, s.Stack, s.DumpSize
	w.code, w.floor = space.Code(pc), w.base

	// A caller takes a word of stack, but for the first two. Only a loop goes further.
	for range len(s.Stack)/wordSize + 3 {
		rules := w.rules()
		if rules != nil && rules.signal {
			w.frame.Return = false
		}
		dst = append(dst, w.frame)
		table, offset := w.code.Table, w.code.offsetOf(w.frame.instruction())
		stop := w.step(rules)
		if (stop == NoRule || stop == OtherStack) && table != nil && table.startsThread(offset) {
			return dst, Root
		}
		if stop != goOn {
			return dst, stop
		}
		if w.inDoubt {
			w.doubtful = append(w.doubtful, len(dst)-1)
		}
	}
	return dst, NoRule
}

// rules returns the row for the present frame, or nil.
func (w *walker) rules() *row {
	if w.code.Table == nil {
		return nil
	}
	offset := w.code.offsetOf(w.frame.Address)
	if rules := w.code.Table.rowAt(Frame{offset, w.frame.Return}); rules != nil && w.code.Table.arch == w.arch {
		return rules
	}
	return nil
}

// step moves on to the caller.
func (w *walker) step(rules *row) Stop {
	w.blame, w.inDoubt = NoRule, false
	// A function that is not in a call may have no frame, and the frame pointer is then its caller's.
	mayLackFrame := !w.frame.Return && !w.code.Anonymous
	switch {
	case rules == nil:
	case rules.origin == framePointing:
		mayLackFrame = false
	case rules.origin == planted && w.chained:
		return NoRule // a frame pointer that was none has led here
	case rules.origin == inferred, rules.origin == assumed:
		if stop := w.tryStep(rules); stop != NoRule {
			w.inDoubt = rules.origin == assumed
			return stop
		}
	default:
		if rules.regs[rules.returnColumn].kind == undefined {
			return Root
		}
		if cfa, ok := w.frameAddress(rules); ok {
			isGo := w.code.Table.isGo
			stop := w.stepByRules(rules, cfa)
			if isGo && (stop == Root || stop == NoRule) {
				return OtherStack // only a goroutine has a root; the runtime's own stack just ends
			}
			return stop
		}
		if w.blame != NoRule {
			return w.blame
		}
	}
	lacksFile := w.code.lacksFile()
	stop := w.stepByFramePointer()
	if lacksFile && stop != goOn {
		return BinaryMissing
	}
	w.guessed, w.inDoubt = w.guessed || lacksFile, mayLackFrame
	return stop
}

// tryStep steps by rules that may be wrong. Unless they lead to the end of a call, it changes nothing.
func (w *walker) tryStep(rules *row) Stop {
	cfa, ok := w.frameAddress(rules)
	if !ok {
		return NoRule
	}
	before := *w
	switch stop := w.stepByRules(rules, cfa); {
	case stop == goOn && (w.code.Table == nil || w.code.Table.arch != w.arch):
		return goOn
	case stop == goOn && w.code.Table.followsCall(w.code.offsetOf(w.frame.Address)):
		return goOn
	case stop == DumpTooSmall, stop == StackUnread:
		return stop
	}
	*w = before
	return NoRule
}

// frameAddress returns the canonical frame address: the stack pointer before the call.
func (w *walker) frameAddress(rules *row) (uint64, bool) {
	switch rules.cfa.kind {
	case valueOfExpression:
		return w.evaluate(rules.expression(rules.cfa), nil)
	case inRegister:
		if base, ok := w.regs.get(rules.cfa.register); ok {
			return base + uint64(rules.cfa.offset), true
		}
		// A step by frame pointer loses arm64's stack pointer, but the rules tell
		// where in the frame the record lies that the frame pointer points to.
		fp, ok := w.regs.get(w.arch.fp)
		return fp - uint64(rules.regs[w.arch.fp].offset), ok && w.arch.savesFrameRecord(rules) &&
			rules.cfa.register == w.arch.sp
	}
	return 0, false
}

func (w *walker) stepByRules(rules *row, cfa uint64) Stop {
	if w.frame.Return && rules.regs[rules.returnColumn].kind == unchanged {
		return NoRule // the call has overwritten the link register
	}
	caller := w.regs
	caller.set(w.arch.sp, cfa)
	blame := NoRule
	for changed := rules.changed; changed != 0; changed &= changed - 1 {
		reg := register(bits.TrailingZeros64(changed))
		if value, ok := w.restore(rules, reg, cfa); ok {
			caller.set(reg, value)
			continue
		}
		caller.forget(reg)
		if reg == rules.returnColumn {
			blame = w.blame
		}
	}
	address, ok := caller.get(rules.returnColumn)
	if !ok {
		return blame
	}
	// An explicit rule for the stack pointer, as in longjmp, may lead anywhere.
	if rules.regs[w.arch.sp].kind == unchanged && (cfa < w.floor || cfa == w.floor && w.frame.Return) {
		return NoRule
	}
	w.regs, w.floor, w.chained = caller, caller.value[w.arch.sp], false
	if address == 0 && !rules.signal {
		return Root
	}
	return w.enter(Frame{address, !rules.signal})
}

// restore returns the value that a register had in the caller.
func (w *walker) restore(rules *row, reg register, cfa uint64) (uint64, bool) {
	w.blame = NoRule
	switch r := rules.regs[reg]; r.kind {
	case savedAtOffset:
		slot := cfa + uint64(r.offset)
		if slot < w.floor && !w.frame.Return && (reg != rules.returnColumn || !w.arch.callPushes()) {
			// Compilers leave a rule standing after the epilogue has popped its register.
			return w.regs.get(reg)
		}
		return w.read(slot)
	case valueAtOffset:
		return cfa + uint64(r.offset), true
	case inRegister:
		return w.regs.get(r.register)
	case savedAtExpression:
		slot, ok := w.evaluate(rules.expression(r), &cfa)
		if ok && (slot < w.floor || slot >= cfa) && !w.frame.Return && !rules.signal && reg != rules.returnColumn {
			// So does gcc in a realigned frame, where the slot then moves with the popped frame pointer.
			return w.regs.get(reg)
		} else if ok {
			return w.read(slot)
		}
	case valueOfExpression:
		return w.evaluate(rules.expression(r), &cfa)
	}
	return 0, false
}

// stepByFramePointer follows the frame pointer to a record of the caller's frame pointer and address.
func (w *walker) stepByFramePointer() Stop {
	fp, ok := w.regs.get(w.arch.fp)
	// The code that starts a thread clears the frame pointer.
	if ok && fp == 0 && (w.chained || w.inEntryPoint()) {
		return Root
	}
	if !ok || fp < w.floor || fp-w.floor > stackSpan || fp%wordSize != 0 {
		return NoRule
	}
	next, hasNext := w.read(fp)
	address, hasAddress := w.read(fp + wordSize)
	if !hasNext || !hasAddress {
		return w.blame
	}
	// Other registers may have been saved anywhere in the frame.
	w.regs.known, w.floor, w.chained = 0, fp+2*wordSize, true
	w.regs.set(w.arch.fp, next)
	if w.arch.callPushes() {
		w.regs.set(w.arch.sp, w.floor)
	}
	return w.enter(Frame{address, true})
}

func (w *walker) inEntryPoint() bool {
	return w.code.Table != nil && w.code.Table.inEntryPoint(w.code.offsetOf(w.frame.Address))
}

// enter makes a caller the present frame. An address outside all code is no
// caller, unless a signal interrupted a jump there.
func (w *walker) enter(caller Frame) Stop {
	for _, size := range w.arch.addressBits {
		w.frame = Frame{caller.Address & (1<<size - 1), caller.Return}
		at := w.frame.instruction()
		if !w.code.holds(at) {
			w.code = w.space.Code(at)
		}
		if w.code.holds(at) || !caller.Return {
			w.regs.set(w.arch.pc, w.frame.Address)
			return goOn
		}
	}
	return NoRule
}

// read returns a word of the stack.
func (w *walker) read(address uint64) (uint64, bool) {
	at := address - w.base
	switch {
	case at > stackSpan:
		w.blame = OtherStack
	case at+wordSize <= uint64(len(w.stack)):
		return binary.LittleEndian.Uint64(w.stack[at:]), true
	case len(w.stack) < w.dumpSize:
		w.blame = StackUnread
	default:
		w.blame = DumpTooSmall
	}
	return 0, false
}
