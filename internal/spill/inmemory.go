package spill

import "iter"

// InMemory gives the paths in the order in which they were first added, and the
// strings of their tokens, to a caller that needs no sorting. It returns false
// if any have spilled. Neither may be changed, and both last until the next Add.
func (t *Tally) InMemory() (paths iter.Seq2[[]Token, Totals], texts []string, ok bool) {
	failed := t.addPending() != nil // Each will say why
	return func(yield func([]Token, Totals) bool) {
		for i := range t.count {
			if e := t.entry(uint32(i)); !yield(t.path(e), e.Totals) {
				return
			}
		}
	}, t.texts, !failed && len(t.runs.extents) == 0
}
