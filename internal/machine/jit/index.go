package jit

import (
	"math"
	"math/bits"
	"slices"
	"sort"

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
type index struct {
	codes  []code
	cells  map[cell][]codeID
	scales uint64 // a bit for each n
}

type cell struct {
	scale  int
	number uint64
}

func (x *index) count() codeID { return codeID(len(x.codes)) }

func (x *index) add(c code) {
	if c.size == 0 || c.size > math.MaxInt64 || c.start+c.size < c.start {
		return
	}
	if x.cells == nil {
		x.cells = map[cell][]codeID{}
	} else {
		// Threads may write their records a little out of order.
		c.time = max(c.time, x.codes[len(x.codes)-1].time)
	}
	scale := bits.Len64(c.size - 1)
	x.scales |= 1 << scale
	for number := c.start >> scale; number <= (c.start+c.size-1)>>scale; number++ {
		at := cell{scale, number}
		x.cells[at] = append(x.cells[at], x.count())
	}
	x.codes = append(x.codes, c)
}

// loadedBy returns how much code had been loaded at a time.
func (x *index) loadedBy(now wire.Nanos) codeID {
	return codeID(sort.Search(len(x.codes), func(i int) bool { return x.codes[i].time > now }))
}

// eachCell gives the code that may cover an address: that before an ID, and that from it on.
func (x *index) eachCell(address uint64, id codeID, visit func(before, from []codeID)) {
	for scales := x.scales; scales != 0; scales &= scales - 1 {
		scale := bits.TrailingZeros64(scales)
		ids := x.cells[cell{scale, address >> scale}]
		split, _ := slices.BinarySearch(ids, id)
		visit(ids[:split], ids[split:])
	}
}

// latest returns the last code before an ID that covers an address.
func (x *index) latest(address uint64, limit codeID) (codeID, bool) {
	best := codeID(-1)
	x.eachCell(address, limit, func(before, _ []codeID) {
		for i := len(before) - 1; i >= 0 && before[i] > best; i-- {
			if x.codes[before[i]].covers(address) {
				best = before[i]
			}
		}
	})
	return best, best >= 0
}

// nextChange returns the time of the first code from an ID on that covers an address.
func (x *index) nextChange(address uint64, first codeID) wire.Nanos {
	next := always().until
	x.eachCell(address, first, func(_, from []codeID) {
		for i := 0; i < len(from) && x.codes[from[i]].time < next; i++ {
			if c := &x.codes[from[i]]; c.covers(address) {
				next = c.time
			}
		}
	})
	return next
}
