package unwind

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/machine/object"
)

const (
	stackBase = 0x7f0000
	fileStart = 0x10000 // of the one binary
	jitStart  = 0x20000
	lostStart = 0x30000 // of a file that was not found
	codeSize  = 0x1000
)

func words(values ...uint64) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, values)
	return data
}

// frameSection returns a .debug_frame with x86-64's rules on entry, and then
// the given instructions, for the first 256 bytes of the binary.
func frameSection(program ...byte) []byte {
	entry := func(body []byte) []byte {
		return append(binary.LittleEndian.AppendUint32(nil, uint32(len(body))), body...)
	}
	return slices.Concat(
		entry([]byte{0xff, 0xff, 0xff, 0xff, 1, 0, 1, 0x78, 16, cfaDefCFA, 7, 8, cfaOffset | 16, 1}),
		entry(slices.Concat([]byte{0, 0, 0, 0}, words(fileStart, 0x100), program)))
}

func spaceWith(machine elf.Machine, frames section) mappings {
	code := &elf.Prog{
		ProgHeader: elf.ProgHeader{Type: elf.PT_LOAD, Flags: elf.PF_X, Vaddr: fileStart, Filesz: codeSize},
		ReaderAt:   strings.NewReader(""),
	}
	file := &elf.File{
		FileHeader: elf.FileHeader{Machine: machine, Class: elf.ELFCLASS64, Data: elf.ELFDATA2LSB},
		Progs:      []*elf.Prog{code},
	}
	table := newTable(file, archOf(file))
	table.addSection(func() *section { return &frames })
	return mappings{
		{Start: fileStart, Limit: fileStart + codeSize, Table: table},
		{Start: jitStart, Limit: jitStart + codeSize, Anonymous: true},
		{Start: lostStart, Limit: lostStart + codeSize},
	}
}

func sampleAt(pc, fp uint64, stack ...uint64) *Sample {
	const bpSpIP = 0b111 << 6
	return &Sample{Arch: &amd64, Mask: bpSpIP, Registers: words(fp, stackBase, pc), Stack: words(stack...), DumpSize: len(stack) * wordSize}
}

func TestStopsAndTheirCures(t *testing.T) {
	with := func(s *Sample, change func(*Sample)) *Sample { change(s); return s }
	for _, c := range []struct {
		name    string
		program []byte
		sample  *Sample
		frames  int
		stop    Stop
		says    string
	}{
		{"no return address", []byte{cfaUndefined, 16}, sampleAt(fileStart, 1), 1, Root, ""},
		{"a return to zero", nil, sampleAt(fileStart, 1, fileStart+5, 0), 2, Root, ""},
		{"a call that ends its function", nil, sampleAt(fileStart, 1, fileStart+0x100, 0), 2, Root, ""},
		{"JIT code", nil, sampleAt(jitStart, stackBase, stackBase+16, jitStart+9, 0, jitStart+7), 3, Root, ""},
		{"from JIT code back to rules", nil, sampleAt(jitStart, stackBase, 1, fileStart+5, 0), 2, Root, ""},
		{"through a missing file", nil, sampleAt(lostStart, stackBase, 1, fileStart+5, 0), 2, Root, "1 of 1 stack may lack callers"},
		{"small dump", nil, sampleAt(fileStart, 1, fileStart+5), 2, DumpTooSmall, "dump of 8 bytes is too small; record with a larger one, as in --call-graph dwarf,8192"},
		{"largest dump", nil, sampleAt(fileStart, 1, slices.Repeat([]uint64{fileStart + 5}, 8150)...), 8151, DumpTooSmall, "-fno-omit-frame-pointer"},
		{"unread dump", nil, with(sampleAt(fileStart, 1), func(s *Sample) { s.DumpSize = 8192 }), 1, StackUnread, "would not help"},
		{"missing file", nil, sampleAt(fileStart, 1, lostStart+5, 0), 2, BinaryMissing, "(/opt/demo/lost.so); give their place with --binary"},
		{"outside every function", nil, sampleAt(fileStart+0x100, 0, fileStart+5), 1, NoRule, "-fasynchronous-unwind-tables"},
		{"a return to no code", nil, sampleAt(fileStart, 1, 0x999999), 1, NoRule, "cut short"},
		{"a loop of frame pointers", nil, sampleAt(jitStart, stackBase, stackBase, jitStart+9), 2, NoRule, "cut short"},
		{"rules that go nowhere", []byte{cfaDefCFAOffset, 0, cfaOffset | 16, 0}, sampleAt(fileStart, 1, fileStart+5), 2, NoRule, "cut short"},
		{"unknown instruction", []byte{0x3f, 0}, sampleAt(fileStart, 1, fileStart+5), 1, NoRule, "cut short"},
		{"another stack", []byte{cfaDefCFARegister, 6}, sampleAt(fileStart, 1<<40, 0), 1, OtherStack, "sigaltstack"},
		{"32 bits", nil, with(sampleAt(fileStart, 1, 0), func(s *Sample) { s.Is32Bit = true }), 1, Unsupported, "only 64-bit"},
		{"too few registers", nil, with(sampleAt(fileStart, 1, 0), func(s *Sample) { s.Registers = s.Registers[:20] }), 0, Unsupported, "registers"},
		{"another architecture", nil, with(sampleAt(fileStart, 1, 0), func(s *Sample) { s.Arch = ArchNamed("riscv64") }), 0, Unsupported, "perf script"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var u Unwinder
			frames, stop := u.Append(nil, c.sample, spaceWith(elf.EM_X86_64, section{data: inMemory(frameSection(c.program...))}))
			if len(frames) != c.frames || stop != c.stop {
				t.Errorf("%d frames and stop %d, want %d and %d", len(frames), stop, c.frames, c.stop)
			}
			var said strings.Builder
			u.Report(diag.New(&said, "test", false), "perf.data", []string{"/opt/demo/lost.so"})
			if !strings.Contains(said.String(), c.says) || (c.says == "") != (said.Len() == 0) {
				t.Errorf("said %q, want %q", &said, c.says)
			}
		})
	}
}

func TestSignedReturnAddressesAreStripped(t *testing.T) {
	for _, signature := range []uint64{0x007a << 48, 0x007a_b580 << 32} { // for addresses of 48 and 39 bits
		const fpSpPC = 1<<29 | 1<<31 | 1<<32
		s := &Sample{Arch: &arm64, Mask: fpSpPC, Registers: words(stackBase, stackBase, jitStart), Stack: words(0, signature|(jitStart+8))}
		frames, stop := new(Unwinder).Append(nil, s, spaceWith(elf.EM_AARCH64, section{data: inMemory(nil)}))
		if want := []Frame{{jitStart, false}, {jitStart + 8, true}}; !slices.Equal(frames, want) || stop != Root {
			t.Errorf("got %v and stop %d, want %v", frames, stop, want)
		}
	}
}

func TestExpressions(t *testing.T) {
	const lit, failure = opLit0, -999
	for _, c := range []struct {
		code []byte
		want int64
	}{
		{[]byte{opBreg0 + 7, 8, opBreg0 + 16, 0, lit + 15, opAnd, lit + 11, opGe, lit + 3, opShl, opPlus}, stackBase + 16}, // a PLT entry
		{[]byte{opBregx, 7, 0, opDeref}, 0x1122},
		{[]byte{opBreg0 + 7, 0, opDerefSize, 1}, 0x22},
		{[]byte{opConst1u, 0xff, opConst1u + 3, 0xfe, 0xff, opMul}, -510},
		{[]byte{opConsts, 0x79, lit + 2, opDiv, opAbs}, 3},
		{[]byte{opConstu, 0x80, 1, lit + 5, opMod, opPlusUconst, 4, opNeg}, -7},
		{[]byte{lit + 8, opNeg, lit + 1, opShra, opNot, lit + 1, opShr, lit + 4, opOr, lit + 1, opXor}, 4},
		{[]byte{lit + 1, lit + 2, lit + 4, opRot, opMinus, opSwap, opMinus}, -5},
		{[]byte{lit + 1, lit + 2, opOver, opPick, 1, opDup, opDrop, opNop, opMinus}, -1},
		{[]byte{lit + 1, opNeg, lit, opLt, lit + 1, opEq, lit, opGt, lit + 2, opLe, lit, opNe}, 1},
		{[]byte{lit + 5, lit + 1, opBra, 1, 0, opNeg, lit, opBra, 1, 0, opNot}, -6},
		{[]byte{opSkip, 0xfd, 0xff}, failure},
		{[]byte{lit + 1, lit, opDiv}, failure},
		{[]byte{opBreg0 + 3, 0}, failure},
		{[]byte{opBreg0 + 7, 8, opDeref}, failure},
		{[]byte{opPlus}, failure},
		{bytes.Repeat([]byte{lit}, 17), failure},
	} {
		w := walker{stack: words(0x1122), base: stackBase}
		w.regs.load(sampleAt(fileStart+11, 0))
		if got, ok := w.evaluate(c.code, nil); ok != (c.want != failure) || ok && int64(got) != c.want {
			t.Errorf("% x gives %d, %v; want %d", c.code, int64(got), ok, c.want)
		}
	}
}

// FuzzUnwind walks any stack by any rules.
func FuzzUnwind(f *testing.F) {
	stack := words(fileStart+5, stackBase+32, jitStart+1, fileStart+9, stackBase, lostStart+1)
	f.Add(frameSection(), stack, false, false)
	f.Add(frameSection(cfaRememberState, cfaAdvanceLoc|1, cfaDefCFAOffset, 16, cfaOffset|6, 2, cfaAdvanceLoc1, 4, cfaRestoreState), stack, false, true)
	f.Add(frameSection(cfaDefCFAExpression, 3, opBreg0+7, 8, opDeref, cfaValExpression, 7, 2, opLit0, opPlus), stack, false, false)
	f.Add([]byte("\x12\x00\x00\x00\x00\x00\x00\x00\x01zRS\x00\x01\x78\x10\x01\x1b\x0c\x07\x08\x00"+
		"\x0f\x00\x00\x00\x1a\x00\x00\x00\xe2\xff\x00\x00\x00\x01\x00\x00\x00\x90\x01"), stack, true, false)
	f.Fuzz(func(t *testing.T, data, stack []byte, isEH, isARM bool) {
		s := &Sample{Arch: &amd64, Mask: 0b111 << 6, Registers: words(stackBase+8, stackBase, fileStart+3), Stack: stack}
		if isARM {
			s.Arch, s.Mask, s.Registers = &arm64, 0b1111<<29, words(stackBase+8, fileStart+8, stackBase, fileStart+4)
		}
		space := spaceWith(s.Arch.machine, section{data: inMemory(data), isEH: isEH})
		var u Unwinder
		frames, stop := u.Append(nil, s, space)
		again, stopAgain := u.Append(nil, s, space)
		if len(frames) == 0 || len(frames) > len(stack)/wordSize+3 || !slices.Equal(frames, again) || stop != stopAgain {
			t.Errorf("%v and stop %d, then %v and stop %d", frames, stop, again, stopAgain)
		}
	})
}

// FuzzBinary asks any ELF file for the rules of its code.
func FuzzBinary(f *testing.F) {
	const headers, programHeader = 64 + 2*56, 56
	file := elf.Header64{
		Ident: [16]byte{0x7f, 'E', 'L', 'F', 2, 1, 1}, Machine: uint16(elf.EM_X86_64), Version: 1,
		Phoff: 64, Phentsize: programHeader, Phnum: 2,
	}
	seed, _ := binary.Append(nil, binary.LittleEndian, file)
	seed, _ = binary.Append(seed, binary.LittleEndian, []elf.Prog64{
		{Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_X), Vaddr: fileStart, Filesz: codeSize},
		{Type: uint32(elf.PT_GNU_EH_FRAME), Off: headers, Vaddr: fileStart + headers, Filesz: 8},
	})
	f.Add(slices.Concat(seed, []byte("\x01\x1b\x03\x3b\x04\x00\x00\x00"), frameSection(), []byte(amd64.sigreturn)))
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := object.NewFile("fuzzed", io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
		if err != nil {
			return
		}
		table := NewTable(file, func() *object.File { return file })
		for offset := range uint64(min(len(data), 512)) {
			if rules := table.rowAt(Frame{offset, offset%2 == 0}); rules != nil && rules.returnColumn >= untracked {
				t.Errorf("offset %d: the return address is in register %d", offset, rules.returnColumn)
			}
		}
	})
}
