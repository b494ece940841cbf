// Package blockmap finds the basic blocks of a binary, and how often control passed between them.
package blockmap

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/profpipe/profpipe/internal/profile/branch"
)

// ID is the compiler's number for a block within its function. IDs are not in order of address.
type ID uint32

// Flags says how a block begins and ends.
type Flags uint8

// The flags. The first four have their values in the map.
const (
	Returns Flags = 1 << iota
	TailCalls
	LandingPad
	FallsThrough // or may
)

// Block is a basic block. It may hold calls.
type Block struct {
	Start    branch.Address
	Size     uint32
	ID       ID
	Function FunctionIndex
	Flags    Flags
	Entry    bool
}

// End returns the address after the block.
func (b *Block) End() branch.Address { return b.Start + branch.Address(b.Size) }

// BlockIndex is a position in [Map.Blocks], or [None].
type BlockIndex int32

// None is the block of an address that lies in no block.
const None BlockIndex = -1

// FunctionIndex is a position in [Map.Functions].
type FunctionIndex int32

// Function is a function and what is known of its blocks.
type Function struct {
	branch.Function
	// Blocks is how many the compiler listed. With none, one block stands for the whole function.
	Blocks int
	// Part marks a symbol such as main.cold, which only names some blocks of another function.
	Part bool
}

// Map holds a binary's functions and blocks, both in order of address.
type Map struct {
	Functions []Function
	Blocks    []Block
	// Detailed is set if the compiler listed any blocks.
	Detailed bool

	labelled bool // the blocks come from labels
}

// Load reads the blocks of a binary from .llvm_bb_addr_map or, failing that, from its labels.
func Load(b *branch.Binary) (*Map, error) {
	if err := b.NeedFunctions(); err != nil {
		return nil, err
	}
	records, err := readSections(b.ELF)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", b.Path, err)
	}
	m := &Map{Functions: make([]Function, len(b.Functions))}
	for i, f := range b.Functions {
		m.Functions[i].Function = f
	}
	m.addRecords(records)
	if !m.Detailed {
		m.addLabels(b)
	}
	m.finish()
	return m, nil
}

// addRecords leaves out those of functions that the linker discarded or folded into others.
func (m *Map) addRecords(records [][]Block) {
	for _, blocks := range records {
		i, found := slices.BinarySearchFunc(m.Functions, blocks[0].Start, func(f Function, a branch.Address) int {
			return cmp.Compare(f.Start, a)
		})
		if !found && i > 0 && blocks[0].Start < m.Functions[i-1].End() {
			i, found = i-1, true // padding for patching comes before the entry block
		}
		if found && m.Functions[i].Blocks == 0 {
			m.add(i, blocks)
		}
	}
}

func (m *Map) add(function int, blocks []Block) {
	for i, b := range blocks {
		b.Function, b.Entry = FunctionIndex(function), i == 0
		m.Blocks = append(m.Blocks, b)
	}
	m.Functions[function].Blocks, m.Detailed = len(blocks), true
}

// finish gives a block to each function that has none, and sorts.
func (m *Map) finish() {
	// Labels and the first maps do not say which blocks fall through.
	if !slices.ContainsFunc(m.Blocks, func(b Block) bool { return b.Flags&FallsThrough != 0 }) {
		for i := range m.Blocks {
			m.Blocks[i].Flags |= FallsThrough
		}
	}
	m.sort()
	var whole []Block
	for i, f := range m.Functions {
		switch {
		case f.Blocks > 0:
		case m.Source(f.Start) != None:
			m.Functions[i].Part = true
		default:
			whole = append(whole, Block{Start: f.Start, Size: clamp(f.Size), Function: FunctionIndex(i), Entry: true})
		}
	}
	m.Blocks = append(m.Blocks, whole...)
	m.sort()
}

// sort puts the empty blocks of an address first, and otherwise keeps the compiler's order.
func (m *Map) sort() {
	slices.SortStableFunc(m.Blocks, func(a, b Block) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(min(a.Size, 1), min(b.Size, 1)),
			cmp.Compare(a.Function, b.Function))
	})
}

// before returns the last block that starts at or before an address.
func (m *Map) before(a branch.Address) BlockIndex {
	return BlockIndex(sort.Search(len(m.Blocks), func(i int) bool { return m.Blocks[i].Start > a }) - 1)
}

// Source returns the block that holds the instruction at an address.
func (m *Map) Source(a branch.Address) BlockIndex {
	if i := m.before(a); i != None && a < m.Blocks[i].End() {
		return i
	}
	return None
}

// Target is Source for an address that was jumped to, which enters any empty blocks there first.
func (m *Map) Target(a branch.Address) BlockIndex {
	i := m.Source(a)
	for !m.labelled && i != None && m.Preceding(i) != None && m.Blocks[i-1].Start == a &&
		m.Blocks[i-1].Flags&FallsThrough != 0 {
		i--
	}
	return i
}

// Preceding returns the block before i, if it is of the same function.
func (m *Map) Preceding(i BlockIndex) BlockIndex {
	if i == 0 || m.Blocks[i-1].Function != m.Blocks[i].Function {
		return None
	}
	return i - 1
}

// IsEntry reports whether an address in the block i is where its function starts.
func (m *Map) IsEntry(i BlockIndex, a branch.Address) bool {
	return m.Functions[m.Blocks[i].Function].Start == a
}
