package unwind

import (
	"bytes"

	"golang.org/x/arch/x86/x86asm"
)

// This file reads as much of x86-64's instructions as unwinding needs.

const (
	longestInstruction = 15
	amd64FP, amd64SP   = 6, 7
	amd64PC            = 16
)

// amd64Register returns the register that an operand is, or that it is the low half of.
func amd64Register(operand x86asm.Arg) (reg register, isWhole bool) {
	inEncodingOrder := [...]register{0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15}
	switch r, _ := operand.(x86asm.Reg); {
	case x86asm.RAX <= r && r <= x86asm.R15:
		return inEncodingOrder[r-x86asm.RAX], true
	case x86asm.EAX <= r && r <= x86asm.R15L:
		return inEncodingOrder[r-x86asm.EAX], false
	}
	return untracked, false
}

func (p *path) amd64Address(operand x86asm.Arg) value {
	memory, isMemory := operand.(x86asm.Mem)
	if !isMemory || memory.Index != 0 || memory.Segment != 0 {
		return value{}
	}
	return p.amd64Value(memory.Base).plus(int32(memory.Disp))
}

func (p *path) amd64Value(operand x86asm.Arg) value {
	if _, isMemory := operand.(x86asm.Mem); isMemory {
		return p.load(p.amd64Address(operand))
	}
	if reg, isWhole := amd64Register(operand); isWhole {
		return p.regs[reg]
	}
	return value{}
}

func (p *path) amd64Set(operand x86asm.Arg, v value) {
	reg, isWhole := amd64Register(operand)
	switch {
	case isWhole:
		p.regs[reg] = v
	case reg != untracked:
		p.regs[reg] = value{}
	case v.known:
		p.store(p.amd64Address(operand), v)
	}
}

func (p *path) pop() value {
	top := p.load(p.regs[amd64SP])
	p.regs[amd64SP] = p.regs[amd64SP].plus(wordSize)
	return top
}

// executeAMD64 applies the instruction at the start of code to a path.
func executeAMD64(p *path, code []byte) (next flow, target uint64) {
	if size := inertSize(code); size > 0 {
		p.offset += uint64(size)
		return fallsThrough, 0
	}
	inst, err := x86asm.Decode(code, 64)
	if err != nil || inst.Op == 0 {
		return leadsNowhere, 0
	}
	p.offset += uint64(inst.Len)
	to, from := inst.Args[0], inst.Args[1]
	distance, isRelative := to.(x86asm.Rel)
	immediate, isImmediate := from.(x86asm.Imm)
	switch op := inst.Op; {
	case op == x86asm.CALL:
		return calls, 0
	case op == x86asm.RET:
		p.regs[amd64PC] = p.pop()
		return returns, 0
	case isRelative && op == x86asm.JMP:
		return jumps, p.offset + uint64(distance)
	case isRelative:
		return mayJump, p.offset + uint64(distance)
	case op == x86asm.JMP, op == x86asm.UD2, op == x86asm.HLT, op == x86asm.INT:
		return leadsNowhere, 0
	case op == x86asm.PUSH, op == x86asm.PUSHFQ:
		pushed := p.amd64Value(to)
		p.regs[amd64SP] = p.regs[amd64SP].plus(-wordSize)
		p.store(p.regs[amd64SP], pushed)
	case op == x86asm.POP, op == x86asm.POPFQ:
		p.amd64Set(to, p.pop())
	case op == x86asm.LEAVE:
		p.regs[amd64SP] = p.regs[amd64FP]
		p.regs[amd64FP] = p.pop()
	case op == x86asm.MOV:
		p.amd64Set(to, p.amd64Value(from))
	case op == x86asm.LEA:
		p.amd64Set(to, p.amd64Address(from))
	case op == x86asm.ADD && isImmediate:
		p.amd64Set(to, p.amd64Value(to).plus(int32(immediate)))
	case op == x86asm.SUB && isImmediate:
		p.amd64Set(to, p.amd64Value(to).plus(-int32(immediate)))
	case op != x86asm.CMP && op != x86asm.TEST && op != x86asm.BT:
		p.amd64Set(to, value{})
	}
	return fallsThrough, 0
}

// inertSize returns the size of an instruction that leaves the stack alone and that
// x86asm may misread: endbr64, or a vector instruction in VEX or EVEX form. For others it is 0.
func inertSize(code []byte) int {
	const endbr64, vzero = "\xf3\x0f\x1e\xfa", 0x77
	if bytes.HasPrefix(code, []byte(endbr64)) {
		return len(endbr64)
	}
	var padded [longestInstruction]byte
	copy(padded[:], code)
	var prefix int
	var opcodeMap byte
	switch padded[0] {
	case 0xc5:
		prefix, opcodeMap = 2, 1
	case 0xc4:
		prefix, opcodeMap = 3, padded[1]&0x1f
	case 0x62:
		prefix, opcodeMap = 4, padded[1]&7
	default:
		return 0
	}
	opcode := padded[prefix]
	if opcodeMap == 1 && opcode == vzero {
		return prefix + 1
	}
	size := prefix + 1 + operandSize(padded[prefix+1], padded[prefix+2])
	if opcodeMap == 3 || opcodeMap == 1 && bytes.IndexByte([]byte("\x70\x71\x72\x73\xc2\xc4\xc5\xc6"), opcode) >= 0 {
		size++ // an immediate
	}
	return size
}

// operandSize returns the size of a ModRM byte, with the SIB byte and the displacement that it announces.
func operandSize(modRM, sib byte) int {
	const registerMode, hasSIB, noBase = 3, 4, 5
	mode, base := modRM>>6, modRM&7
	size := 1
	if mode != registerMode && base == hasSIB {
		size, base = 2, sib&7
	}
	switch {
	case mode == 1:
		return size + 1
	case mode == 2, mode == 0 && base == noBase:
		return size + 4
	}
	return size
}

// endsInCallAMD64 reports whether the last instruction of some code may be a call.
func endsInCallAMD64(code []byte) bool {
	const direct, indirect, callInModRM = 0xe8, 0xff, 2
	if len(code) >= 5 && code[len(code)-5] == direct {
		return true
	}
	for at := range len(code) - 1 {
		modRM, sib := code[at+1], code[min(at+2, len(code)-1)]
		if code[at] == indirect && modRM>>3&7 == callInModRM && at+1+operandSize(modRM, sib) == len(code) {
			return true
		}
	}
	return false
}
