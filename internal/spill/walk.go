package spill

import (
	"slices"
	"strings"
	"sync"
)

// walker visits a Tally's tree in order. Strings are compared only once, to rank their tokens.
type walker struct {
	*Tally
	nodeCount uint32 // when the walker was made
	// The children of node n are children[starts[n]:starts[n+1]].
	starts, children []uint32
	tokenRanks       []uint32
	pathRanks        []uint32 // by node, where paths are joined
}

// level is the children of one node that are still to be visited.
type level struct{ next, end uint32 }

// sorted returns a walker of the tree as it is now. Several goroutines may ask for it, and walk it, at once.
func (t *Tally) sorted() *walker {
	t.sorting.Lock()
	defer t.sorting.Unlock()
	if t.walker != nil && t.walker.nodeCount == t.nodes.length {
		return t.walker
	}
	w := &walker{Tally: t, nodeCount: t.nodes.length}
	var ranks sync.WaitGroup
	ranks.Go(w.rankTokens)
	w.listChildren()
	ranks.Wait()
	w.sortChildren()
	if t.hasJoins {
		w.rankPaths()
		w.sortChildren()
	}
	t.walker = w
	return w
}

func (t *Tally) eachInMemory(visit func(*Record) error) error {
	w := t.sorted()
	var r Record
	var tail []Token
	return w.walk(func(n *node, _ uint32, depth int) error {
		switch {
		case depth == 0:
		case n.token&joinMark != 0:
			tail = w.appendReversed(tail[:0], Node(n.token&^joinMark))
			slices.Reverse(tail)
			r.replace(depth-1, tail, t.texts)
		default:
			r.truncate(depth - 1)
			r.Tokens, r.Texts = append(r.Tokens, n.token), append(r.Texts, t.texts[n.token])
		}
		if n.sum == 0 {
			return nil
		}
		r.Totals = *t.sums.at(n.sum)
		err := visit(&r)
		r.Shared = len(r.Tokens)
		return err
	})
}

func (r *Record) truncate(length int) {
	r.Tokens, r.Texts, r.Shared = r.Tokens[:length], r.Texts[:length], min(r.Shared, length)
}

// replace puts tail in place of all but the first strings of the path.
func (r *Record) replace(kept int, tail []Token, texts []string) {
	for len(tail) > 0 && kept < len(r.Tokens) && r.Tokens[kept] == tail[0] {
		kept, tail = kept+1, tail[1:]
	}
	r.truncate(kept)
	for _, token := range tail {
		r.Tokens, r.Texts = append(r.Tokens, token), append(r.Texts, texts[token])
	}
}

func (w *walker) appendReversed(tokens []Token, path Node) []Token {
	for path != Root {
		n := w.nodes.at(uint32(path))
		tokens, path = append(tokens, n.token), n.parent
	}
	return tokens
}

func (w *walker) rankTokens() {
	byText := make([]Token, len(w.texts))
	for i := range byText {
		byText[i] = Token(i)
	}
	slices.SortFunc(byText, func(a, b Token) int { return strings.Compare(w.texts[a], w.texts[b]) })
	w.tokenRanks = make([]uint32, len(byText))
	for rank, token := range byText {
		w.tokenRanks[token] = uint32(rank)
	}
}

// listChildren sorts the nodes by their parents, by counting.
func (w *walker) listChildren() {
	count := w.nodes.length
	w.starts, w.children = make([]uint32, count+2), make([]uint32, count)
	for i := uint32(1); i < count; i++ {
		w.starts[w.nodes.at(i).parent+2]++
	}
	for i := 2; i < len(w.starts); i++ {
		w.starts[i] += w.starts[i-1]
	}
	for i := uint32(1); i < count; i++ {
		place := &w.starts[w.nodes.at(i).parent+1]
		w.children[*place] = i
		*place++
	}
}

// rankPaths numbers the nodes in their order, so that joined tails compare as numbers.
func (w *walker) rankPaths() {
	ranks, next := make([]uint32, w.nodes.length), uint32(0)
	_ = w.walk(func(_ *node, id uint32, _ int) error { // which returns only this function's errors
		ranks[id] = next
		next++
		return nil
	})
	w.pathRanks = ranks
}

// walk visits each node before its children. It needs no recursion, however long the paths.
func (w *walker) walk(visit func(n *node, id uint32, depth int) error) error {
	var levels []level
	for id := uint32(Root); ; {
		if err := visit(w.nodes.at(id), id, len(levels)); err != nil {
			return err
		}
		levels = append(levels, level{w.starts[id], w.starts[id+1]})
		for levels[len(levels)-1].next == levels[len(levels)-1].end {
			levels = levels[:len(levels)-1]
			if len(levels) == 0 {
				return nil
			}
		}
		top := &levels[len(levels)-1]
		id = w.children[top.next]
		top.next++
	}
}

// sortChildren puts each node's children in order: plain ones before paths have been ranked, and joined ones after.
func (w *walker) sortChildren() {
	var keys []uint64
	for parent := range w.nodeCount {
		children := w.children[w.starts[parent]:w.starts[parent+1]]
		if len(children) < 2 {
			continue
		}
		ranks := w.tokenRanks
		if w.pathRanks != nil {
			ranks = w.pathRanks
		}
		if joined := w.nodes.at(children[0]).token&joinMark != 0; joined != (w.pathRanks != nil) {
			continue
		}
		keys = keys[:0]
		for _, child := range children {
			keys = append(keys, uint64(ranks[w.nodes.at(child).token&^joinMark])<<32|uint64(child))
		}
		slices.Sort(keys)
		for i, key := range keys {
			children[i] = uint32(key)
		}
	}
}
