package unwind

import "encoding/binary"

// This file reads as much of arm64's instructions as unwinding needs. The
// encodings are in the Arm Architecture Reference Manual, "A64 instruction set encoding".

const arm64Link, arm64SP = 30, 31

type arm64Instruction uint32

func (i arm64Instruction) is(mask, pattern uint32) bool { return uint32(i)&mask == pattern }

func (i arm64Instruction) register(firstBit int) register { return register(i >> firstBit & 31) }

func (i arm64Instruction) signed(firstBit, width int) int32 {
	return int32(i) << (32 - firstBit - width) >> (32 - width)
}

func (i arm64Instruction) isCall() bool {
	return i.is(0xfc000000, 0x94000000) || i.is(0xfeff0000, 0xd63f0000) // bl, and blr with any key
}

// executeARM64 applies the instruction at the start of code to a path.
func executeARM64(p *path, code []byte) (next flow, target uint64) {
	if len(code) < 4 {
		return leadsNowhere, 0
	}
	i, here := arm64Instruction(binary.LittleEndian.Uint32(code)), p.offset
	p.offset += 4
	switch {
	case i.isCall():
		return calls, 0
	case i.is(0xfffffc1f, 0xd65f0000): // ret
		p.regs[arm64Link] = p.regs[i.register(5)]
		return returns, 0
	case i.is(0xfffffbff, 0xd65f0bff): // retaa, retab
		return returns, 0
	case i.is(0xfc000000, 0x14000000): // b
		return jumps, here + uint64(4*i.signed(0, 26))
	case i.is(0xff000000, 0x54000000), i.is(0x7e000000, 0x34000000): // b.cond, cbz, cbnz
		return mayJump, here + uint64(4*i.signed(5, 19))
	case i.is(0x7e000000, 0x36000000): // tbz, tbnz
		return mayJump, here + uint64(4*i.signed(5, 14))
	case i.is(0xfe000000, 0xd6000000), i.is(0xffe00000, 0xd4200000), i.is(0xffff0000, 0): // br, brk, udf
		return leadsNowhere, 0
	case i.is(0x0a000000, 0x08000000):
		p.transferARM64(i)
	default:
		p.computeARM64(i)
	}
	return fallsThrough, 0
}

// computeARM64 applies an instruction that neither branches nor touches memory.
func (p *path) computeARM64(i arm64Instruction) {
	to, from := i.register(0), i.register(5)
	switch {
	case i.is(0xbf800000, 0x91000000): // add or sub of an immediate
		amount := int32(i>>10&0xfff) << (12 * (i >> 22 & 1))
		if i>>30&1 != 0 {
			amount = -amount
		}
		p.regs[to] = p.regs[from].plus(amount)
	case i.is(0xffe0ffe0, 0xaa0003e0) && to != arm64SP && i.register(16) != arm64SP: // mov
		p.regs[to] = p.regs[i.register(16)]
	case i.is(0xbfe00000, 0x8b200000), i.is(0xff800000, 0x92000000): // these too can write the stack pointer
		p.regs[to] = value{}
	case to != arm64SP && (i.is(0x1c000000, 0x10000000) || i.is(0x0e000000, 0x0a000000)):
		p.regs[to] = value{}
	}
}

// transferARM64 applies a load or store that has an immediate offset.
func (p *path) transferARM64(i arm64Instruction) {
	const postIndexed, preIndexed = 1, 3
	isVector, isLoad := i>>26&1 != 0, i>>22&1 != 0
	regs := []register{i.register(0)}
	var offset int32
	var indexing arm64Instruction
	var ofWords bool
	switch {
	case i.is(0x38000000, 0x28000000): // a pair
		scale := 2 + i>>31
		if isVector {
			scale = 2 + i>>30
		}
		regs = append(regs, i.register(10))
		offset, indexing, ofWords = i.signed(15, 7)<<scale, i>>23&3, i>>30 == 2
	case i.is(0x3b200000, 0x38000000):
		offset, indexing, ofWords = i.signed(12, 9), i>>10&3, i.is(0xc0800000, 0xc0000000)
	case i.is(0x3b000000, 0x39000000):
		offset, ofWords = int32(i>>10&0xfff)*wordSize, i.is(0xc0800000, 0xc0000000)
	default:
		return
	}
	base := i.register(5)
	address := p.regs[base].plus(offset)
	switch indexing {
	case postIndexed:
		address, p.regs[base] = p.regs[base], address
	case preIndexed:
		p.regs[base] = address
	}
	for _, reg := range regs {
		switch {
		case isVector, reg == arm64SP: // which here is the zero register
		case isLoad && ofWords:
			p.regs[reg] = p.load(address)
		case isLoad:
			p.regs[reg] = value{}
		case ofWords:
			p.store(address, p.regs[reg])
		}
		address = address.plus(wordSize)
	}
}

// endsInCallARM64 reports whether the last instruction of some code is a call.
func endsInCallARM64(code []byte) bool {
	return len(code) >= 4 && arm64Instruction(binary.LittleEndian.Uint32(code[len(code)-4:])).isCall()
}
