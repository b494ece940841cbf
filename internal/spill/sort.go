package spill

import (
	"cmp"
	"math/bits"
	"slices"
	"strings"
	"sync"
)

// maxEntries leaves room for a rank beside an entry's index in a sorting key.
const maxEntries = 1 << 30

// sorter orders entries by the ranks of their tokens, so that each string is
// compared only while ranking. It packs the next few ranks of each path above
// the entry's index, sorts those numbers, and goes deeper where they tie.
type sorter struct {
	*Tally
	ranks               []uint32 // by token, from 1, as 0 marks a path's end
	rankBits, indexBits int
	ranksPerKey         int
}

func (t *Tally) sort() {
	byText := make([]Token, len(t.texts))
	for i := range byText {
		byText[i] = Token(i)
	}
	slices.SortFunc(byText, func(a, b Token) int { return strings.Compare(t.texts[a], t.texts[b]) })
	s := sorter{Tally: t, ranks: make([]uint32, len(byText))}
	for i, token := range byText {
		s.ranks[token] = uint32(i + 1)
	}
	s.rankBits, s.indexBits = max(bits.Len(uint(len(byText))), 1), bits.Len(uint(t.count))
	s.ranksPerKey = (64 - s.indexBits) / s.rankBits

	t.order = slices.Grow(t.order[:0], t.count)
	for i := range t.count {
		t.order = append(t.order, uint64(i))
	}
	s.sort(t.order, 0)
}

// sort orders keys, whose paths agree before depth, and leaves only their indexes.
func (s *sorter) sort(keys []uint64, depth int) {
	indexMask := uint64(1)<<s.indexBits - 1
	if len(keys) <= 2 {
		for i := range keys {
			keys[i] &= indexMask
		}
		if len(keys) == 2 && s.compare(keys[0], keys[1], depth) > 0 {
			keys[0], keys[1] = keys[1], keys[0]
		}
		return
	}
	for i, key := range keys {
		if i%batchPaths == 0 && len(keys) > batchPaths {
			s.touch(keys[i:min(i+batchPaths, len(keys))], indexMask)
		}
		keys[i] = s.key(key&indexMask, depth)
	}
	slices.Sort(keys)

	// Nothing else runs while a stage sorts, so large groups get a goroutine.
	const worthGoroutine = 1 << 12
	var large *sync.WaitGroup
	for len(keys) > 0 {
		n := 1
		for n < len(keys) && keys[n]&^indexMask == keys[0]&^indexMask {
			n++
		}
		if group := keys[:n]; n < worthGoroutine || n == len(keys) {
			s.sort(group, depth+s.ranksPerKey)
		} else {
			if large == nil {
				large = new(sync.WaitGroup)
			}
			large.Go(func() { s.sort(group, depth+s.ranksPerKey) })
		}
		keys = keys[n:]
	}
	if large != nil {
		large.Wait()
	}
}

func (s *sorter) key(index uint64, depth int) uint64 {
	path, key := s.path(s.entry(uint32(index))), uint64(0)
	for i := depth; i < depth+s.ranksPerKey; i++ {
		key <<= s.rankBits
		if i < len(path) {
			key |= uint64(s.ranks[path[i]])
		}
	}
	return key<<s.indexBits | index
}

func (s *sorter) compare(a, b uint64, depth int) int {
	return slices.CompareFunc(s.path(s.entry(uint32(a)))[depth:], s.path(s.entry(uint32(b)))[depth:],
		func(x, y Token) int { return cmp.Compare(s.ranks[x], s.ranks[y]) })
}
