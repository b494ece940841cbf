package debuginfo

import (
	"iter"

	"github.com/profpipe/profpipe/internal/machine/object"
)

// goModule is the start of the Go runtime's moduledata (runtime/symtab.go), in
// words. It locates the tables, whichever sections the linker put them in.
type goModule [48]uint64

const (
	moduleHeader    = 0
	moduleNames     = 1 // each table is a slice, of three words
	moduleUnits     = 4
	moduleFiles     = 7
	moduleValues    = 10
	moduleFunctions = 13
	moduleMinPC     = 20
	moduleMaxPC     = 21
	moduleText      = 22
	// The base of the inline trees is at 38 in Go 1.18 and at 40 from Go 1.20, and fields may be added before it again.
	moduleFirstTreeBase = 38
)

// goModules yields what looks like a moduledata, for a stripped file has no symbol for it.
func goModules(f *object.File) iter.Seq[*goModule] {
	return func(yield func(*goModule) bool) {
		s := f.ELF.Section(".go.module")
		if s == nil {
			s = f.ELF.Section(".noptrdata")
		}
		if s == nil {
			return
		}
		// The linker sorts the section by size, and only larger variables, such as embedded tables, follow the module.
		const searched = 2 << 20
		data, size := f.BytesAt(s.Addr, min(s.Size, searched)), f.WordSize()
		words := make([]uint64, len(data)/size)
		for i := range words {
			words[i] = f.Word(data[i*size:])
		}
		for r := range f.Relocations() { // lld leaves a pointer's value in its relocation alone
			if i := (r.Address - s.Addr) / uint64(size); i < uint64(len(words)) && r.Symbol == 0 && r.Addend != 0 {
				words[i] = r.Addend
			}
		}
		const maxHeaderSize = 256
		for ; len(words) >= len(goModule{}); words = words[1:] {
			m := (*goModule)(words)
			if m[moduleHeader] < m[moduleNames] && m[moduleNames]-m[moduleHeader] <= maxHeaderSize &&
				m[moduleMinPC] < m[moduleMaxPC] && f.IsCode(m[moduleMinPC]) && !yield(m) {
				return
			}
		}
	}
}

// table returns one of the module's slices, or nil.
func (m *goModule) table(f *object.File, field int, itemSize uint64) *object.Section {
	return f.SectionAt(m[field], m[field+1]*itemSize)
}
