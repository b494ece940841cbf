package spill

import (
	"runtime"
	"slices"
)

// visited is a copy of what a walk needs of a node.
type visited struct {
	node
	id     Node
	totals Totals
}

// walkBatch is how many nodes are fetched in one loop, so that their cache misses overlap.
const walkBatch = 256

// walk visits the paths that have sums, in order. For a joined one, the Record has only the head, and tail is the rest.
func (t *Tally) walk(visit func(r *Record, tail Node) error) error {
	var r Record
	var ancestors []Node // beside r.Tokens
	var room [walkBatch]visited
	for nodes := range slices.Chunk(t.sorted(), walkBatch) {
		for i := range t.fetch(room[:len(nodes)], nodes) {
			n := &room[i]
			depth := len(ancestors)
			for depth > 0 && ancestors[depth-1] != n.parent {
				depth--
			}
			ancestors = ancestors[:depth]
			r.truncate(depth)
			tail := Root
			if n.token&joinMark != 0 {
				tail = Node(n.token &^ joinMark)
			} else if n.id != Root {
				ancestors = append(ancestors, n.id)
				r.Tokens = append(r.Tokens, n.token)
			}
			if n.sum == 0 {
				continue
			}
			r.spell(t.texts)
			r.Totals = n.totals
			if err := visit(&r, tail); err != nil {
				return err
			}
			r.Shared = len(r.Tokens)
		}
	}
	return nil
}

func (t *Tally) fetch(batch []visited, nodes []Node) []visited {
	for i, id := range nodes {
		batch[i].node, batch[i].id = *t.nodes.at(uint32(id)), id
	}
	for i := range batch {
		batch[i].totals = *t.sums.at(batch[i].sum)
	}
	if t.hasJoins {
		t.touchTails(batch)
	}
	return batch
}

// touchTails brings the ends of joined paths into the processor's cache, a step of each in turn.
func (t *Tally) touchTails(batch []visited) {
	const steps = 5
	var tails [walkBatch]Node
	for i := range batch {
		if token := batch[i].token; token&joinMark != 0 {
			tails[i] = Node(token &^ joinMark)
		}
	}
	for range steps {
		for i, tail := range &tails {
			tails[i] = t.nodes.at(uint32(tail)).parent
		}
	}
	runtime.KeepAlive(tails)
}

func (r *Record) truncate(length int) {
	r.Tokens, r.Shared = r.Tokens[:length], min(r.Shared, length)
}

// spell gives texts to the tokens that are not shared.
func (r *Record) spell(texts []string) {
	r.Texts = r.Texts[:r.Shared]
	for _, token := range r.Tokens[r.Shared:] {
		r.Texts = append(r.Texts, texts[token])
	}
}

// eachInMemory visits whole paths, with their tails written out.
func (t *Tally) eachInMemory(visit func(*Record) error) error {
	if !t.hasJoins {
		return t.walk(func(r *Record, _ Node) error { return visit(r) })
	}
	var whole Record
	var tokens []Token
	return t.walk(func(head *Record, tail Node) error {
		tokens = append(tokens[:0], head.Tokens...)
		for tail != Root {
			parent, token := t.Split(tail)
			tail, tokens = parent, append(tokens, token)
		}
		slices.Reverse(tokens[len(head.Tokens):])
		whole.Shared = 0
		for whole.Shared < min(len(tokens), len(whole.Tokens)) && tokens[whole.Shared] == whole.Tokens[whole.Shared] {
			whole.Shared++
		}
		whole.Tokens, tokens = tokens, whole.Tokens
		whole.spell(t.texts)
		whole.Totals = head.Totals
		return visit(&whole)
	})
}
