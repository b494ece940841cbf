package blockmap

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/profile/branch"
)

// addLabels takes blocks from symbols such as "raa.BB.main": the letters count
// the block's number, and the first is its kind.
func (m *Map) addLabels(b *branch.Binary) {
	var named map[string][]int // indexes of functions, by address
	labelled := map[int][]Block{}
	for _, s := range b.Symbols {
		if !branch.IsBlockLabel(s.Name) || !b.InCode(s) {
			continue
		}
		if named == nil {
			named = m.indexByName()
		}
		letters, name, _ := strings.Cut(s.Name, ".BB.")
		namesakes := named[name]
		if len(namesakes) == 0 {
			continue
		}
		// Of static functions that share the name, the label belongs to the last before it.
		after, _ := slices.BinarySearchFunc(namesakes, branch.Address(s.Value)+1, func(i int, a branch.Address) int {
			return cmp.Compare(m.Functions[i].Start, a)
		})
		owner := namesakes[max(after-1, 0)]
		if f := &m.Functions[owner]; f.Names[0] != name {
			f.Names = append([]string{name},
				slices.DeleteFunc(slices.Clone(f.Names), func(n string) bool { return n == name })...)
		}
		block := Block{Start: branch.Address(s.Value), Size: clamp(s.Size), ID: ID(len(letters))}
		if strings.ContainsAny(letters[:1], "rL") {
			block.Flags |= Returns
		}
		if strings.ContainsAny(letters[:1], "lL") {
			block.Flags |= LandingPad
		}
		labelled[owner] = append(labelled[owner], block)
	}
	for owner, blocks := range labelled {
		f := &m.Functions[owner]
		entry := Block{Start: f.Start, Size: clamp(f.Size)}
		for _, block := range blocks {
			if block.Start >= f.Start {
				entry.Size = min(entry.Size, clamp(uint64(block.Start-f.Start)))
			}
		}
		m.add(owner, append([]Block{entry}, blocks...))
		m.labelled = true
	}
}

func (m *Map) indexByName() map[string][]int {
	named := map[string][]int{}
	for i, f := range m.Functions {
		for _, name := range f.Names {
			named[name] = append(named[name], i)
		}
	}
	return named
}

func clamp(size uint64) uint32 { return uint32(min(size, math.MaxUint32)) }
