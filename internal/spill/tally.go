package spill

import (
	"math"
	"strings"
	"sync"
	"unsafe"
)

// Token stands for a string in a [Tally]. It is good until the Tally next spills, which
// only its Add methods do. Keep it only in the caches of [NewCache] and its kin.
type Token uint32

// Node stands for a path of Tokens, and is good for as long as they are.
type Node uint32

// Root is the empty path.
const Root Node = 0

// Tally sums totals by path, a list of strings, and gives the sums back in
// order. Past its budget it writes sorted runs to a file and later merges them,
// so its result does not depend on the budget.
//
// In memory the paths form a tree, so a caller that remembers the [Node] of a
// path pays nothing for its length.
type Tally struct {
	budget Bytes
	used   Bytes // by all but the pinned tokens

	// The first tokens are pinned: they stay in memory, so runs can hold their
	// numbers. Those past a share of the budget go with each spill, spelt out.
	texts       []string
	tokens      Index
	pinned      int
	pinnedBytes Bytes

	nodes    list[node]
	branches Index
	sums     list[Totals] // from 1
	hasJoins bool
	recent   []step // the path that Add was last given

	sorting sync.Mutex
	order   []Node // see sorted

	caches []resetter
	runs   runFile
	path   []Token
}

type node struct {
	edge
	sum uint32 // in Tally.sums, or 0 if nothing was added here
}

type edge struct {
	parent Node
	token  Token // or joinMark and the Node of a whole path; see Join
}

type step struct {
	token Token
	node  Node
}

const (
	joinMark Token = 1 << 31
	maxNodes       = 1 << 30

	// nodeCost adds to a node its place in the lists by which the tree is walked.
	nodeCost = Bytes(unsafe.Sizeof(node{})) + 12
	sumCost  = Bytes(unsafe.Sizeof(Totals{}))
	// tokenCost is for a token's string header, with room to grow, its index and its rank.
	tokenCost = 32 + IndexCost + 12
)

// NewTally returns an empty Tally that keeps about budget bytes in memory. Close it.
func NewTally(budget Bytes) *Tally {
	t := &Tally{budget: budget}
	t.plantRoot()
	return t
}

func (t *Tally) plantRoot() {
	t.nodes, t.sums, t.order = list[node]{}, list[Totals]{}, nil
	t.nodes.add(node{})
	t.sums.add(Totals{})
}

// Close frees the Tally's memory and file.
func (t *Tally) Close() {
	t.runs.file.Close()
	*t = Tally{}
}

// Reset empties the Tally, and its caches, for another use.
func (t *Tally) Reset() {
	t.runs.file.Close()
	*t = Tally{budget: t.budget, caches: t.caches}
	t.plantRoot()
	t.resetCaches()
}

// Token returns the token for text, which it copies.
func (t *Tally) Token(text string) Token {
	token := t.intern(text)
	if int(token) < len(t.texts) {
		return token
	}
	t.texts = append(t.texts, strings.Clone(text))
	cost := tokenCost + Bytes(len(text))
	if int(token) == t.pinned && t.pinnedBytes+cost <= t.budget/2 {
		t.pinned++
		t.pinnedBytes += cost
	} else {
		t.used += cost
	}
	return token
}

// intern returns the token that text has, or the next one.
func (t *Tally) intern(text string) Token {
	return Token(t.tokens.Intern(HashText(text), uint32(len(t.texts)),
		func(i uint32) bool { return t.texts[i] == text }))
}

// TokenBytes is Token for text in a buffer.
func (t *Tally) TokenBytes(text []byte) Token {
	return t.Token(unsafe.String(unsafe.SliceData(text), len(text)))
}

// Child returns the path that has token after parent.
func (t *Tally) Child(parent Node, token Token) Node {
	wanted, next := edge{parent, token}, t.nodes.length
	// A new path mostly brings several nodes, each the child of the one before. Such a node is
	// found beside its parent, so the index holds only those at which a path parts from the others.
	if follower := uint32(parent) + 1; follower < next {
		if t.nodes.at(follower).edge == wanted {
			return Node(follower)
		}
		hash := Mix(Seed, uint64(parent)<<32|uint64(token))
		found := t.branches.Intern(hash, next, func(i uint32) bool { return t.nodes.at(i).edge == wanted })
		if found != next {
			return Node(found)
		}
		t.used += IndexCost
	}
	t.used += nodeCost
	return Node(t.nodes.add(node{edge: wanted}))
}

// Join returns the path that has all of tail after head, without a node for each of its strings. It is for
// many heads that share their tails, as threads do stacks. Heads must be of one length, and nothing
// but Join may extend them. Nothing may extend the result.
func (t *Tally) Join(head, tail Node) Node {
	t.hasJoins = true
	return t.Child(head, joinMark|Token(tail))
}

// AddAt adds totals to those of a path.
func (t *Tally) AddAt(path Node, totals Totals) error {
	n := t.nodes.at(uint32(path))
	if n.sum == 0 {
		n.sum = t.sums.add(totals)
		t.used += sumCost
	} else if err := t.sums.at(n.sum).Add(totals); err != nil {
		return err
	}
	if t.used+t.pinnedBytes > t.budget || t.nodes.length > maxNodes {
		return t.spill()
	}
	return nil
}

// Add is AddAt for callers that cache no nodes.
func (t *Tally) Add(totals Totals, path []Token) error {
	at, shared := Root, 0
	for shared < min(len(path), len(t.recent)) && t.recent[shared].token == path[shared] {
		at = t.recent[shared].node
		shared++
	}
	t.recent = t.recent[:shared]
	for _, token := range path[shared:] {
		at = t.Child(at, token)
		t.recent = append(t.recent, step{token, at})
	}
	return t.AddAt(at, totals)
}

// AddStrings is Add for callers that cache no tokens either.
func (t *Tally) AddStrings(totals Totals, path ...string) error {
	t.path = t.path[:0]
	for _, text := range path {
		t.path = append(t.path, t.Token(text))
	}
	return t.Add(totals, t.path)
}

// spill moves the sums to a run.
func (t *Tally) spill() error {
	if err := t.runs.write(t.pinned, t.eachInMemory); err != nil {
		return err
	}
	if t.pinned < len(t.texts) {
		t.dropUnpinnedTokens()
	}
	// The next run may divide the budget differently, so no memory is kept.
	t.plantRoot()
	t.branches, t.used, t.recent = Index{}, 0, t.recent[:0]
	t.resetCaches()
	return nil
}

func (t *Tally) dropUnpinnedTokens() {
	pinned := t.texts[:t.pinned]
	clear(t.texts[t.pinned:])
	t.texts, t.tokens = t.texts[:0], Index{}
	for _, text := range pinned {
		t.intern(text)
		t.texts = append(t.texts, text)
	}
}

// Visit receives a path and its totals. The first shared strings of the path
// equal those of the one before. The slice is reused; its strings may be kept.
type Visit func(path []string, shared int, totals Totals) error

// Each visits the distinct paths in order: string by string, bytewise, a path
// before those that extend it. It may be called again and,
// unless the Tally has spilled, from several goroutines.
func (t *Tally) Each(visit Visit) error {
	return t.EachRecord(func(r *Record) error { return visit(r.Texts, r.Shared, r.Totals) })
}

// Record is a path on its way to a run or to the caller.
type Record struct {
	Texts []string
	// Tokens lies beside Texts. Within one call of EachRecord, a token other than NoToken
	// always has the same text, so that a caller can keep what it makes of it in a slice.
	Tokens []Token
	Shared int // how many strings equal those of the path before
	Totals Totals
}

// NoToken is for a string that came back from a file without its token.
const NoToken = Token(math.MaxUint32)

// EachRecord is Each for a caller that also wants tokens. The Record is reused.
func (t *Tally) EachRecord(visit func(*Record) error) error {
	if !t.Spilled() {
		return t.eachInMemory(visit)
	}
	if t.sums.length > 1 {
		if err := t.spill(); err != nil {
			return err
		}
	}
	return t.runs.mergeAll(t.texts[:t.pinned], t.budget/2, visit)
}
