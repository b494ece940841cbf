package branch

import (
	"cmp"
	"debug/elf"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"

	"github.com/profpipe/profpipe/internal/diag/safetext"
)

// Function is the function symbols at one address.
type Function struct {
	Names []string // sorted
	Start Address
	Size  uint64 // the largest that they state
}

// End returns the address after the function.
func (f *Function) End() Address { return f.Start + Address(f.Size) }

func (b *Binary) load() error {
	if b.ELF.Type != elf.ET_EXEC && b.ELF.Type != elf.ET_DYN {
		return errors.New("not a linked program or library")
	}
	if text := b.ELF.Section(".text"); text != nil && text.Type == elf.SHT_NOBITS {
		return errors.New("a debug file, which has no code; give --binary the program itself, unstripped")
	}
	var err error
	b.Symbols, err = b.ELF.Symbols()
	if err != nil && !errors.Is(err, elf.ErrNoSymbols) {
		return err
	}
	for _, s := range b.Symbols {
		if b.InCode(s) && isFunction(s) {
			b.Functions = append(b.Functions, Function{[]string{s.Name}, Address(s.Value), s.Size})
		}
	}
	slices.SortFunc(b.Functions, func(f, g Function) int {
		return cmp.Or(cmp.Compare(f.Start, g.Start), strings.Compare(f.Names[0], g.Names[0]))
	})
	merged := b.Functions[:0]
	for _, f := range b.Functions {
		if n := len(merged); n == 0 || merged[n-1].Start != f.Start {
			merged = append(merged, f)
		} else if last := &merged[n-1]; last.Names[len(last.Names)-1] != f.Names[0] {
			last.Names, last.Size = append(last.Names, f.Names[0]), max(last.Size, f.Size)
		}
	}
	b.Functions = merged
	return nil
}

// isFunction also accepts the parts that clang splits off a function, whose symbols have no type.
func isFunction(s elf.Symbol) bool {
	if elf.ST_TYPE(s.Info) == elf.STT_NOTYPE {
		_, split := ParentOf(s.Name)
		return split
	}
	return elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Name != "" && !IsBlockLabel(s.Name)
}

// ParentOf returns the function from which a symbol such as "main.cold" was split off,
// or else the name itself.
func ParentOf(name string) (parent string, split bool) {
	for _, suffix := range [...]string{".cold", ".eh"} {
		parent, split = strings.CutSuffix(name, suffix)
		if split {
			return parent, true
		}
	}
	parent, _, split = strings.Cut(name, ".__part.")
	return parent, split
}

// InCode reports whether a symbol is defined in a section of instructions.
func (b *Binary) InCode(s elf.Symbol) bool {
	return s.Section < elf.SHN_LORESERVE && int(s.Section) < len(b.ELF.Sections) &&
		b.ELF.Sections[s.Section].Flags&elf.SHF_EXECINSTR != 0
}

// IsBlockLabel reports whether a symbol is one of those, such as "ra.BB.main",
// that the first Propeller compilers gave to basic blocks.
func IsBlockLabel(name string) bool {
	letters, _, found := strings.Cut(name, ".BB.")
	return found && letters != "" && strings.Trim(letters, "arlLf") == ""
}

// NeedFunctions returns an error if the binary has no function symbols.
func (b *Binary) NeedFunctions() error {
	if len(b.Functions) == 0 {
		return fmt.Errorf("%s has no symbol table; give --binary the file as it was before it was stripped", b.Path)
	}
	return nil
}

// FunctionAt returns the function that holds an address, or nil.
func (b *Binary) FunctionAt(a Address) *Function {
	i := sort.Search(len(b.Functions), func(i int) bool { return b.Functions[i].Start > a }) - 1
	if i < 0 || a >= b.Functions[i].End() {
		return nil
	}
	return &b.Functions[i]
}

// Symbol returns the address of a named symbol.
func (b *Binary) Symbol(name string) (Address, bool) {
	for i := range b.Symbols {
		if b.Symbols[i].Name == name {
			return Address(b.Symbols[i].Value), true
		}
	}
	return 0, false
}

// Word returns a name as one field of a compiler's profile. None of these formats
// can quote, so a name with a space or a control character matches no function.
func Word(name string) string { return strings.ReplaceAll(safetext.Line(name), " ", `\x20`) }
