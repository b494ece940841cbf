package process

import (
	"math/bits"
	"math/rand/v2"
	"runtime"

	"github.com/profpipe/profpipe/wire"
)

// frameKey tells the frames of a table apart: an address, and its mapping and mode packed together.
type frameKey struct {
	address uint64
	place   uint32
}

// frameTable finds the frames that are already in the stream. It is asked
// for every entry of a new call chain, where a Go map takes several times as long.
type frameTable struct {
	slots    []frameSlot
	count    int
	seed     uint64
	expected []uint32 // slots
}

type frameSlot struct {
	address uint64
	place   uint32
	frame   wire.FrameID // 0 in an empty slot
}

const slotsPerLine = 4

func newFrameTable() frameTable {
	return frameTable{slots: make([]frameSlot, 1<<10), seed: rand.Uint64()}
}

// home returns where the search for an address begins. It does not depend on the place, so it can be fetched ahead.
func (t *frameTable) home(address uint64) uint64 {
	hi, lo := bits.Mul64(address^t.seed, 0x9e3779b97f4a7c15)
	return (hi ^ lo>>16) & uint64(len(t.slots)-1)
}

// slot returns the key's slot, or the empty one where it belongs. After one line of the
// processor's cache the search moves by the place, so many programs at one address do not pile up.
func (t *frameTable) slot(key frameKey) *frameSlot {
	for start := t.home(key.address); ; start += (uint64(key.place)*0x9e3779b97f4a7c15>>32 | 1) * slotsPerLine {
		for i := range uint64(slotsPerLine) {
			s := &t.slots[(start^i)&uint64(len(t.slots)-1)]
			if s.address == key.address && s.place == key.place || s.frame == 0 {
				return s
			}
		}
	}
}

func (t *frameTable) expect(address uint64) { t.expected = append(t.expected, uint32(t.home(address))) }

// prefetch touches the expected slots, in a loop so short that many misses overlap.
func (t *frameTable) prefetch() {
	var sum wire.FrameID
	slots := t.slots
	for _, i := range t.expected {
		sum += slots[i].frame
	}
	t.expected = t.expected[:0]
	runtime.KeepAlive(sum)
}

func (t *frameTable) add(key frameKey, frame wire.FrameID) {
	t.count++
	if 4*t.count > 3*len(t.slots) {
		old := t.slots
		t.slots = make([]frameSlot, 2*len(old))
		for _, s := range old {
			if s.frame != 0 {
				*t.slot(frameKey{s.address, s.place}) = s
			}
		}
	}
	*t.slot(key) = frameSlot{key.address, key.place, frame}
}

func (t *frameTable) reset() {
	clear(t.slots)
	t.count = 0
}
