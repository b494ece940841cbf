package unwind

import (
	"debug/elf"
	"io"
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
	rules := &section{data: []byte(ehFrame), address: start + (size+7)&^7, isEH: true}
	rules.index()
	if len(rules.fdes) == 1 {
		// It can only be this function's, wherever the runtime thought that perf would put it.
		only := &rules.fdes[0]
		only.start, only.limit = start, start+only.limit-only.start
	}
	t.sections = append(t.sections, func() *section { return rules })
	return t
}

// noCode stands for instructions that were not kept.
type noCode struct{}

func (noCode) ReadAt([]byte, int64) (int, error) { return 0, io.EOF }
