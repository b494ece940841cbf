package jit

import (
	"iter"
	"math"
	"math/bits"
	"slices"
	"sort"

	"github.com/profpipe/profpipe/internal/machine/cache"
	"github.com/profpipe/profpipe/wire"
)

// code is one function, placed at an address from some time on.
type code struct {
	start, size uint64
	time        wire.Nanos
	name        string // "" where a function has moved away
	lines       []line // by offset
	ehFrame     string
}

// line is the source of the code from an offset up to the next line's.
type line struct {
	offset uint64
	file   string
	number uint32
}

func (c *code) covers(address uint64) bool { return address-c.start < c.size }

func (c *code) symbolAt(address uint64) Symbol {
	symbol := Symbol{Name: c.name, Start: c.start, Size: c.size, EHFrame: c.ehFrame}
	after := sort.Search(len(c.lines), func(i int) bool { return c.lines[i].offset > address-c.start })
	if after > 0 {
		symbol.File, symbol.Line = c.lines[after-1].file, c.lines[after-1].number
	}
	return symbol
}

// codeID counts code in the order of loading.
type codeID int

// index finds code by address and time. Ranges overlap freely, since runtimes
// reuse memory, and more may be added between lookups.
//
// Code of up to 2^n bytes is listed in the aligned cells of that size which it
// touches: at most two. A lookup visits one cell for each n in use.
//
// When memory is short, the code moves to the archive, and its cells become a sorted run
// there. Runs of like size are merged, so that a lookup has few to search.
type index struct {
	scales   uint64 // a bit for each n
	lastTime wire.Nanos

	// The code from the ID archived on is in memory.
	codes []code
	cells map[cell][]codeID
	held  int // bytes

	archive  *archive
	archived codeID
	chunks   []chunk
	runs     []run // oldest first
}

// cell is the address in the middle of an aligned range of four or more bytes, which also tells the range's size.
// Odd values are free, and list code by the number that a jitdump gives it.
type cell uint64

const leastScale = 2

func cellAround(address uint64, scale int) cell { return cell(address>>scale<<scale | 1<<(scale-1)) }

func cellOfSerial(serial uint64) cell { return cell(serial<<1 | 1) }

func (x *index) count() codeID { return x.archived + codeID(len(x.codes)) }

// add adds code, which is also listed in any other cells that are given.
func (x *index) add(c code, cells ...cell) {
	if c.size == 0 || c.size > math.MaxInt64 || c.start+c.size < c.start {
		return
	}
	if x.count() > 0 { // threads may write their records a little out of order
		c.time = max(c.time, x.lastTime)
	}
	x.lastTime = c.time
	scale := max(bits.Len64(c.size-1), leastScale)
	x.scales |= 1 << scale
	first, last := cellAround(c.start, scale), cellAround(c.start+c.size-1, scale)
	x.list(first)
	if last != first {
		x.list(last)
	}
	for _, at := range cells {
		x.list(at)
	}
	x.codes = append(x.codes, c)
	x.held += c.heldSize()
	x.archive.held += c.heldSize()
	const worthMoving = 16 << 10
	if x.held >= worthMoving && x.archive.held > int(cache.Tables.Budget()/2) && x.archive.err == nil {
		x.moveToArchive()
	}
}

func (x *index) list(at cell) {
	if x.cells == nil {
		x.cells = map[cell][]codeID{}
	}
	x.cells[at] = append(x.cells[at], x.count())
}

// release forgets the code that is in memory.
func (x *index) release() {
	if x.held > 0 {
		x.archive.held -= x.held
	}
	x.codes, x.cells, x.held = nil, nil, 0
}

func (x *index) moveToArchive() {
	offset, codesWritten := x.archive.writeCodes(x.codes)
	latest, runWritten := x.archive.writeRun(sortedListings(x.cells))
	if !codesWritten || !runWritten {
		return
	}
	x.chunks = append(x.chunks, chunk{first: x.archived, offset: offset})
	x.runs = append(x.runs, latest)
	x.archived = x.count()
	x.release()
	for n := len(x.runs); n >= 2 && x.runs[n-2].count < 2*x.runs[n-1].count; n-- {
		both, ok := x.archive.writeRun(merged(&x.runs[n-2], &x.runs[n-1]))
		if !ok {
			return
		}
		x.runs = append(x.runs[:n-2], both)
	}
}

// headOffset returns where the archive has the head of some code.
func (x *index) headOffset(id codeID) int64 {
	holder := x.chunks[sort.Search(len(x.chunks), func(i int) bool { return x.chunks[i].first > id })-1]
	return holder.offset + headBytes*int64(id-holder.first)
}

func (x *index) code(id codeID) *code {
	if id >= x.archived {
		return &x.codes[id-x.archived]
	}
	return x.archive.readCode(x.headOffset(id))
}

// head is a quicker [index.code] for those who need only the place and the time.
func (x *index) head(id codeID) code {
	if id >= x.archived {
		return x.codes[id-x.archived]
	}
	return x.archive.readHead(x.headOffset(id))
}

// loadedBy returns how much code had been loaded at a time.
func (x *index) loadedBy(now wire.Nanos) codeID {
	return codeID(sort.Search(int(x.count()), func(i int) bool { return x.head(codeID(i)).time > now }))
}

// before yields the code of a cell that precedes an ID, latest first.
func (x *index) before(at cell, limit codeID) iter.Seq[codeID] {
	return func(yield func(codeID) bool) {
		ids := x.cells[at]
		split, _ := slices.BinarySearch(ids, limit)
		for _, id := range slices.Backward(ids[:split]) {
			if !yield(id) {
				return
			}
		}
		for _, r := range slices.Backward(x.runs) {
			for i := r.search(listing{at, limit}) - 1; i >= 0 && r.at(i).cell == at; i-- {
				if !yield(r.at(i).id) {
					return
				}
			}
		}
	}
}

// from yields the code of a cell from an ID on, earliest first.
func (x *index) from(at cell, first codeID) iter.Seq[codeID] {
	return func(yield func(codeID) bool) {
		for _, r := range x.runs {
			for i := r.search(listing{at, first}); i < r.count && r.at(i).cell == at; i++ {
				if !yield(r.at(i).id) {
					return
				}
			}
		}
		ids := x.cells[at]
		split, _ := slices.BinarySearch(ids, first)
		for _, id := range ids[split:] {
			if !yield(id) {
				return
			}
		}
	}
}

// cellsAround yields the cells whose code may cover an address.
func (x *index) cellsAround(address uint64) iter.Seq[cell] {
	return func(yield func(cell) bool) {
		for scales := x.scales; scales != 0; scales &= scales - 1 {
			if !yield(cellAround(address, bits.TrailingZeros64(scales))) {
				return
			}
		}
	}
}

// latest returns the last code before an ID that covers an address.
func (x *index) latest(address uint64, limit codeID) (codeID, bool) {
	best := codeID(-1)
	for at := range x.cellsAround(address) {
		for id := range x.before(at, limit) {
			if id < best {
				break
			}
			if c := x.head(id); c.covers(address) {
				best = id
				break
			}
		}
	}
	return best, best >= 0
}

// nextChange returns the time of the first code from an ID on that covers an address.
func (x *index) nextChange(address uint64, first codeID) wire.Nanos {
	next := always().until
	for at := range x.cellsAround(address) {
		for id := range x.from(at, first) {
			if c := x.head(id); c.time >= next || c.covers(address) {
				next = min(next, c.time)
				break
			}
		}
	}
	return next
}

// withSerial returns the last code to which a jitdump gave a number, or code with no name.
func (x *index) withSerial(serial uint64) code {
	for id := range x.before(cellOfSerial(serial), x.count()) {
		return *x.code(id)
	}
	return code{}
}
