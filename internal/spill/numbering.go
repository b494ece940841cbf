package spill

// Numbering gives each distinct value its position in a list. The zero value is ready to use.
type Numbering[V comparable, ID ~uint32] struct {
	Values []V // by ID
	ids    map[V]ID
}

// Of returns the ID of a value, and whether it is new, so that the caller can count its memory.
func (n *Numbering[V, ID]) Of(value V) (id ID, isNew bool) {
	id, known := n.ids[value]
	if known {
		return id, false
	}
	if n.ids == nil {
		n.ids = map[V]ID{}
	}
	id = ID(len(n.Values))
	n.ids[value] = id
	n.Values = append(n.Values, value)
	return id, true
}

// Reset forgets the values, and keeps their room for the next ones.
func (n *Numbering[V, ID]) Reset() {
	clear(n.ids)
	n.Values = n.Values[:0]
}
