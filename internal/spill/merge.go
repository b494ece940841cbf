package spill

import "strings"

// mergeAll visits the union of all runs, first merging some into longer ones if
// budget cannot hold a reader for each.
func (f *runFile) mergeAll(pinned []string, budget Bytes, visit func(*record) error) error {
	for fanIn := max(int(budget/runReaderCost), 8); len(f.extents) > fanIn; {
		n := min(fanIn, len(f.extents)-fanIn+1)
		oldest := f.extents[:n]
		f.extents = f.extents[n:]
		err := f.write(len(pinned), func(visit func(*record) error) error { return f.merge(oldest, pinned, visit) })
		if err != nil {
			return err
		}
	}
	return f.merge(f.extents, pinned, visit)
}

// merge visits the records of some runs in order, adding up equal paths.
func (f *runFile) merge(extents []extent, pinned []string, visit func(*record) error) error {
	t := tournament{runs: make([]*runReader, len(extents)), losers: make([]*runReader, len(extents))}
	for i, e := range extents {
		t.runs[i] = f.open(e, pinned)
		t.runs[i].leaf = len(extents) + i
		if err := t.runs[i].advance(); err != nil {
			return err
		}
	}
	var sum record
	pending := false
	for r := t.build(1); !r.done; r = t.replay(r) {
		if pending && r.shared == len(sum.texts) && r.shared == len(r.texts) {
			if err := sum.totals.Add(r.totals); err != nil {
				return err
			}
		} else {
			if pending {
				if err := visit(&sum); err != nil {
					return err
				}
			}
			sum.texts = append(sum.texts[:r.shared], r.texts[r.shared:]...)
			sum.tokens = append(sum.tokens[:r.shared], r.tokens[r.shared:]...)
			sum.shared, sum.totals, pending = r.shared, r.totals, true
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

// tournament is a tree of losers. Each loser's shared field counts the tokens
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
	case b.done || !a.done && a.shared > b.shared:
		return a, b
	case a.done || b.shared > a.shared:
		return b, a
	}
	i, order := a.shared, 0
	for ; i < min(len(a.texts), len(b.texts)); i++ {
		if order = strings.Compare(a.texts[i], b.texts[i]); order != 0 {
			break
		}
	}
	if order > 0 || order == 0 && len(b.texts) < len(a.texts) {
		a, b = b, a
	}
	b.shared = i
	return a, b
}
