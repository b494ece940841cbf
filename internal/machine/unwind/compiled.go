package unwind

import (
	"debug/elf"
	"io"
	"slices"
)

// NewCompiledTable returns the rules that a JIT compiler gave for a function of some size,
// whose first byte has offset 0. In a jitdump, the .eh_frame counts as following the code, at a multiple of 8.
func NewCompiledTable(arch *Arch, ehFrame string, size uint64) *Table {
	const start = 1 << 12 // any address but 0, which marks discarded functions
	code := &elf.Prog{
		ProgHeader: elf.ProgHeader{Type: elf.PT_LOAD, Flags: elf.PF_X, Vaddr: start, Filesz: size},
		ReaderAt:   noCode{},
	}
	t := newTable(&elf.File{Progs: []*elf.Prog{code}}, arch)
	rules := &section{data: inMemory(ehFrame), address: start + (size+7)&^7, isEH: true}
	if functions := slices.Collect(rules.functions); len(functions) == 1 {
		// It can only be this function's, wherever the runtime thought that perf would put it.
		rules.moved = start - functions[0].Start
	}
	t.addSection(func() *section { return rules })
	return t
}

// noCode stands for instructions that were not kept.
type noCode struct{}

func (noCode) ReadAt([]byte, int64) (int, error) { return 0, io.EOF }
