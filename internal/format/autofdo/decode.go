package autofdo

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"fmt"

	"golang.org/x/arch/x86/x86asm"
)

// A decoder returns the size of the instruction that code starts with, or 0 if it
// is unknown, and whether that always branches.
type decoder func(code []byte) (size int, branches bool)

func decoderFor(machine elf.Machine) (decoder, error) {
	switch machine {
	case elf.EM_X86_64:
		return func(code []byte) (int, bool) { return decodeX86(code, 64) }, nil
	case elf.EM_386:
		return func(code []byte) (int, bool) { return decodeX86(code, 32) }, nil
	case elf.EM_AARCH64:
		return decodeARM64, nil
	}
	return nil, fmt.Errorf("its machine is %v, and autofdo knows the instructions of x86 and arm64 only", machine)
}

// misread holds common instructions to which x86asm gives a wrong size.
var misread = [...]string{
	"\xf3\x0f\x1e\xfa", "\xf3\x0f\x1e\xfb", // endbr64, endbr32
	"\xc5\xf8\x77", "\xc5\xfc\x77", // vzeroupper, vzeroall
}

func decodeX86(code []byte, mode int) (size int, branches bool) {
	for _, known := range misread {
		if bytes.HasPrefix(code, []byte(known)) {
			return len(known), false
		}
	}
	inst, err := x86asm.Decode(code, mode)
	if err != nil || inst.Op == 0 {
		return 0, false
	}
	return inst.Len, inst.Op == x86asm.CALL || inst.Op == x86asm.JMP || inst.Op == x86asm.RET
}

func decodeARM64(code []byte) (size int, branches bool) {
	if len(code) < 4 {
		return 0, false
	}
	word := binary.LittleEndian.Uint32(code)
	immediate, register := word&0x7c000000 == 0x14000000, word&0xfe000000 == 0xd6000000
	return 4, immediate || register
}
