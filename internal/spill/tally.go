package spill

import (
	"hash/maphash"
	"slices"
	"strings"
	"unsafe"
)

// Token stands for a string in a [Tally]. It is good until the Tally next calls OnSpill.
type Token uint32

// Tally sums totals by path, a list of strings, and gives the sums back in
// order. Past its budget it writes sorted runs to a file and later merges them,
// so its result does not depend on the budget.
type Tally struct {
	// OnSpill, if set, is called from Add when all tokens have lost their
	// meaning, to reset whatever caches them.
	OnSpill func()

	budget Bytes
	used   Bytes // by all but the pinned tokens

	// The first tokens are pinned: they stay in memory, so runs can hold their
	// numbers. Those past a share of the budget go with each spill, spelt out.
	texts       []string
	tokens      map[string]Token
	pinned      int
	pinnedBytes Bytes

	// Entries and paths are in chunks, so that growing copies nothing.
	entries [][]entry
	count   int
	chunks  [][]Token
	chunk   int      // the one being filled
	slots   []uint64 // open-addressed: 32 bits of hash, then an entry's index plus one
	seed    maphash.Seed
	order   []uint64 // the entries' indexes, if they have been sorted

	pending       []pendingPath
	pendingTokens []Token
	err           error // the first failure

	scratch []Token
	runs    runFile
}

type entry struct {
	Totals
	chunk, start, length uint32
}

const (
	entriesPerChunk = 1 << 11
	tokensPerChunk  = 1 << 15
	// entryCost adds the sorting key, and the slots at their emptiest, to an entry.
	entryCost = Bytes(unsafe.Sizeof(entry{})) + 8 + 22
	// tokenCost is for a token's string header, map entry and ranks.
	tokenCost = 80
)

// NewTally returns an empty Tally that keeps about budget bytes in memory. Close it.
func NewTally(budget Bytes) *Tally {
	return &Tally{budget: budget, tokens: map[string]Token{}, slots: make([]uint64, 64), seed: maphash.MakeSeed()}
}

// Close frees the Tally's memory and file.
func (t *Tally) Close() {
	t.runs.file.Close()
	*t = Tally{}
}

// Reset empties the Tally for another use, and calls OnSpill.
func (t *Tally) Reset() {
	t.runs.file.Close()
	fresh := NewTally(t.budget)
	// A chunk of each kind is kept, so that many small uses cost little.
	fresh.OnSpill, fresh.entries = t.OnSpill, slices.Clone(t.entries[:min(len(t.entries), 1)])
	if len(t.chunks) > 0 {
		fresh.chunks = [][]Token{t.chunks[0][:0]}
	}
	if *t = *fresh; t.OnSpill != nil {
		t.OnSpill()
	}
}

// Token returns the token for text, which it copies.
func (t *Tally) Token(text string) Token {
	if token, ok := t.tokens[text]; ok {
		return token
	}
	text = strings.Clone(text)
	token, cost := Token(len(t.texts)), tokenCost+Bytes(len(text))
	t.texts, t.tokens[text] = append(t.texts, text), token
	if int(token) == t.pinned && t.pinnedBytes+cost <= t.budget/2 {
		t.pinned++
		t.pinnedBytes += cost
	} else {
		t.used += cost
	}
	return token
}

// TokenBytes is Token for text in a buffer.
func (t *Tally) TokenBytes(text []byte) Token {
	return t.Token(unsafe.String(unsafe.SliceData(text), len(text)))
}

// AddStrings is Add for callers that cache no tokens.
func (t *Tally) AddStrings(totals Totals, path ...string) error {
	t.scratch = t.scratch[:0]
	for _, text := range path {
		t.scratch = append(t.scratch, t.Token(text))
	}
	return t.Add(totals, t.scratch)
}

// Add adds totals to those of path. An error may surface only at a later call, or in Each.
func (t *Tally) Add(totals Totals, path []Token) error {
	raw := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(path))), 4*len(path))
	t.pendingTokens = append(t.pendingTokens, path...)
	t.pending = append(t.pending, pendingPath{totals, uint32(maphash.Bytes(t.seed, raw)), len(t.pendingTokens)})
	if len(t.pending) < batchPaths && len(t.pendingTokens) < batchTokens && !t.overBudget() {
		return nil
	}
	return t.addPending()
}

func (t *Tally) overBudget() bool { return t.used+t.pinnedBytes > t.budget }

func (t *Tally) addNow(totals Totals, tag uint32, path []Token) error {
	mask := uint32(len(t.slots) - 1)
	i := tag & mask
	for ; t.slots[i] != 0; i = (i + 1) & mask {
		if uint32(t.slots[i]>>32) != tag {
			continue
		}
		if e := t.entry(uint32(t.slots[i]) - 1); slices.Equal(t.path(e), path) {
			return e.Add(totals)
		}
	}
	t.insert(totals, path)
	if t.slots[i] = uint64(tag)<<32 | uint64(t.count); 4*t.count > 3*len(t.slots) {
		t.growSlots()
	}
	return nil
}

func (t *Tally) entry(index uint32) *entry {
	return &t.entries[index/entriesPerChunk][index%entriesPerChunk]
}

func (t *Tally) path(e *entry) []Token { return t.chunks[e.chunk][e.start : e.start+e.length] }

func (t *Tally) insert(totals Totals, path []Token) {
	for t.chunk < len(t.chunks) && len(t.chunks[t.chunk])+len(path) > cap(t.chunks[t.chunk]) {
		t.chunk++
	}
	if t.chunk == len(t.chunks) {
		t.chunks = append(t.chunks, make([]Token, 0, max(tokensPerChunk, len(path))))
	}
	if t.count == len(t.entries)*entriesPerChunk {
		t.entries = append(t.entries, make([]entry, entriesPerChunk))
	}
	*t.entry(uint32(t.count)) = entry{totals, uint32(t.chunk), uint32(len(t.chunks[t.chunk])), uint32(len(path))}
	t.chunks[t.chunk] = append(t.chunks[t.chunk], path...)
	t.count++
	t.used += entryCost + 4*Bytes(len(path))
	t.order = t.order[:0]
}

func (t *Tally) growSlots() {
	old := t.slots
	t.slots = make([]uint64, 2*len(old))
	mask := uint64(len(t.slots) - 1)
	for _, slot := range old {
		if slot != 0 {
			i := slot >> 32 & mask
			for t.slots[i] != 0 {
				i = (i + 1) & mask
			}
			t.slots[i] = slot
		}
	}
}

// spill moves the entries to a run.
func (t *Tally) spill() error {
	if err := t.runs.write(t.pinned, t.eachInMemory); err != nil {
		return err
	}
	for _, text := range t.texts[t.pinned:] {
		delete(t.tokens, text)
	}
	t.texts = slices.Delete(t.texts, t.pinned, len(t.texts))
	// The next run may divide the budget differently between tokens and entries.
	t.entries, t.chunks, t.order = nil, nil, nil
	t.count, t.chunk, t.used = 0, 0, 0
	clear(t.slots)
	if t.OnSpill != nil {
		t.OnSpill()
	}
	return nil
}

// Visit receives a path and its totals. The first shared strings of the path
// equal those of the one before. The slice is reused; its strings may be kept.
type Visit func(path []string, shared int, totals Totals) error

// Each visits the distinct paths in order: string by string, bytewise, a path
// before those that extend it. It may be called again.
func (t *Tally) Each(visit Visit) error {
	toCaller := func(r *record) error { return visit(r.texts, r.shared, r.totals) }
	if err := t.addPending(); err != nil {
		return err
	}
	if len(t.runs.extents) == 0 {
		return t.eachInMemory(toCaller)
	}
	if t.count > 0 {
		if err := t.spill(); err != nil {
			return err
		}
	}
	return t.runs.mergeAll(t.texts[:t.pinned], t.budget/2, toCaller)
}

// record is a path on its way to a run or to the caller.
type record struct {
	texts  []string
	tokens []Token // beside texts; meaningless unless pinned
	shared int
	totals Totals
}

func (t *Tally) eachInMemory(visit func(*record) error) error {
	if len(t.order) != t.count {
		t.sort()
	}
	var r record
	for i, index := range t.order {
		if i%batchPaths == 0 {
			t.touch(t.order[i:min(i+batchPaths, len(t.order))], maxEntries-1)
		}
		e := t.entry(uint32(index))
		path := t.path(e)
		for r.shared = 0; r.shared < min(len(path), len(r.tokens)) && path[r.shared] == r.tokens[r.shared]; {
			r.shared++
		}
		r.texts = r.texts[:r.shared]
		for _, token := range path[r.shared:] {
			r.texts = append(r.texts, t.texts[token])
		}
		r.tokens, r.totals = path, e.Totals
		if err := visit(&r); err != nil {
			return err
		}
	}
	return nil
}
