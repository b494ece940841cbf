package unwind

import "github.com/profpipe/profpipe/internal/machine/cursor"

// The operations of DWARF 5, section 2.5.1, that have a meaning in call frame information.
const (
	opDeref      = 0x06
	opConst1u    = 0x08 // then 1s, 2u, 2s, 4u, 4s, 8u
	opConst8s    = 0x0f
	opConstu     = 0x10
	opConsts     = 0x11
	opDup        = 0x12
	opDrop       = 0x13
	opOver       = 0x14
	opPick       = 0x15
	opSwap       = 0x16
	opRot        = 0x17
	opAbs        = 0x19
	opAnd        = 0x1a
	opDiv        = 0x1b
	opMinus      = 0x1c
	opMod        = 0x1d
	opMul        = 0x1e
	opNeg        = 0x1f
	opNot        = 0x20
	opOr         = 0x21
	opPlus       = 0x22
	opPlusUconst = 0x23
	opShl        = 0x24
	opShr        = 0x25
	opShra       = 0x26
	opXor        = 0x27
	opBra        = 0x28
	opEq         = 0x29
	opGe         = 0x2a
	opGt         = 0x2b
	opLe         = 0x2c
	opLt         = 0x2d
	opNe         = 0x2e
	opSkip       = 0x2f
	opLit0       = 0x30
	opLit31      = 0x4f
	opBreg0      = 0x70
	opBreg31     = 0x8f
	opBregx      = 0x92
	opDerefSize  = 0x94
	opNop        = 0x96
)

// maxOperations ends an expression that loops. Real ones take a dozen steps.
const maxOperations = 256

// evaluator is DWARF's stack machine.
type evaluator struct {
	cursor.Cursor
	stack [16]uint64
	depth int
}

// evaluate returns an expression's value in the present frame. The CFA, if given, is pushed first.
func (w *walker) evaluate(expression []byte, cfa *uint64) (uint64, bool) {
	e := evaluator{Cursor: cursor.Cursor{Data: expression}}
	if cfa != nil {
		e.push(*cfa)
	}
	for steps := 0; e.More(); steps++ {
		if steps == maxOperations {
			return 0, false
		}
		e.execute(e.Byte(), w)
	}
	result := e.pop()
	return result, !e.Failed
}

func (e *evaluator) execute(op uint8, w *walker) {
	switch {
	case opLit0 <= op && op <= opLit31:
		e.push(uint64(op - opLit0))
	case opConst1u <= op && op <= opConst8s:
		if size := 1 << ((op - opConst1u) / 2); op%2 == 0 {
			e.push(e.Unsigned(size))
		} else {
			e.push(uint64(e.Signed(size)))
		}
	case opBreg0 <= op && op <= opBreg31:
		e.push(e.need(w.regs.get(register(op-opBreg0))) + uint64(e.SLEB()))
	case op == opBregx:
		e.push(e.need(w.regs.get(registerNumbered(e.ULEB()))) + uint64(e.SLEB()))
	case op == opDeref:
		e.push(e.need(w.read(e.pop())))
	case op == opDerefSize:
		e.push(e.need(w.read(e.pop())) & (1<<(8*uint(e.Byte())) - 1))
	default:
		e.compute(op)
	}
}

// compute runs an operation that needs neither registers nor memory.
func (e *evaluator) compute(op uint8) {
	switch op {
	case opNop:
	case opConstu:
		e.push(e.ULEB())
	case opConsts:
		e.push(uint64(e.SLEB()))
	case opDup:
		e.push(e.peek(0))
	case opOver:
		e.push(e.peek(1))
	case opPick:
		e.push(e.peek(int(e.Byte())))
	case opDrop:
		e.pop()
	case opSwap:
		top, second := e.pop(), e.pop()
		e.push(top)
		e.push(second)
	case opRot:
		top, second, third := e.pop(), e.pop(), e.pop()
		e.push(top)
		e.push(third)
		e.push(second)
	case opAbs:
		n := int64(e.pop())
		e.push(uint64(max(n, -n)))
	case opNeg:
		e.push(-e.pop())
	case opNot:
		e.push(^e.pop())
	case opPlusUconst:
		e.push(e.pop() + e.ULEB())
	case opSkip:
		e.jump(e.Signed(2))
	case opBra:
		distance := e.Signed(2)
		condition := e.pop()
		if condition != 0 {
			e.jump(distance)
		}
	default:
		right, left := e.pop(), e.pop()
		e.push(e.need(combine(op, left, right)))
	}
}

// combine applies an operation that has two operands.
func combine(op uint8, a, b uint64) (uint64, bool) {
	switch op {
	case opAnd:
		return a & b, true
	case opOr:
		return a | b, true
	case opXor:
		return a ^ b, true
	case opPlus:
		return a + b, true
	case opMinus:
		return a - b, true
	case opMul:
		return a * b, true
	case opDiv:
		if b != 0 {
			return uint64(int64(a) / int64(b)), true
		}
	case opMod:
		if b != 0 {
			return a % b, true
		}
	case opShl:
		return a << b, true
	case opShr:
		return a >> b, true
	case opShra:
		return uint64(int64(a) >> b), true
	case opEq, opNe:
		return truth((a == b) == (op == opEq)), true
	case opLt, opGe:
		return truth((int64(a) < int64(b)) == (op == opLt)), true
	case opGt, opLe:
		return truth((int64(a) > int64(b)) == (op == opGt)), true
	}
	return 0, false
}

func truth(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

func (e *evaluator) need(value uint64, ok bool) uint64 {
	if !ok {
		e.Fail()
	}
	return value
}

func (e *evaluator) jump(distance int64) {
	if to := e.At + int(distance); e.Failed || to < 0 || to > len(e.Data) {
		e.Fail()
	} else {
		e.At = to
	}
}

func (e *evaluator) push(value uint64) {
	if e.depth == len(e.stack) {
		e.Fail()
		return
	}
	e.stack[e.depth] = value
	e.depth++
}

func (e *evaluator) peek(below int) uint64 {
	if below >= e.depth {
		e.Fail()
		return 0
	}
	return e.stack[e.depth-1-below]
}

func (e *evaluator) pop() uint64 {
	value := e.peek(0)
	e.depth = max(e.depth-1, 0)
	return value
}
