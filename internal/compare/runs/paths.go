package runs

import (
	"hash/maphash"
	"slices"
	"unsafe"
)

// NameID is an index into a side's names.
type NameID uint32

// PathID is an index into a side's paths.
type PathID uint32

// Paths holds distinct call paths, root first. It has few pointers, as there may be millions.
type Paths struct {
	chunks [][]NameID // so that growing copies nothing
	spans  []span
	slots  []uint64 // open-addressed: 32 bits of hash, then a PathID plus one
	seed   maphash.Seed
}

type span struct{ chunk, start, length uint32 }

const namesPerChunk = 1 << 16

// Len returns the number of paths.
func (p *Paths) Len() int { return len(p.spans) }

// At returns a path, which the caller must not change.
func (p *Paths) At(id PathID) []NameID {
	s := p.spans[id]
	return p.chunks[s.chunk][s.start : s.start+s.length]
}

// Rename replaces every name in every path by its entry in to. Paths that
// become equal stay apart, and no more can be added.
func (p *Paths) Rename(to []NameID) {
	p.slots = nil
	for _, chunk := range p.chunks {
		for i, id := range chunk {
			chunk[i] = to[id]
		}
	}
}

func (p *Paths) intern(path []NameID) PathID {
	if 4*len(p.spans) >= 3*len(p.slots) {
		p.grow()
	}
	raw := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(path))), len(path)*int(unsafe.Sizeof(NameID(0))))
	tag, mask := maphash.Bytes(p.seed, raw)>>32, uint64(len(p.slots)-1)
	i := tag & mask
	for ; p.slots[i] != 0; i = (i + 1) & mask {
		if id := PathID(p.slots[i]) - 1; p.slots[i]>>32 == tag && slices.Equal(p.At(id), path) {
			return id
		}
	}
	last := len(p.chunks) - 1
	if last < 0 || len(p.chunks[last])+len(path) > cap(p.chunks[last]) {
		p.chunks, last = append(p.chunks, make([]NameID, 0, max(namesPerChunk, len(path)))), last+1
	}
	p.spans = append(p.spans, span{uint32(last), uint32(len(p.chunks[last])), uint32(len(path))})
	p.chunks[last] = append(p.chunks[last], path...)
	p.slots[i] = tag<<32 | uint64(len(p.spans))
	return PathID(len(p.spans) - 1)
}

func (p *Paths) grow() {
	old := p.slots
	if old == nil {
		p.seed = maphash.MakeSeed()
	}
	p.slots = make([]uint64, max(64, 2*len(old)))
	mask := uint64(len(p.slots) - 1)
	for _, slot := range old {
		if slot != 0 {
			i := slot >> 32 & mask
			for p.slots[i] != 0 {
				i = (i + 1) & mask
			}
			p.slots[i] = slot
		}
	}
}
