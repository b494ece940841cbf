package unwind

import (
	"debug/elf"
	"slices"
)

// codeWindow reads the instructions of a binary. It keeps the last piece, since reads come close together.
type codeWindow struct {
	binary *elf.File
	start  uint64 // the file offset of data
	data   []byte
}

// segmentAt returns the executable segment that holds a file offset, or nil.
func (w *codeWindow) segmentAt(offset uint64) *elf.Prog {
	for _, p := range w.binary.Progs {
		if p.Type == elf.PT_LOAD && p.Flags&elf.PF_X != 0 && offset-p.Off < p.Filesz {
			return p
		}
	}
	return nil
}

// at returns the code from a file offset on, or less where its segment ends. It is good until the next call.
func (w *codeWindow) at(offset, size uint64) []byte {
	const behind, least = 32, 256
	if offset < w.start || offset-w.start+size > uint64(len(w.data)) {
		segment := w.segmentAt(offset)
		if segment == nil {
			return nil
		}
		w.start = offset - min(behind, offset-segment.Off)
		wanted := int(max(behind+size, least))
		w.data = slices.Grow(w.data[:0], wanted)[:wanted]
		n, _ := segment.ReadAt(w.data, int64(w.start-segment.Off)) // short at the segment's end
		w.data = w.data[:n]
	}
	rest := w.data[min(offset-w.start, uint64(len(w.data))):]
	return rest[:min(size, uint64(len(rest)))]
}

// before returns the code that ends at a file offset.
func (w *codeWindow) before(offset, size uint64) []byte {
	segment := w.segmentAt(offset - 1)
	if segment == nil {
		return nil
	}
	size = min(size, offset-segment.Off)
	return w.at(offset-size, size)
}
