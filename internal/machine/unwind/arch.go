package unwind

import (
	"debug/elf"
	"encoding/binary"
	"math/bits"
)

// register is a DWARF register number.
type register uint8

const (
	// registerCount covers the integer registers and the program counter of both
	// architectures. Rules for others cannot lead to a caller, and are dropped.
	registerCount = 33
	// untracked stands for any other register. Its value is never known.
	untracked register = registerCount

	wordSize = 8
)

func registerNumbered(number uint64) register { return register(min(number, uint64(untracked))) }

// Arch is an architecture whose stacks can be unwound.
type Arch struct {
	machine    elf.Machine
	sp, fp, pc register
	// link holds the return address as a function is entered. It is pc where a
	// call pushes that address instead.
	link register
	// sampled gives the register for each bit of sample_regs_user (asm/perf_regs.h).
	sampled []register
	// addressBits lists the sizes of an address space, widest first. A signed
	// return address has its authentication code in the bits above.
	addressBits []uint8
	// preserved lists the registers that a function keeps for its caller.
	preserved []register

	// execute applies one instruction to a path, and endsInCall looks at the last of some.
	execute    func(p *path, code []byte) (next flow, target uint64)
	endsInCall func(code []byte) bool
	// setsFrame lists the instructions with which compilers point the frame pointer at a new frame.
	setsFrame []string
	ret       string

	// sigreturn is the code to which a signal handler returns. There the stack
	// holds the interrupted registers, in the order of context, from contextOffset on.
	sigreturn     string
	context       []register
	contextOffset int32
}

var amd64 = Arch{
	machine: elf.EM_X86_64,
	sp:      amd64SP, fp: amd64FP, pc: amd64PC, link: amd64PC,
	sampled: []register{
		0, 3, 2, 1, 4, 5, 6, 7, 16, // ax, bx, cx, dx, si, di, bp, sp, ip
		untracked, untracked, untracked, untracked, untracked, untracked, untracked, // flags, segments
		8, 9, 10, 11, 12, 13, 14, 15,
	},
	addressBits: []uint8{64},
	preserved:   []register{3, 6, 12, 13, 14, 15},
	execute:     executeAMD64,
	endsInCall:  endsInCallAMD64,
	// mov %rsp, %rbp, and up to Go 1.20 lea N(%rsp), %rbp
	setsFrame:     []string{"\x48\x89\xe5", "\x48\x8d\x6c\x24", "\x48\x8d\xac\x24"},
	ret:           "\xc3",
	sigreturn:     "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", // mov $15, %rax; syscall
	context:       []register{8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16},
	contextOffset: 40, // of uc_mcontext in ucontext_t
}

var arm64Registers = [...]register{
	0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16,
	17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32,
}

var arm64 = Arch{
	machine: elf.EM_AARCH64,
	sp:      arm64SP, fp: 29, pc: 32, link: arm64Link,
	sampled:     arm64Registers[:],
	addressBits: []uint8{52, 48, 47, 42, 39},
	preserved:   []register{19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29},
	execute:     executeARM64,
	endsInCall:  endsInCallARM64,
	// mov x29, sp, and Go's sub x29, sp, #8
	setsFrame:     []string{"\xfd\x03\x00\x91", "\xfd\x23\x00\xd1"},
	ret:           "\xc0\x03\x5f\xd6",
	sigreturn:     "\x68\x11\x80\xd2\x01\x00\x00\xd4", // mov x8, #139; svc #0
	context:       arm64Registers[:],
	contextOffset: 128 + 184, // past siginfo_t, of uc_mcontext.regs in ucontext_t
}

// ArchNamed returns the architecture that uname -m calls name, or nil if it is not supported.
func ArchNamed(name string) *Arch {
	switch name {
	case "x86_64", "amd64":
		return &amd64
	case "aarch64", "arm64":
		return &arm64
	}
	return nil
}

// archOf returns the architecture of a binary, or nil if it is not supported.
func archOf(f *elf.File) *Arch {
	for _, arch := range []*Arch{&amd64, &arm64} {
		if f.Machine == arch.machine && f.Class == elf.ELFCLASS64 && f.Data == elf.ELFDATA2LSB {
			return arch
		}
	}
	return nil
}

func (a *Arch) callPushes() bool { return a.link == a.pc }

// registers is the state of one frame.
type registers struct {
	value [registerCount + 1]uint64
	known uint64 // a bit for each register
}

func (r *registers) get(reg register) (uint64, bool) { return r.value[reg], r.known>>reg&1 != 0 }

func (r *registers) set(reg register, value uint64) {
	r.value[reg] = value
	r.known |= 1 << reg
}

func (r *registers) forget(reg register) { r.known &^= 1 << reg }

// load takes the registers of a sample.
func (r *registers) load(s *Sample) {
	r.known = 0
	words := s.Registers
	for mask := s.Mask; mask != 0 && len(words) >= wordSize; mask &= mask - 1 {
		if bit := bits.TrailingZeros64(mask); bit < len(s.Arch.sampled) {
			r.set(s.Arch.sampled[bit], binary.LittleEndian.Uint64(words))
		}
		words = words[wordSize:]
	}
	r.forget(untracked)
}
