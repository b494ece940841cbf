package disasm

import (
	"encoding/binary"
	"fmt"
	"strings"

	"golang.org/x/arch/arm64/arm64asm"
)

// hintName returns the name of a hint that arm64asm knows only by its number, or "".
func hintName(word uint32) string {
	const hintMask, hint = 0xfffff01f, 0xd503201f
	if word&hintMask != hint {
		return ""
	}
	return map[uint32]string{
		7: "xpaclri", 25: "paciasp", 27: "pacibsp", 29: "autiasp", 31: "autibsp",
		32: "bti", 34: "bti c", 36: "bti j", 38: "bti jc",
	}[word>>5&0x7f]
}

func decodeARM64(code []byte, address uint64) Instruction {
	const size, pageSize = 4, 4096
	instruction := Instruction{Address: address, Bytes: code[:min(size, len(code))]}
	decoded, err := arm64asm.Decode(instruction.Bytes)
	if err != nil {
		return instruction
	}
	instruction.Text = hintName(binary.LittleEndian.Uint32(code))
	if instruction.Text != "" {
		return instruction
	}
	instruction.Text = strings.TrimSpace(arm64asm.GNUSyntax(decoded))
	instruction.Flow = flowOfARM64(decoded)
	for _, operand := range decoded.Args {
		distance, isRelative := operand.(arm64asm.PCRel)
		if !isRelative {
			continue
		}
		target := address + uint64(distance)
		if decoded.Op == arm64asm.ADRP {
			target &^= pageSize - 1
		}
		instruction.Text = strings.Replace(instruction.Text, distance.String(), fmt.Sprintf("%#x", target), 1)
		if instruction.Flow != Straight {
			instruction.Target = target
		}
	}
	return instruction
}

func flowOfARM64(decoded arm64asm.Inst) Flow {
	switch decoded.Op {
	case arm64asm.BL, arm64asm.BLR:
		return Call
	case arm64asm.CBZ, arm64asm.CBNZ, arm64asm.TBZ, arm64asm.TBNZ:
		return ConditionalJump
	case arm64asm.B, arm64asm.BR:
		if _, hasCondition := decoded.Args[0].(arm64asm.Cond); hasCondition {
			return ConditionalJump
		}
		return Jump
	}
	return Straight
}
