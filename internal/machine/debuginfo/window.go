package debuginfo

import (
	"github.com/profpipe/profpipe/internal/machine/cursor"
	"github.com/profpipe/profpipe/internal/machine/object"
)

// window is a cursor over a part of a section that is never in memory whole. It
// shows about one page. A parser decodes an item, and if that ran out of the window,
// calls [window.retry] and decodes the item again.
type window struct {
	cursor.Cursor
	section *object.Section
	start   uint64 // the offset of Data in the section
	limit   uint64 // the offset at which the part ends
}

// maxItem bounds one entry, string or operation, so that a damaged length cannot take all memory.
const maxItem = 2 << 20

// newWindow returns a little-endian window on the part of a section from start up to limit.
func newWindow(section *object.Section, start, limit uint64) window {
	w := window{section: section, start: start, limit: min(limit, section.Size())}
	w.show(start, pageEnd(start))
	return w
}

func (d *DWARF) window(section *object.Section, start, limit uint64) window {
	w := newWindow(section, start, limit)
	w.BigEndian = d.bigEndian
	return w
}

func pageEnd(offset uint64) uint64 { return (offset/object.PageSize + 1) * object.PageSize }

func (w *window) show(start, end uint64) {
	w.start = start
	w.Data = w.section.Bytes(start, min(end, w.limit)-start)
	w.At = 0
	w.Failed = false
}

// position returns the offset in the section of the next byte.
func (w *window) position() uint64 { return w.start + uint64(w.At) }

func (w *window) atEnd() bool { return w.position() >= w.limit }

// retry reports whether the item at an offset ran out of the window, which now starts there and shows more.
// If it reports false and the window has failed, the item is damaged.
func (w *window) retry(item uint64) bool { return w.Failed && w.widen(item) }

func (w *window) widen(item uint64) bool {
	const step = 256
	shown := w.start + uint64(len(w.Data))
	if shown >= w.limit || shown-item > maxItem {
		return false
	}
	end := pageEnd(item)
	if end <= shown { // the item straddles two pages, and is copied
		end = shown + max(step, shown-item)
	}
	w.show(item, end)
	w.Failed = w.Data == nil
	return !w.Failed
}

// decode calls parse until the window has held all of the item, and reports whether that was whole.
func (w *window) decode(parse func()) bool {
	if w.Failed {
		return false
	}
	item := w.position()
	parse()
	for w.retry(item) {
		parse()
	}
	return !w.Failed
}

// extent returns the size, with its header, of the unit or table that starts at an offset, or 0 if it is not whole.
func (d *DWARF) extent(section *object.Section, offset uint64) uint64 {
	const longestLength = 12
	if offset >= section.Size() {
		return 0
	}
	rest := section.Size() - offset
	c := d.cursor(section.Bytes(offset, min(longestLength, rest)))
	length, _ := c.InitialLength()
	if c.Failed || length > rest-uint64(c.At) {
		return 0
	}
	return length + uint64(c.At)
}

func (d *DWARF) cursor(data []byte) cursor.Cursor {
	return cursor.Cursor{Data: data, BigEndian: d.bigEndian}
}

// number reads one number of a table.
func (d *DWARF) number(section *object.Section, offset uint64, size int) (uint64, bool) {
	c := d.cursor(section.Bytes(offset, uint64(size)))
	return c.Unsigned(size), !c.Failed
}
