package perfscript

import (
	"encoding/binary"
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

// fingerprint stands for the text of a site, since comparing the text itself
// costs a cache miss or two on most lines. Two texts are confused only if they agree
// in a 64-bit hash with a random seed, and also in 30 bits drawn from their addresses.
type fingerprint struct {
	high, low uint32
	check     uint32 // never 0
}

type hasher struct{ seed maphash.Seed }

func (h hasher) of(text []byte, p place) fingerprint {
	const lowDigits = sampledWidth - 8 // where the last eight digits of an address begin
	digits := uint64(len(text))
	if len(text) >= 8 {
		digits += binary.LittleEndian.Uint64(text[min(lowDigits, len(text)-8):])
	}
	hash := maphash.Bytes(h.seed, text)
	return fingerprint{uint32(hash >> 32), uint32(hash), uint32(digits*0x9e3779b97f4a7c15>>32)&^3 | uint32(p+1)}
}

// knownSite is what the text of a site has been defined as.
type knownSite struct {
	number uint64
	// frames holds the site as the place where code was stopped, and as a return address. Each is 0 until needed.
	frames [2]wire.FrameID
	key    fingerprint
	siteTraits
}

type siteTraits struct {
	level     level
	inlined   bool
	hasObject bool
}

const knownSiteSize = 32

// siteCache is an open-addressed table of sites. It holds no pointers, and when
// it is full it starts again. What it holds never changes a result. It is not a
// [spill.Index], as a lookup here is one miss of the processor's cache, and can be prefetched.
type siteCache struct {
	hasher   hasher
	slots    []knownSite
	used     int
	maxSlots int
	touched  uint32 // keeps the loads of prefetch from being optimised away
}

func newSiteCache(budget spill.Bytes) siteCache {
	const leastSlots = 1 << 8
	// While the table doubles, the old one is still there.
	most := int(min(budget/2, 32*spill.MiB) / knownSiteSize)
	return siteCache{hasher: hasher{maphash.MakeSeed()}, slots: make([]knownSite, leastSlots), maxSlots: most}
}

func (c *siteCache) reset() {
	if c.used > 0 {
		clear(c.slots)
		c.used = 0
	}
}

// find returns the slot of key, or else an empty one.
func (c *siteCache) find(key fingerprint) *knownSite {
	mask := uint32(len(c.slots) - 1)
	for i := key.low & mask; ; i = (i + 1) & mask {
		if slot := &c.slots[i]; slot.key == key || slot.key.check == 0 {
			return slot
		}
	}
}

// prefetch touches the slots of lines. In a loop of its own, the misses overlap.
func (c *siteCache) prefetch(lines []scannedLine) {
	mask, sum := uint32(len(c.slots)-1), uint32(0)
	for i := range lines {
		sum += c.slots[lines[i].low&mask].key.check
	}
	c.touched = sum
}

// store adds a site, or the frames that it lacked.
func (c *siteCache) store(known knownSite) {
	if c.maxSlots == 0 {
		return
	}
	if slot := c.find(known.key); slot.key.check != 0 {
		slot.frames = [2]wire.FrameID{max(slot.frames[0], known.frames[0]), max(slot.frames[1], known.frames[1])}
		return
	}
	switch old := c.slots; {
	case 2*c.used < len(old):
	case 2*len(old) <= c.maxSlots:
		c.slots = make([]knownSite, 2*len(old))
		for _, slot := range old {
			if slot.key.check != 0 {
				*c.find(slot.key) = slot
			}
		}
	case 4*c.used >= 3*len(old):
		c.reset()
	}
	*c.find(known.key) = known
	c.used++
}
