package debuginfo

import (
	"github.com/profpipe/profpipe/internal/machine/cache"
	"github.com/profpipe/profpipe/internal/machine/span"
)

// Once the cache has proved too small, the results of passes over whole units also go to a temporary file.

// outlineKey is a unit and its skeleton. A .dwo file may itself leave the cache, so the linked file keeps the keys.
type outlineKey struct{ linked, own uint64 }

type shelvedOutline struct {
	functions              cache.Shelved[span.Span[uint64]]
	copies                 cache.Shelved[outOfLine]
	bookmarks              cache.Shelved[bookmark]
	parents                cache.Shelved[uint64]
	damaged, hasParameters bool
}

// isWorthShelving leaves out small units and tables, which are read again as quickly as they are fetched.
func isWorthShelving(size uint64) bool { return size > 16<<10 && cache.Tables.HasOverflowed() }

func (u *unit) shelveOutline(o *outline) {
	if !isWorthShelving(u.limit - u.offset) {
		return
	}
	d := u.linked.dwarf
	if d.shelvedOutlines == nil {
		d.shelvedOutlines = map[outlineKey]shelvedOutline{}
	}
	d.shelvedOutlines[outlineKey{u.linked.offset, u.offset}] = shelvedOutline{
		functions: cache.Shelve(o.functions), copies: cache.Shelve(o.copies),
		bookmarks: cache.Shelve(o.bookmarks), parents: cache.Shelve(o.parents),
		damaged: o.damaged, hasParameters: o.hasParameters,
	}
}

// fetchOutline returns nil unless the outline was shelved.
func (u *unit) fetchOutline() *outline {
	s, found := u.linked.dwarf.shelvedOutlines[outlineKey{u.linked.offset, u.offset}]
	if !found {
		return nil
	}
	functions, hasFunctions := s.functions.Fetch()
	copies, hasCopies := s.copies.Fetch()
	bookmarks, hasBookmarks := s.bookmarks.Fetch()
	parents, hasParents := s.parents.Fetch()
	if !hasFunctions || !hasCopies || !hasBookmarks || !hasParents {
		return nil
	}
	return &outline{
		functions: functions, copies: copies, bookmarks: bookmarks, parents: parents,
		damaged: s.damaged, hasParameters: s.hasParameters,
	}
}

func (t *lineTable) shelveIndex() {
	if !isWorthShelving(t.limit - t.offset) {
		return
	}
	d := t.unit.dwarf
	if d.shelvedLines == nil {
		d.shelvedLines = map[uint64]cache.Shelved[span.Span[stretch]]{}
	}
	d.shelvedLines[t.offset] = cache.Shelve(t.stretches)
}

// fetchIndex reports whether the table's stretches were shelved, and are now back.
func (t *lineTable) fetchIndex() bool {
	s, found := t.unit.dwarf.shelvedLines[t.offset]
	if !found {
		return false
	}
	stretches, ok := s.Fetch()
	if ok {
		t.stretches = stretches
	}
	return ok
}
