package object

import (
	"cmp"
	"debug/elf"
	"strings"

	"github.com/profpipe/profpipe/internal/mangled"
	"github.com/profpipe/profpipe/internal/span"
)

// SymbolTable finds the symbol at an address. It reads a name only when that is hit.
// A nil SymbolTable is empty.
type SymbolTable struct {
	entries span.Index[entry]
	name    func(offset uint32) string
	chosen  map[int]*Symbol // by the position of the last of its aliases
}

type entry struct {
	name    uint32
	binding uint8
	label   bool // it is not marked as a function
	unsized bool // its Limit is only a bound until finish
}

// finish sorts the entries, and ends each that has no size where the next begins.
// Of such aliases only the last is thus left a size, and perf too picks that one.
// A mere label inside a function is left none.
func (t *SymbolTable) finish() {
	t.entries.Sort()
	var covered uint64
	for i := range t.entries {
		switch e := &t.entries[i]; {
		case !e.Value.unsized:
			covered = max(covered, e.Limit)
		case e.Start < covered:
			e.Limit = e.Start
		case i+1 < len(t.entries):
			e.Limit = min(e.Limit, t.entries[i+1].Start)
		}
	}
	t.entries.Sort()
	t.chosen = map[int]*Symbol{}
}

// Lookup returns the innermost symbol that holds an address, or nil. Among aliases it chooses as perf does.
func (t *SymbolTable) Lookup(address uint64) *Symbol {
	if t == nil {
		return nil
	}
	last, best := -1, -1
	for i := range t.entries.Holding(address) {
		if last < 0 {
			if s := t.chosen[i]; s != nil && address-s.Address < s.Size {
				return s
			}
			last, best = i, i
		} else if t.entries[i].Start != t.entries[last].Start {
			break
		} else if t.compare(t.entries[i].Value, t.entries[best].Value) >= 0 {
			best = i
		}
	}
	if best < 0 {
		return nil
	}
	e := t.entries[best]
	s := &Symbol{Name: t.name(e.Value.name), Address: e.Start, Size: e.Limit - e.Start, Binding: elf.SymBind(e.Value.binding)}
	if s.Name == "" {
		return nil
	}
	t.chosen[last] = s
	return s
}

// compare is positive if a is the better alias, by the rules of perf's choose_best_symbol.
func (t *SymbolTable) compare(a, b entry) int {
	if order := a.rank() - b.rank(); order != 0 {
		return order
	}
	nameA, nameB := mangled.Short.Demangle(t.name(a.name)), mangled.Short.Demangle(t.name(b.name))
	underscores := func(name string) int { return len(name) - len(strings.TrimLeft(name, "_")) }
	return cmp.Or(underscores(nameB)-underscores(nameA), len(nameA)-len(nameB))
}

func (e entry) rank() int {
	rank := 1
	switch elf.SymBind(e.binding) {
	case elf.STB_WEAK:
		rank = 0
	case elf.STB_GLOBAL:
		rank = 2
	}
	if !e.label {
		rank += 3
	}
	return rank
}

// Aliases returns the names of all symbols that start where the one at an address does.
func (t *SymbolTable) Aliases(address uint64) (names []string) {
	if t == nil {
		return nil
	}
	for i := range t.entries.Holding(address) {
		start := t.entries[i].Start
		for i+1 < len(t.entries) && t.entries[i+1].Start == start {
			i++
		}
		for ; i >= 0 && t.entries[i].Start == start; i-- {
			names = append(names, t.name(t.entries[i].Value.name))
		}
		break
	}
	return names
}
