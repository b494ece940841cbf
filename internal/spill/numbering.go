package spill

import "hash/maphash"

// Numbering gives each distinct value its position in a list. The zero value is ready to use.
type Numbering[V comparable, ID ~uint32] struct {
	Values []V // by ID
	index  Index
}

// Of returns the ID of a value, and whether it is new, so that the caller can count its memory.
func (n *Numbering[V, ID]) Of(value V) (id ID, isNew bool) {
	hash, next := maphash.Comparable(textSeed, value), uint32(len(n.Values))
	found := n.index.Intern(hash, next, func(i uint32) bool { return n.Values[i] == value })
	if found == next {
		n.Values = append(n.Values, value)
	}
	return ID(found), found == next
}

// Reset forgets the values, and keeps their room for the next ones.
func (n *Numbering[V, ID]) Reset() {
	n.index.Reset()
	n.Values = n.Values[:0]
}
