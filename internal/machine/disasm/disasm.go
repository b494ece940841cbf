// Package disasm lists the instructions of x86-64 and arm64 code.
//
// The words come from golang.org/x/arch. Where an x86 instruction ends is worked
// out here from its encoding alone, so one that the library does not know, or
// misreads, cannot shift those after it.
package disasm

import (
	"debug/elf"
	"fmt"
	"maps"
)

// Flow tells where an instruction may lead, beside the next one.
type Flow uint8

// The flows.
const (
	Straight Flow = iota
	Call
	Jump
	ConditionalJump
)

// Instruction is an instruction, or bytes that could not be decoded.
type Instruction struct {
	Address uint64
	Bytes   []byte
	// Text is in the syntax of the GNU assembler, and empty if the bytes could not be decoded.
	Text string
	Flow Flow
	// Target is where a direct call or jump leads, or else 0.
	Target uint64
}

// End returns the address after the instruction.
func (i *Instruction) End() uint64 { return i.Address + uint64(len(i.Bytes)) }

// Decode returns the instructions of code, which starts at an address; together they cover all of it.
// Instructions are known to begin at the starts, as they do where samples fell. Those, and the
// targets of jumps, put the listing back in step after data that lies among the code.
func Decode(machine elf.Machine, code []byte, address uint64, starts map[uint64]bool) ([]Instruction, error) {
	var decodeOne func(code []byte, address uint64) Instruction
	switch machine {
	case elf.EM_X86_64:
		decodeOne = decodeX86
	case elf.EM_AARCH64:
		decodeOne = decodeARM64
	default:
		return nil, fmt.Errorf("its machine is %v, and only x86-64 and arm64 can be disassembled", machine)
	}
	known := map[uint64]bool{}
	maps.Copy(known, starts)
	var listed []Instruction
	for len(code) > 0 {
		instruction := decodeOne(code, address)
		if machine == elf.EM_X86_64 {
			instruction = cutAtStart(instruction, known)
		}
		if instruction.Target != 0 {
			known[instruction.Target] = true
		}
		listed = append(listed, instruction)
		code, address = code[len(instruction.Bytes):], instruction.End()
	}
	return listed, nil
}

// cutAtStart turns an instruction that runs over the start of another into the bytes before that.
// But code may jump over a lock prefix, into the rest of its instruction.
func cutAtStart(instruction Instruction, starts map[uint64]bool) Instruction {
	for size := 1; size < len(instruction.Bytes); size++ {
		skipsLock := size == 1 && instruction.Bytes[0] == lockPrefix
		if starts[instruction.Address+uint64(size)] && !skipsLock {
			return Instruction{Address: instruction.Address, Bytes: instruction.Bytes[:size]}
		}
	}
	return instruction
}
