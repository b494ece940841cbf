package gperftools

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/machine/addrmap"
	"github.com/profpipe/profpipe/internal/machine/perfpath"
	"github.com/profpipe/profpipe/wire"
)

const (
	pageSize = 4 << 10
	// Moved code goes above where programs are linked: google-pprof looks up in the
	// program every address for which it knows no library.
	firstFreeAddress = 0x10000000
	// noAddress stands for a frame that has none. It cannot be 0, which ends the file for google-pprof.
	noAddress = 1
)

// region is a mapping of some process, on its way into the one address space of a file.
type region struct {
	addrmap.Region
	open        bool   // the stream gave no range
	uses        uint64 // by how many frames of distinct stacks
	first, last uint64 // the addresses used
	shift       uint64 // from where it was to where it is written
}

func (r *region) use(address uint64) {
	r.uses++
	if r.uses == 1 {
		r.first, r.last = address, address
	}
	r.first, r.last = min(r.first, address), max(r.last, address)
}

func (r *region) lacksStart() bool { return r.open && r.uses > 0 && r.Object.Kind == wire.ObjectUser }

// trimStart drops the pages before those in use. A true start must stay: go tool
// pprof ignores the offset, and takes the start for that of the program's code.
func (r *region) trimStart() {
	start := max(r.first&^(pageSize-1), r.Start)
	r.Offset += start - r.Start
	r.Start = start
}

// trimEnd drops the pages after those in use.
func (r *region) trimEnd() {
	limit := min(r.last|(pageSize-1), math.MaxUint64-1) + 1
	if r.open || limit < r.Limit {
		r.Limit, r.open = limit, false
	}
}

func compareCode(a, b *region) int {
	return cmp.Or(
		strings.Compare(a.Name(), b.Name()),
		strings.Compare(a.Object.BuildID, b.Object.BuildID),
		cmp.Compare(a.Bias(), b.Bias()),
	)
}

// layout is the memory map of a file, in the order of its addresses.
type layout []region

// layOut gives every region in use its place, below the ceiling if it must move.
// A region stays where it is, unless it overlaps other code. Then all the parties
// move, or google-pprof would name one program's addresses from the other.
func layOut(regions []*region, ceiling uint64) (layout, error) {
	regions = slices.DeleteFunc(slices.Clone(regions), func(r *region) bool { return r.uses == 0 })
	for _, r := range regions {
		if r.open || r.Object.Kind != wire.ObjectUser { // old recordings give the kernel all of memory
			r.trimStart()
			r.trimEnd()
		}
	}
	slices.SortFunc(regions, func(a, b *region) int { return cmp.Compare(a.Start, b.Start) })
	var kept layout
	var moving []*region
	for len(regions) > 0 {
		n, limit, clash := 1, regions[0].Limit, regions[0].Start <= noAddress
		for ; n < len(regions) && regions[n].Start < limit; n++ {
			limit, clash = max(limit, regions[n].Limit), clash || compareCode(regions[0], regions[n]) != 0
		}
		if clash {
			moving = append(moving, regions[:n]...)
		} else {
			kept = append(kept, hull(regions[:n]))
		}
		regions = regions[n:]
	}
	return kept.withMoved(moving, ceiling)
}

// hull joins regions that have the same code at the same addresses.
func hull(regions []*region) region {
	all := region{Region: regions[0].Region}
	for _, r := range regions {
		all.uses += r.uses
		if r.Start < all.Start {
			all.Start, all.Offset = r.Start, r.Offset
		}
		all.Limit = max(all.Limit, r.Limit)
	}
	return all
}

// withMoved returns the layout with more regions in its gaps. A spare page
// on each side keeps pprof from joining neighbours.
func (l layout) withMoved(moving []*region, ceiling uint64) (layout, error) {
	slices.SortFunc(moving, compareCode)
	result, ahead, free := slices.Clone(l), l, uint64(firstFreeAddress)
	for len(moving) > 0 {
		n := 0
		for ; n < len(moving) && compareCode(moving[0], moving[n]) == 0; n++ {
			moving[n].trimEnd()
		}
		moved := hull(moving[:n])
		page := moved.Start &^ (pageSize - 1)
		size := moved.Limit - page
		for len(ahead) > 0 && (ahead[0].Start < free+pageSize || ahead[0].Start-free-pageSize < size) {
			free = max(free, afterGap(ahead[0].Limit))
			ahead = ahead[1:]
		}
		if free > ceiling || size > ceiling-free {
			return nil, errNoRoom
		}
		shift := free - page
		for _, r := range moving[:n] {
			r.shift = shift
		}
		moved.Start, moved.Limit = moved.Start+shift, moved.Limit+shift
		result, free, moving = append(result, moved), afterGap(moved.Limit), moving[n:]
	}
	slices.SortFunc(result, func(a, b region) int { return cmp.Compare(a.Start, b.Start) })
	return result, nil
}

var errNoRoom = errors.New("the processes have more code than fits in one address space; " +
	"use --word-size 64, or --split pid")

// afterGap returns the start of a page that is a whole page past limit, or the last page.
func afterGap(limit uint64) uint64 {
	return (min(limit, math.MaxUint64-2*pageSize) + 2*pageSize - 1) &^ (pageSize - 1)
}

// covers reports whether some region holds an address.
func (l layout) covers(address uint64) bool {
	i, found := slices.BinarySearchFunc(l, address, func(r region, address uint64) int {
		return cmp.Compare(r.Start, address)
	})
	return found || i > 0 && address < l[i-1].Limit
}

// lines returns the memory map as text, the busiest program first, where pprof expects it.
func (l layout) lines() []string {
	var lines []string
	uses, program := map[string]uint64{}, -1
	for _, r := range l {
		lines = append(lines, r.Line())
		uses[r.Name()] += r.uses
	}
	for i, r := range l {
		if perfpath.IsProgram(r.Name()) && (program < 0 || uses[r.Name()] > uses[l[program].Name()]) {
			program = i
		}
	}
	if program < 0 {
		return lines
	}
	lines = slices.Concat(lines[program:program+1], lines[:program], lines[program+1:])
	// go tool pprof moves the start of a first mapping like this back to the ELF header,
	// and then names the wrong functions. A line for the header takes that in its place.
	const linkAddress, headerSize = 0x400000, 64
	r := l[program].Region
	isAfterHeader := r.Bias() == linkAddress && r.Start > linkAddress+headerSize
	if isAfterHeader && !l.overlaps(linkAddress, linkAddress+headerSize) {
		r.Start, r.Limit, r.Offset = linkAddress, linkAddress+headerSize, 0
		lines = slices.Insert(lines, 0, r.Line())
	}
	return lines
}

func (l layout) overlaps(start, limit uint64) bool {
	return slices.ContainsFunc(l, func(r region) bool { return r.Start < limit && start < r.Limit })
}
