package process

import "github.com/profpipe/profpipe/internal/machine/perfpath"

// Servers copy their text onto huge pages at the same addresses, so perf sees anonymous memory
// where a file was. That code keeps the file's names. But perf never records an unmapping, so
// the same records come when a JIT reuses the addresses of a library that was unloaded.
// This file tells the two apart.

// hugePage is the size of the smallest huge page that is used for text.
const hugePage = 2 << 20

func (r *region) isHugeAligned() bool { return (r.start|r.limit)%hugePage == 0 }

// isText reports whether r holds code of a file of the process's present program. r may be nil.
func (p *process) isText(r *region) bool {
	return r != nil && r.image == p.image && r.file.executable && perfpath.IsFile(r.file.Path) &&
		(r.file.nature == onDisk || r.file.nature == maybeJIT && r.file.Object == p.program)
}

// mapAnonymous maps memory that has no file, and keeps what was text beneath it.
func (p *process) mapAnonymous(memory *region) {
	var moved []*region
	for text := range p.space.overlapping(memory.start, memory.limit) {
		if p.isText(text) && p.wasMoved(text, memory) {
			moved = append(moved, text.movedTo(memory, max(text.start, memory.start), min(text.limit, memory.limit)))
		}
	}
	below := p.space.find(memory.start - 1)
	if len(moved) == 0 && p.isText(below) && wasMovedEarlier(memory) {
		moved = append(moved, below.movedTo(memory, memory.start, memory.limit))
	}
	p.space.replace(memory.start, memory.limit, memory)
	for _, r := range moved {
		p.space.replace(r.start, r.limit, r)
	}
}

// mapFile maps part of a file, which may show that the memory below it was its text too.
func (p *process) mapFile(r *region) {
	p.space.replace(r.start, r.limit, r)
	below := p.space.find(r.start - 1)
	if below != nil && wasMovedEarlier(below) && p.isText(r) && r.offset >= below.limit-below.start {
		p.space.replace(below.start, below.limit, r.movedTo(below, below.start, below.limit))
	}
}

// wasMoved reports whether memory that is mapped over text is a copy of it. The program
// itself cannot be unloaded. For a library, the memory must be whole huge pages of its code.
func (p *process) wasMoved(text, memory *region) bool {
	isWithin := text.start <= memory.start && memory.limit <= text.limit
	return text.file.Object == p.program || memory.isHugeAligned() && (isWithin || text.file.cover != nil)
}

// wasMovedEarlier reports whether memory that adjoins a file's text was part of it before the recording began.
// A binary has its own data on either side of its code, so nothing else comes to lie there.
func wasMovedEarlier(memory *region) bool {
	return memory.file.nature == anonymous && memory.file.mappedAt == 0 && memory.isHugeAligned()
}

// movedTo returns the text of r's file from start to limit, as it lies in other memory.
func (r *region) movedTo(memory *region, start, limit uint64) *region {
	moved, f := r.part(start, limit), *r.file
	f.cover, f.foreignCode = memory, true
	moved.file = &f
	return moved
}
