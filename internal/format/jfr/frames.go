package jfr

import (
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// frameKey is a frame as the file has it.
type frameKey struct{ method, how, line uint64 }

type frame struct {
	id      wire.FrameID
	unnamed bool
}

// framePlace is a place in [frameMemo.keys].
type framePlace uint32

// frameMemo defines each frame once. A file spells it out in every stack, so this is asked millions of times.
// With a [spill.Numbering], whose hash is general, reading takes an eighth longer.
type frameMemo struct {
	keys   []frameKey
	index  spill.Index
	frames *wire.Cache[framePlace, frame]
}

// mostFrames bounds the memo, which only saves work.
const mostFrames = 1 << 15

func (m *frameMemo) get(method, how, line uint64) frame {
	if len(m.keys) == mostFrames {
		m.keys = m.keys[:0]
		m.index.Reset()
		m.frames.Reset()
	}
	hash, next := spill.Mix(spill.Mix(spill.Seed, method), line<<32^how), uint32(len(m.keys))
	place := m.index.Intern(hash, next, func(i uint32) bool {
		key := &m.keys[i]
		return key.method == method && key.how == how && key.line == line
	})
	if place == next {
		m.keys = append(m.keys, frameKey{method, how, line})
	}
	return m.frames.Get(framePlace(place))
}
