package process

import (
	"iter"
	"slices"
	"sort"

	"github.com/profpipe/profpipe/wire"
)

// region places part of a file at the addresses [start, limit). Forked processes
// share it, so nothing in it changes but the ID that it has in the stream.
type region struct {
	start, limit, offset uint64
	file                 *file
	image                uint32 // which exec of its process made it
	belowAnchor          bool   // it is given to the kernel, but has no offsets

	mapping    wire.MappingID
	generation uint64 // in which mapping holds
}

func (r *region) holds(address uint64) bool { return address-r.start < r.limit-r.start }

// part returns the piece of r from start to limit.
func (r *region) part(start, limit uint64) *region {
	return &region{start: start, limit: limit, offset: r.offset + start - r.start, file: r.file, image: r.image}
}

// pageSize is the most regions in a page.
const pageSize = 64

// space is a set of regions that do not overlap. They are sorted, and kept in
// pages that never change, so neither a fork nor a new region copies them all.
type space struct {
	pages [][]*region
	last  *region // that was found, and most likely the next
}

func (s *space) clone() space { return space{pages: slices.Clone(s.pages)} }

// pageOf returns the index of the first page that ends after the address.
func (s *space) pageOf(address uint64) int {
	return sort.Search(len(s.pages), func(i int) bool { return s.pages[i][len(s.pages[i])-1].limit > address })
}

// find returns the region that holds an address, or nil.
func (s *space) find(address uint64) *region {
	if s.last != nil && s.last.holds(address) {
		return s.last
	}
	return s.search(address)
}

func (s *space) search(address uint64) *region {
	i := s.pageOf(address)
	if i == len(s.pages) {
		return nil
	}
	page := s.pages[i]
	if r := page[sort.Search(len(page), func(i int) bool { return page[i].limit > address })]; r.start <= address {
		s.last = r
		return r
	}
	return nil
}

// overlapping yields the regions that have addresses in [start, limit).
func (s *space) overlapping(start, limit uint64) iter.Seq[*region] {
	return func(yield func(*region) bool) {
		for _, page := range s.pages[s.pageOf(start):] {
			for _, r := range page {
				if r.start >= limit || r.limit > start && !yield(r) {
					return
				}
			}
		}
	}
}

// replace cuts [start, limit) out of the regions, and puts those given in its place.
func (s *space) replace(start, limit uint64, with ...*region) {
	s.last = nil
	first := max(min(s.pageOf(start), len(s.pages)-1), 0)
	end := min(first+1, len(s.pages))
	for end < len(s.pages) && s.pages[end][0].start < limit {
		end++
	}
	var regions []*region
	if first < end {
		regions = make([]*region, 0, len(s.pages[first])+2)
	}
	for _, page := range s.pages[first:end] {
		for _, r := range page {
			if r.limit <= start {
				regions = append(regions, r)
				continue
			} else if r.start < start {
				regions = append(regions, r.part(r.start, start))
			}
			regions, with = append(regions, with...), nil
			if r.start >= limit {
				regions = append(regions, r)
			} else if r.limit > limit {
				regions = append(regions, r.part(limit, r.limit))
			}
		}
	}
	s.pages = slices.Replace(s.pages, first, end, paginate(append(regions, with...))...)
}

// paginate leaves room in the pages that it divides.
func paginate(regions []*region) [][]*region {
	if len(regions) == 0 {
		return nil
	} else if len(regions) <= pageSize {
		return [][]*region{regions}
	}
	half := len(regions) / 2
	return append(paginate(slices.Clone(regions[:half])), paginate(slices.Clone(regions[half:]))...)
}

// keepImage drops the regions of all execs but one.
func (s *space) keepImage(image uint32) {
	s.last = nil
	s.pages = paginate(slices.DeleteFunc(slices.Concat(s.pages...), func(r *region) bool { return r.image != image }))
}
