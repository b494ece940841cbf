package spill

import (
	"hash/maphash"
	"math/bits"
)

// Index finds the records of a slice that its owner keeps, by their hashes. A Go map would hold each key
// a second time. A slot has 32 bits of hash above the record's number, so a miss seldom touches the
// records, and growing never does. The zero value is empty.
type Index struct {
	slots []uint64
	count int
}

// IndexCost is about the memory of one entry of an [Index].
const IndexCost Bytes = 20

// Intern returns the number under hash for which equal holds; failing that, it stores and returns next.
// The high half of hash must be well mixed; see [Mix].
func (x *Index) Intern(hash uint64, next uint32, equal func(number uint32) bool) uint32 {
	if 4*x.count >= 3*len(x.slots) {
		x.grow()
	}
	tag, mask := hash>>32, uint64(len(x.slots)-1)
	for i := tag & mask; ; i = (i + 1) & mask {
		slot := x.slots[i]
		if slot == 0 {
			x.slots[i] = tag<<32 | uint64(next+1)
			x.count++
			return next
		}
		if slot>>32 == tag && equal(uint32(slot)-1) {
			return uint32(slot) - 1
		}
	}
}

// Reset empties the Index, and keeps its memory.
func (x *Index) Reset() {
	clear(x.slots)
	x.count = 0
}

func (x *Index) grow() {
	slots := make([]uint64, max(2*len(x.slots), 16))
	mask := uint64(len(slots) - 1)
	for _, slot := range x.slots {
		if slot == 0 {
			continue
		}
		i := slot >> 32 & mask
		for slots[i] != 0 {
			i = (i + 1) & mask
		}
		slots[i] = slot
	}
	x.slots = slots
}

// The seeds are random, so that no input can be made to collide.
var (
	textSeed = maphash.MakeSeed()
	// Seed starts a hash that [Mix] goes on with.
	Seed = maphash.String(textSeed, "seed")
)

// Mix returns a hash that also depends on value.
func Mix(hash, value uint64) uint64 {
	hi, lo := bits.Mul64(hash^value, 0x9e3779b97f4a7c15)
	return hi ^ lo
}

// HashText returns the hash of a string.
func HashText(text string) uint64 { return maphash.String(textSeed, text) }
