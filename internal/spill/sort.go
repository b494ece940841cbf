package spill

import (
	"slices"
	"strings"
	"sync"
)

// sorted returns the order of the tree as it is now. Several goroutines may ask for it, and use it, at once.
func (t *Tally) sorted() []Node {
	t.sorting.Lock()
	defer t.sorting.Unlock()
	if len(t.order) != int(t.nodes.length) {
		t.order = nil // so that there is room for the next
		t.order = t.sort()
	}
	return t.order
}

// sort returns the nodes in the order of their paths, each before its children. It makes a few passes
// over arrays, whose reads do not wait for each other as those of a walk through the tree would.
func (t *Tally) sort() []Node {
	var tokenRanks []uint32
	var aside sync.WaitGroup
	aside.Go(func() { tokenRanks = t.rankTokens() })
	families := t.listChildren()
	places := t.subtreeSizes()
	aside.Wait()

	// Each node's size gives way to its place, once its parent has one.
	places[Root] = 0
	var heads []Node
	for parent := range Node(t.nodes.length) {
		children := families.of(parent)
		if t.hasJoins && len(children) > 0 && t.nodes.at(uint32(children[0])).token&joinMark != 0 {
			heads = append(heads, parent) // its children must wait for the places of their tails
			continue
		}
		t.placeChildren(parent, families, tokenRanks, places)
	}
	for _, head := range heads {
		t.placeChildren(head, families, places, places)
	}
	order := families.children
	for node, place := range places {
		order[place] = Node(node)
	}
	return order
}

// rankTokens returns each token's place in the order of the strings, which are thus compared only once.
func (t *Tally) rankTokens() []uint32 {
	type entry struct {
		text  string
		token Token
	}
	byText := make([]entry, len(t.texts))
	for token, text := range t.texts {
		byText[token] = entry{text, Token(token)}
	}
	slices.SortFunc(byText, func(a, b entry) int { return strings.Compare(a.text, b.text) })
	ranks := make([]uint32, len(byText))
	for rank, e := range byText {
		ranks[e.token] = uint32(rank)
	}
	return ranks
}

// families lists the children of every node.
type families struct {
	starts   []uint32 // in children, by parent
	children []Node
	keys     []uint64 // room for sorting
}

func (f *families) of(parent Node) []Node { return f.children[f.starts[parent]:f.starts[parent+1]] }

// listChildren sorts the nodes by their parents, by counting.
func (t *Tally) listChildren() *families {
	count := t.nodes.length
	f := &families{starts: make([]uint32, count+2), children: make([]Node, count)}
	for i := uint32(1); i < count; i++ {
		f.starts[t.nodes.at(i).parent+2]++
	}
	for i := 2; i < len(f.starts); i++ {
		f.starts[i] += f.starts[i-1]
	}
	for i := uint32(1); i < count; i++ {
		place := &f.starts[t.nodes.at(i).parent+1]
		f.children[*place] = Node(i)
		*place++
	}
	return f
}

func (t *Tally) subtreeSizes() []uint32 {
	sizes := make([]uint32, t.nodes.length)
	for i := t.nodes.length - 1; i > 0; i-- {
		sizes[i]++
		sizes[t.nodes.at(i).parent] += sizes[i]
	}
	return sizes
}

// placeChildren replaces the sizes of a node's children with their places. ranks orders their tokens, or their tails.
func (t *Tally) placeChildren(parent Node, f *families, ranks, places []uint32) {
	children, next := f.of(parent), places[parent]+1
	if len(children) == 1 {
		places[children[0]] = next
		return
	}
	f.keys = f.keys[:0]
	for _, child := range children {
		rank := ranks[t.nodes.at(uint32(child)).token&^joinMark]
		f.keys = append(f.keys, uint64(rank)<<32|uint64(child))
	}
	slices.Sort(f.keys)
	for _, key := range f.keys {
		size := places[uint32(key)]
		places[uint32(key)] = next
		next += size
	}
}
