package jit

import (
	"bufio"
	"encoding/binary"
	"iter"
	"maps"
	"slices"
	"sort"
)

// listing is one code in one cell.
type listing struct {
	cell cell
	id   codeID
}

func (l listing) before(other listing) bool {
	return l.cell < other.cell || l.cell == other.cell && l.id < other.id
}

const (
	listingSize     = 16
	listingsPerPage = archivePage / listingSize
)

// run is listings in the archive, sorted by cell and then by ID.
type run struct {
	archive *archive
	offset  int64
	count   int
	firsts  []listing // of each page
}

// sortedListings yields the listings of cells that are in memory.
func sortedListings(cells map[cell][]codeID) iter.Seq[listing] {
	return func(yield func(listing) bool) {
		for _, at := range slices.Sorted(maps.Keys(cells)) {
			for _, id := range cells[at] {
				if !yield(listing{at, id}) {
					return
				}
			}
		}
	}
}

func (a *archive) writeRun(sorted iter.Seq[listing]) (r run, ok bool) {
	r.archive = a
	r.offset, ok = a.begin()
	if !ok {
		return r, false
	}
	for l := range sorted {
		if r.count%listingsPerPage == 0 {
			r.firsts = append(r.firsts, l)
		}
		a.writeWords(uint64(l.cell), uint64(l.id))
		r.count++
	}
	return r, a.end()
}

func decodeListing(data []byte) listing {
	return listing{cell(binary.LittleEndian.Uint64(data)), codeID(binary.LittleEndian.Uint64(data[8:]))}
}

func (r *run) at(i int) listing {
	offset := r.offset + int64(i)*listingSize
	return decodeListing(r.archive.page(offset)[offset%archivePage:])
}

// search returns the position of the first listing that is not before l.
func (r *run) search(l listing) int {
	number := sort.Search(len(r.firsts), func(i int) bool { return !r.firsts[i].before(l) }) - 1
	if number < 0 {
		return 0
	}
	first := number * listingsPerPage
	page := r.archive.page(r.offset + int64(number)*archivePage)
	return first + sort.Search(min(listingsPerPage, r.count-first), func(i int) bool {
		return !decodeListing(page[i*listingSize:]).before(l)
	})
}

// runReader reads a run in order, past the cache.
type runReader struct {
	archive *archive
	in      *bufio.Reader
	left    int // with current
	current listing
}

func (r *run) reader() *runReader {
	in := r.archive.stream(r.offset, int64(r.count)*listingSize)
	reader := &runReader{archive: r.archive, in: in, left: r.count + 1}
	reader.advance()
	return reader
}

func (r *runReader) advance() {
	r.left--
	if r.left == 0 {
		return
	}
	data, err := r.in.Peek(listingSize)
	if err != nil {
		r.archive.err, r.left = err, 0
		return
	}
	r.current = decodeListing(data)
	_, _ = r.in.Discard(listingSize) // they are in the buffer
}

// merged yields the listings of two runs in order.
func merged(a, b *run) iter.Seq[listing] {
	return func(yield func(listing) bool) {
		first, second := a.reader(), b.reader()
		for first.left > 0 || second.left > 0 {
			next := first
			if first.left == 0 || second.left > 0 && second.current.before(first.current) {
				next = second
			}
			if !yield(next.current) {
				return
			}
			next.advance()
		}
	}
}
