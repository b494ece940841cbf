package spill

import "runtime"

// Adding a path takes three reads that each miss the processor's cache and
// depend on the one before. A Tally therefore works in batches: it first touches
// what all paths of a batch will need, in loops whose misses overlap.

const (
	batchPaths  = 32
	batchTokens = 1 << 12
)

// pendingPath is a path that Add has taken, but not yet looked up.
type pendingPath struct {
	totals Totals
	tag    uint32 // of its hash
	end    int    // of its tokens, in Tally.pendingTokens
}

// addPending adds the pending paths, and spills if they pass the budget.
func (t *Tally) addPending() error {
	mask := uint32(len(t.slots) - 1)
	var candidates [batchPaths]uint64
	for i := range t.pending {
		candidates[i] = t.slots[t.pending[i].tag&mask]
	}
	found := candidates[:0]
	for i := range t.pending {
		if slot := candidates[i]; slot != 0 && uint32(slot>>32) == t.pending[i].tag {
			found = append(found, uint64(uint32(slot)-1))
		}
	}
	t.touch(found, maxEntries-1)

	start := 0
	for _, p := range t.pending {
		if t.err == nil {
			t.err = t.addNow(p.totals, p.tag, t.pendingTokens[start:p.end])
		}
		start = p.end
	}
	t.pending, t.pendingTokens = t.pending[:0], t.pendingTokens[:0]
	if t.err == nil && t.count > 0 && (t.overBudget() || t.count > maxEntries-batchPaths) {
		t.err = t.spill()
	}
	return t.err
}

// touch brings some entries and their paths into the cache. Each key has an entry's index under mask.
func (t *Tally) touch(keys []uint64, mask uint64) {
	var sum uint32
	for _, key := range keys {
		sum += t.entry(uint32(key & mask)).length
	}
	for _, key := range keys {
		if path := t.path(t.entry(uint32(key & mask))); len(path) > 0 {
			sum += uint32(path[0] + path[len(path)-1])
		}
	}
	runtime.KeepAlive(sum)
}
