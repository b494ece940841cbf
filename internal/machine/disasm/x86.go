package disasm

import (
	"strings"

	"golang.org/x/arch/x86/x86asm"
)

func decodeX86(code []byte, address uint64) Instruction {
	var window x86Window
	copy(window[:longestX86], code)
	length := x86Length(&window)
	if length == 0 || length > len(code) {
		return Instruction{Address: address, Bytes: code[:1]}
	}
	instruction := Instruction{Address: address, Bytes: code[:length], Text: spellMissing(code[:length])}
	// x86asm takes the EVEX maps from 4 up, those of APX and AVX512-FP16, for the first four.
	if instruction.Text != "" || code[0] == evexPrefix && code[1]&4 != 0 {
		return instruction
	}
	decoded, err := x86asm.Decode(window[:], 64)
	if err != nil || decoded.Op == 0 || decoded.Len != length {
		return instruction
	}
	instruction.Text = spellX86(decoded, instruction.Bytes, address)
	instruction.Flow = flowOfX86(decoded.Op)
	if distance, isDirect := decoded.Args[0].(x86asm.Rel); isDirect {
		instruction.Target = instruction.End() + uint64(distance)
	}
	return instruction
}

func flowOfX86(op x86asm.Op) Flow {
	switch name := op.String(); {
	case op == x86asm.CALL:
		return Call
	case op == x86asm.JMP:
		return Jump
	case strings.HasPrefix(name, "J"), strings.HasPrefix(name, "LOOP"), op == x86asm.XBEGIN:
		return ConditionalJump
	}
	return Straight
}

// spellMissing returns the text of a common instruction that x86asm lacks or misspells, or "".
func spellMissing(code []byte) string {
	switch string(code) {
	case "\xf3\x0f\x1e\xfa":
		return "endbr64"
	case "\xc5\xf8\x77":
		return "vzeroupper"
	case "\xc5\xfc\x77":
		return "vzeroall"
	case "\x0f\x01\xee":
		return "rdpkru"
	case "\x0f\x01\xef":
		return "wrpkru"
	case "\x0f\x01\xca":
		return "clac"
	case "\x0f\x01\xcb":
		return "stac"
	case "\x66\x90":
		return "xchg %ax,%ax"
	}
	return ""
}

// spellX86 mends what x86asm gets wrong in vector instructions: it drops %rip from
// their operands, and takes a byte within a VEX or EVEX prefix for a segment's.
func spellX86(decoded x86asm.Inst, code []byte, address uint64) string {
	modRMAt := map[byte]int{vex2Prefix: 3, vex3Prefix: 4, evexPrefix: 5}[code[0]]
	isVector := modRMAt > 0 && modRMAt < len(code)
	for i, operand := range decoded.Args {
		memory, isMemory := operand.(x86asm.Mem)
		if isVector && isMemory && code[modRMAt]&0xc7 == 5 {
			memory.Base = x86asm.RIP
			decoded.Args[i] = memory
		}
	}
	text := x86asm.GNUSyntax(decoded, address, nil)
	if isVector {
		for _, segment := range []string{"%cs:", "%ds:", "%es:", "%fs:", "%gs:", "%ss:"} {
			text = strings.ReplaceAll(text, segment, "")
		}
		text = strings.ReplaceAll(text, " {%k", "{%k")
		text = strings.ReplaceAll(text, " {z}", "{z}")
	}
	return strings.ReplaceAll(text, ",%riz)", ")") // an index register that is always zero
}
