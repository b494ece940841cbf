package perfscript

import (
	"bytes"
	"hash/maphash"

	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// place is where in a sample a site stands, which decides what its text means.
type place uint8

const (
	inChain  place = iota // a line of a call chain; its text includes the newline
	onHeader              // the sampled frame of a sample on one line
	inBranch              // one end of a branch
)

// knownSite is what the text of a site has been defined as.
type knownSite struct {
	number uint64
	// frames holds the site as the place where code was stopped, and as a return address. Each is 0 until needed.
	frames    [2]wire.FrameID
	level     level
	inlined   bool
	hasObject bool
}

type entryID uint32

type entry struct {
	knownSite
	start, end uint32  // of its text
	next       entryID // the line that followed it last time
	place      place
}

// entryCost is the size of an entry and of its share of the slots.
const entryCost = 40 + 16

// lineCache remembers sites by their text. It holds no pointers, and when it is
// full it starts again. What it holds never changes a result.
type lineCache struct {
	limit   int
	seed    maphash.Seed
	text    []byte
	entries []entry  // entry 0 stands for none
	slots   []uint64 // open-addressed: 32 bits of hash above an entryID
	last    entryID  // the line before, in a call chain
}

func newLineCache(budget spill.Bytes) lineCache {
	// Half the budget is for the slices to grow into.
	limit := min(max(budget/2, spill.MiB/4), 64*spill.MiB)
	return lineCache{limit: int(limit), seed: maphash.MakeSeed(), entries: make([]entry, 1), slots: make([]uint64, 256)}
}

func (c *lineCache) reset() {
	c.text, c.entries, c.last = c.text[:0], c.entries[:1], 0
	c.entries[0] = entry{}
	clear(c.slots)
}

// follow returns the entry of the call-chain line with which text begins, or nil.
// A function mostly has the caller that it had before, which saves even finding the line's end.
func (c *lineCache) follow(text []byte) *entry {
	before := &c.entries[c.last]
	id := before.next
	e := &c.entries[id]
	if length := int(e.end - e.start); id == 0 || length > len(text) || !bytes.Equal(text[:length], c.text[e.start:e.end]) {
		if id = c.find(text[:bytes.IndexByte(text, '\n')+1], inChain); id == 0 {
			return nil
		}
		before.next, e = id, &c.entries[id]
	}
	c.last = id
	return e
}

func (c *lineCache) find(text []byte, p place) entryID {
	tag, mask := maphash.Bytes(c.seed, text)>>32, uint64(len(c.slots)-1)
	for i := tag & mask; c.slots[i] != 0; i = (i + 1) & mask {
		if slot := c.slots[i]; slot>>32 == tag {
			if e := &c.entries[entryID(slot)]; e.place == p && bytes.Equal(text, c.text[e.start:e.end]) {
				return entryID(slot)
			}
		}
	}
	return 0
}

// add stores text that find did not find.
func (c *lineCache) add(text []byte, p place, known knownSite) {
	if len(text) > c.limit/16 {
		return
	}
	if len(c.text)+len(text)+entryCost*len(c.entries) > c.limit {
		c.reset()
	}
	id := entryID(len(c.entries))
	if 2*int(id) > len(c.slots) {
		old := c.slots
		c.slots = make([]uint64, 2*len(old))
		for _, slot := range old {
			if slot != 0 {
				c.insert(slot)
			}
		}
		c.entries = append(make([]entry, 0, len(old)+1), c.entries...)
	}
	if need := len(c.text) + len(text); need > cap(c.text) {
		c.text = append(make([]byte, 0, min(2*need, c.limit)), c.text...)
	}
	c.insert(maphash.Bytes(c.seed, text)>>32<<32 | uint64(id))
	c.entries = append(c.entries, entry{knownSite: known, start: uint32(len(c.text)), end: uint32(len(c.text) + len(text)), place: p})
	c.text = append(c.text, text...)
	if p == inChain {
		c.entries[c.last].next, c.last = id, id
	}
}

func (c *lineCache) insert(slot uint64) {
	mask := uint64(len(c.slots) - 1)
	i := slot >> 32 & mask
	for c.slots[i] != 0 {
		i = (i + 1) & mask
	}
	c.slots[i] = slot
}
