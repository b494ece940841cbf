package wire

import (
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
)

// index finds the definitions that a Writer already has.
type index struct {
	threads   map[string]ThreadID
	events    map[Event]EventID
	objects   map[Object]ObjectID
	mappings  map[Mapping]MappingID
	labels    map[string]LabelsID
	fields    map[fieldKey]fieldID
	later     map[laterRecord]int
	functions hashIndex
	frames    hashIndex

	lastFields []fieldID // of the last row that had any

	// The seeds are random, so that no input can be made to collide.
	seed     uint64
	textSeed maphash.Seed
	key      section // flattens the definitions that == cannot compare
	sorted   []Label
}

func newIndex() index {
	return index{
		threads: map[string]ThreadID{}, events: map[Event]EventID{}, objects: map[Object]ObjectID{},
		mappings: map[Mapping]MappingID{}, labels: map[string]LabelsID{}, fields: map[fieldKey]fieldID{},
		later: map[laterRecord]int{},
		seed:  rand.Uint64(), textSeed: maphash.MakeSeed(), key: flatSection(),
	}
}

func (x *index) reset() {
	clear(x.threads)
	clear(x.events)
	clear(x.objects)
	clear(x.mappings)
	clear(x.labels)
	clear(x.fields)
	clear(x.later)
	x.functions.reset()
	x.frames.reset()
	x.lastFields = x.lastFields[:0]
}

// hashIndex is an open-addressed table of IDs, for the large tables, whose entries a Go map would hold a second
// time. A slot has 32 bits of hash above the ID, so a miss seldom touches the definitions, and growing never does.
type hashIndex struct {
	slots []uint64
	count int
}

func (h *hashIndex) reset() {
	clear(h.slots)
	h.count = 0
}

// intern returns the ID under hash for which equal holds; failing that, it stores and returns next.
func (h *hashIndex) intern(hash uint64, next int, equal func(id uint32) bool) uint32 {
	if 4*h.count >= 3*len(h.slots) {
		h.grow()
	}
	tag, mask := hash>>32, uint64(len(h.slots)-1)
	for i := tag & mask; ; i = (i + 1) & mask {
		slot := h.slots[i]
		if slot == 0 {
			h.slots[i] = tag<<32 | uint64(next)
			h.count++
			return uint32(next)
		}
		if slot>>32 == tag && equal(uint32(slot)) {
			return uint32(slot)
		}
	}
}

func (h *hashIndex) grow() {
	slots := make([]uint64, max(2*len(h.slots), 64))
	mask := uint64(len(slots) - 1)
	for _, slot := range h.slots {
		if slot == 0 {
			continue
		}
		i := slot >> 32 & mask
		for slots[i] != 0 {
			i = (i + 1) & mask
		}
		slots[i] = slot
	}
	h.slots = slots
}

func mix(hash, value uint64) uint64 {
	hi, lo := bits.Mul64(hash^value, 0x9e3779b97f4a7c15)
	return hi ^ lo
}
