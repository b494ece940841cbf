package spill

import "strings"

// mergeAll visits the union of all runs, first merging some into longer ones if
// budget cannot hold a reader for each.
func (f *runFile) mergeAll(pinned []string, budget Bytes, visit func(*Record) error) error {
	for fanIn := max(int(budget/runReaderCost), 8); len(f.extents) > fanIn; {
		n := min(fanIn, len(f.extents)-fanIn+1)
		oldest := f.extents[:n]
		f.extents = f.extents[n:]
		err := f.write(len(pinned), func(visit func(*Record) error) error { return f.merge(oldest, pinned, visit) })
		if err != nil {
			return err
		}
	}
	return f.merge(f.extents, pinned, visit)
}

// merge visits the records of some runs in order, adding up equal paths.
func (f *runFile) merge(extents []extent, pinned []string, visit func(*Record) error) error {
	t := tournament{runs: make([]*runReader, len(extents)), losers: make([]*runReader, len(extents))}
	for i, e := range extents {
		t.runs[i] = f.open(e, pinned)
		t.runs[i].leaf = len(extents) + i
		if err := t.runs[i].advance(); err != nil {
			return err
		}
	}
	var sum Record
	pending := false
	for r := t.build(1); !r.done; r = t.replay(r) {
		if pending && r.Shared == len(sum.Texts) && r.Shared == len(r.Texts) {
			if err := sum.Totals.Add(r.Totals); err != nil {
				return err
			}
		} else {
			if pending {
				if err := visit(&sum); err != nil {
					return err
				}
			}
			sum.Texts = append(sum.Texts[:r.Shared], r.Texts[r.Shared:]...)
			sum.Tokens = append(sum.Tokens[:r.Shared], r.Tokens[r.Shared:]...)
			sum.Shared, sum.Totals, pending = r.Shared, r.Totals, true
		}
		if err := r.advance(); err != nil {
			return err
		}
	}
	if !pending {
		return nil
	}
	return visit(&sum)
}

// tournament is a tree of losers. Each loser's Shared field counts the tokens
// it has in common with the record that beat it, so most matches are decided by
// that number, and a long common prefix is never compared twice.
type tournament struct {
	runs   []*runReader // the leaves, numbered from len(runs)
	losers []*runReader // the inner nodes, numbered from 1
}

func (t *tournament) build(node int) *runReader {
	if node >= len(t.runs) {
		return t.runs[node-len(t.runs)]
	}
	winner, loser := play(t.build(2*node), t.build(2*node+1))
	t.losers[node] = loser
	return winner
}

// replay returns the new winner, after the last one has advanced.
func (t *tournament) replay(r *runReader) *runReader {
	for node := r.leaf / 2; node > 0; node /= 2 {
		r, t.losers[node] = play(r, t.losers[node])
	}
	return r
}

// play orders two records whose shared fields refer to the same earlier record.
func play(a, b *runReader) (winner, loser *runReader) {
	switch {
	case b.done || !a.done && a.Shared > b.Shared:
		return a, b
	case a.done || b.Shared > a.Shared:
		return b, a
	}
	i, order := a.Shared, 0
	for ; i < min(len(a.Texts), len(b.Texts)); i++ {
		order = strings.Compare(a.Texts[i], b.Texts[i])
		if order != 0 {
			break
		}
	}
	if order > 0 || order == 0 && len(b.Texts) < len(a.Texts) {
		a, b = b, a
	}
	b.Shared = i
	return a, b
}
