package object

import (
	"cmp"
	"debug/elf"
	"math/bits"
	"slices"
	"sort"
	"strings"

	"github.com/profpipe/profpipe/internal/machine/mangled"
	"github.com/profpipe/profpipe/internal/machine/span"
)

// SymbolTable finds the symbol at an address. It reads a name only when that is hit.
// A nil SymbolTable is empty.
type SymbolTable struct {
	// parts, if set, has the symbols in place of the other fields: a file's table is held
	// only as far as memory allows, and each of its parts is a SymbolTable of its own.
	parts *span.Store[*SymbolTable]

	entries    span.Index[entry]
	name       func(offset uint32) string
	chosen     []*Symbol
	chosenSize int // in bytes

	// guide[i] is the first entry that starts in or after the i-th stretch of
	// 1<<shift bytes. It spares a lookup most of a binary search's cache misses.
	guide []int32
	shift int
}

type entry struct {
	chosen  int32 // for the last of some aliases, 1 + the position in chosen of the best, once known
	name    uint32
	binding uint8
	label   bool // it is not marked as a function
	unsized bool // its Limit is only a bound until finish
}

// The bits of a packed entry above its name and binding.
const (
	packedLabel   = 1 << 40
	packedUnsized = 1 << 41
)

func (e entry) pack() uint64 {
	packed := uint64(e.name) | uint64(e.binding)<<32
	if e.label {
		packed |= packedLabel
	}
	if e.unsized {
		packed |= packedUnsized
	}
	return packed
}

func unpackEntry(packed uint64) entry {
	return entry{
		name: uint32(packed), binding: uint8(packed >> 32),
		label: packed&packedLabel != 0, unsized: packed&packedUnsized != 0,
	}
}

// tableOf makes a table of packed entries, and returns its size in bytes.
func tableOf(spans span.Index[uint64], name func(offset uint32) string) (t *SymbolTable, size int) {
	t = &SymbolTable{name: name, entries: make(span.Index[entry], 0, len(spans))}
	for _, s := range spans {
		t.entries.Add(s.Start, s.Limit, unpackEntry(s.Value))
	}
	t.finish()
	return t, t.entries.Size() + 4*cap(t.guide) + t.roomForChosen()
}

// roomForChosen returns how many bytes of symbols that were hit the table may keep.
func (t *SymbolTable) roomForChosen() int { return 4<<10 + 24*len(t.entries) }

// remember keeps the choice among the aliases that end with an entry. When its room is full it forgets all others.
func (t *SymbolTable) remember(last int, s *Symbol) {
	const symbolSize = 48
	t.chosenSize += symbolSize + len(s.Name)
	if t.chosenSize > t.roomForChosen() {
		for i := range t.entries {
			t.entries[i].Value.chosen = 0
		}
		t.chosen, t.chosenSize = nil, symbolSize+len(s.Name)
	}
	t.chosen = append(t.chosen, s)
	t.entries[last].Value.chosen = int32(len(t.chosen))
}

// around returns the table that has the entries at an address, or nil.
func (t *SymbolTable) around(address uint64) *SymbolTable {
	if t == nil || t.parts == nil {
		return t
	}
	return t.parts.Around(address)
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
	if len(t.entries) == 0 {
		return
	}
	first := t.entries[0].Start
	t.guide = make([]int32, 0, len(t.entries)+1)
	t.shift = bits.Len64((t.entries[len(t.entries)-1].Start - first) / uint64(len(t.entries)))
	for i, e := range t.entries {
		for uint64(len(t.guide)) <= (e.Start-first)>>t.shift {
			t.guide = append(t.guide, int32(i))
		}
	}
	t.guide = append(t.guide, int32(len(t.entries)))
}

// known returns the symbol at an address if an earlier lookup chose it, or else nil.
func (t *SymbolTable) known(address uint64) *Symbol {
	stretch := (address - t.entries[0].Start) >> t.shift
	if address < t.entries[0].Start || stretch >= uint64(len(t.guide)-1) {
		return nil
	}
	from, to := int(t.guide[stretch]), int(t.guide[stretch+1])
	last := &t.entries[from-1+sort.Search(to-from, func(i int) bool { return t.entries[from+i].Start > address })]
	if last.Value.chosen == 0 || address >= last.Limit {
		return nil
	}
	return t.chosen[last.Value.chosen-1]
}

// Lookup returns the innermost symbol that holds an address, or nil. Among aliases it chooses as perf does.
func (t *SymbolTable) Lookup(address uint64) *Symbol {
	t = t.around(address)
	if t == nil || len(t.entries) == 0 {
		return nil
	}
	if s := t.known(address); s != nil {
		return s
	}
	last, best := -1, -1
	for i := range t.entries.Holding(address) {
		if last < 0 {
			if n := t.entries[i].Value.chosen; n != 0 {
				return t.chosen[n-1]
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
	s := &Symbol{Name: t.name(e.Value.name), Address: e.Start, Size: e.Limit - e.Start}
	if s.Name == "" {
		return nil
	}
	if t.aliasesEndTogether(last) { // or else the choice depends on the address
		t.remember(last, s)
	}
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

// aliasesOf returns the entries that start where one does.
func (t *SymbolTable) aliasesOf(i int) span.Index[entry] {
	from, to := i, i+1
	for from > 0 && t.entries[from-1].Start == t.entries[i].Start {
		from--
	}
	for to < len(t.entries) && t.entries[to].Start == t.entries[i].Start {
		to++
	}
	return t.entries[from:to]
}

func (t *SymbolTable) aliasesEndTogether(i int) bool {
	return !slices.ContainsFunc(t.aliasesOf(i), func(e span.Span[entry]) bool {
		return e.Limit != e.Start && e.Limit != t.entries[i].Limit
	})
}

// Aliases returns the names of all symbols that start where the one at an address does.
func (t *SymbolTable) Aliases(address uint64) (names []string) {
	t = t.around(address)
	if t == nil {
		return nil
	}
	for i := range t.entries.Holding(address) {
		for _, e := range t.aliasesOf(i) {
			names = append(names, t.name(e.Value.name))
		}
		break
	}
	return names
}
