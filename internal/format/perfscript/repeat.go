package perfscript

import (
	"bytes"
	"slices"

	"github.com/profpipe/profpipe/wire"
)

// Most call chains end as one that was printed shortly before: a sample moves only its innermost
// frames. Much as a compressor would, the scanner finds such ends by comparing text in one piece,
// and the parser copies their frames. Neither then splits, hashes or looks up those lines.

// repeat stands for lines that equal earlier ones of the same chunk, as does the line before each.
// They run to the end of a call chain.
type repeat struct {
	from  uint32 // the number in the chunk of the first earlier line, from 0
	lines uint32
}

// position is the start of a line in a chunk.
type position struct{ offset, line uint32 }

// repeatFinder remembers where the frames of a chunk were last seen.
type repeatFinder struct {
	seen   [1 << 12]sighting // by fingerprint
	chains []position        // the end of each call chain so far, or zero if no blank line ends it
	open   bool              // some line has been seen of the chain after those
}

type sighting struct {
	key   uint32   // more of the fingerprint
	chain uint32   // its index in chains, plus one
	next  position // of the line after it
}

func (f *repeatFinder) reset() {
	clear(f.seen[:])
	f.chains, f.open = f.chains[:0], false
}

// endChain notes a line that is no frame.
func (f *repeatFinder) endChain(at position, isBlank bool) {
	if !f.open {
		return
	}
	if !isBlank {
		at = position{}
	}
	f.chains, f.open = append(f.chains, at), false
}

// find notes a frame, and reports whether the text from next on repeats what followed it last time.
func (f *repeatFinder) find(text []byte, key fingerprint, start uint32, next position) (r repeat, length uint32) {
	slot := &f.seen[key.low%uint32(len(f.seen))]
	last := *slot
	*slot = sighting{key.high, uint32(len(f.chains)) + 1, next}
	f.open = true
	if last.key != key.high || last.chain == 0 || int(last.chain) > len(f.chains) {
		return repeat{}, 0
	}
	end, ownLength := f.chains[last.chain-1], next.offset-start
	if end.offset <= last.next.offset || last.next.offset < ownLength ||
		!bytes.HasPrefix(text[start:], text[last.next.offset-ownLength:end.offset+uint32(len("\n"))]) {
		return repeat{}, 0
	}
	return repeat{last.next.line, end.line - last.next.line}, end.offset - last.next.offset
}

// lineFrames holds the frame that each line of a chunk gave. It has 0 for a line that gave none,
// or whose frame depended on more than the line before, as an inlined function's does.
type lineFrames []wire.FrameID

// repeated returns the frames of a repeat that comes next, or nil if its lines must be read.
func (l lineFrames) repeated(r repeat) []wire.FrameID {
	withLineBefore := l[r.from-1 : r.from+r.lines]
	if l[len(l)-1] == 0 || slices.Contains(withLineBefore, 0) {
		return nil
	}
	return withLineBefore[1:]
}
