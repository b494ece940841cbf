package spill

import "iter"

// Spilled reports whether some sums are in a file. If none is, the methods below show the whole tree.
func (t *Tally) Spilled() bool { return len(t.runs.extents) > 0 }

// Sums yields the paths that have been added to, in no useful order. It is not for joined paths.
func (t *Tally) Sums() iter.Seq2[Node, *Totals] {
	return func(yield func(Node, *Totals) bool) {
		for i := range t.nodes.length {
			if sum := t.nodes.at(i).sum; sum != 0 && !yield(Node(i), t.sums.at(sum)) {
				return
			}
		}
	}
}

// Split returns a path without its last string, which is always a lower Node, and that string's token.
func (t *Tally) Split(path Node) (Node, Token) {
	n := t.nodes.at(uint32(path))
	return n.parent, n.token
}

// Nodes returns one more than the highest Node.
func (t *Tally) Nodes() Node { return Node(t.nodes.length) }

// Texts returns the strings of all tokens. The slice must not be changed.
func (t *Tally) Texts() []string { return t.texts }

// EachJoined is [Tally.EachRecord] for a caller that keeps what it makes of each node of a tail.
// The Record has only the head.
func (t *Tally) EachJoined(visit func(head *Record, tail Node) error) error { return t.walk(visit) }
