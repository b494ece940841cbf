package debuginfo

import (
	"iter"
	"slices"

	"github.com/profpipe/profpipe/internal/machine/span"
)

// coverage maps code to the offsets of the units that describe it.
type coverage = span.Store[span.Index[uint64]]

func (d *DWARF) newCoverage(spans iter.Seq[span.Span[uint64]]) *coverage {
	failed := func(err error) { d.damagedf("its address ranges cannot be sorted: %w", err) }
	table := func(index span.Index[uint64]) (span.Index[uint64], int) {
		index = slices.Clone(index) // without spare room
		index.Sort()
		return index, index.Size() + d.file.HeldSize() // what is cached of a file keeps that alive
	}
	return span.NewStore(span.Source[span.Index[uint64]]{Spans: spans, Table: table, Failed: failed})
}

// maxClaims bounds the units that are tried for one address. Every unit that
// instantiated a template may claim it, and the linker kept the first one's.
const maxClaims = 16

// appendUnitsCovering appends the offsets of the units that claim an address, in order.
func (d *DWARF) appendUnitsCovering(offsets []uint64, address uint64) []uint64 {
	for _, c := range [...]*coverage{d.listed, d.unlisted} {
		index := c.Around(address)
		for i := range index.Holding(address) {
			offsets = append(offsets, index[i].Value)
		}
		if len(offsets) > 0 {
			break
		}
	}
	slices.Sort(offsets)
	offsets = slices.Compact(offsets)
	return offsets[:min(len(offsets), maxClaims)]
}

// listedRanges yields the ranges of .debug_aranges.
func (d *DWARF) listedRanges(yield func(span.Span[uint64]) bool) {
	aranges := d.file.Section(".debug_aranges")
	var size uint64
	for start := uint64(0); ; start += size {
		size = d.extent(aranges, start)
		if size == 0 {
			return
		}
		w := d.window(aranges, start, start+size)
		var r span.Span[uint64]
		var addressSize, segmentSize int
		readHeader := func() {
			_, offsetSize := w.InitialLength()
			w.Skip(2) // the version
			r.Value = w.Unsigned(offsetSize)
			addressSize = int(w.Byte())
			segmentSize = int(w.Byte())
			w.Skip((start - w.position()) & uint64(2*addressSize-1)) // to a multiple of a pair's size
		}
		readPair := func() {
			r.Start = w.Unsigned(addressSize)
			r.Limit = r.Start + w.Unsigned(addressSize)
		}
		if !w.decode(readHeader) || addressSize != 4 && addressSize != 8 || segmentSize != 0 {
			continue
		}
		for w.decode(readPair) {
			if d.isCode(r.Start) && !yield(r) {
				return
			}
		}
	}
}

// unlistedRanges yields the code of the units that .debug_aranges leaves out, as clang does all of its own.
func (d *DWARF) unlistedRanges(yield func(span.Span[uint64]) bool) {
	isListed := map[uint64]bool{}
	for r := range d.listedRanges {
		isListed[r.Value] = true
	}
	d.rangesLeft = 4*(d.ranges.Size()+d.rnglists.Size()) + d.info.Size()
	var ranges []addressRange
	for _, offset := range d.allUnits() {
		if isListed[offset] {
			continue
		}
		u := d.readUnit(offset, bases{})
		if u == nil {
			continue
		}
		ranges = u.appendRanges(ranges[:0], &u.root)
		for _, r := range ranges {
			if !yield(span.Span[uint64]{Start: r.start, Limit: r.limit, Value: offset}) {
				return
			}
		}
	}
}
