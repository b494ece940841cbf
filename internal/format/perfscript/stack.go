package perfscript

import "github.com/profpipe/profpipe/wire"

// level is the side of the system call on which a frame is.
type level uint8

const (
	noLevel level = iota // before the first frame
	userLevel
	kernelLevel
)

// stackBuilder gathers the frames of one sample. Perf prints each inlined
// function on a line of its own, with the address of the frame that holds it.
type stackBuilder struct {
	definer
	frames []wire.FrameID
	level  level // of the last of frames
	// hasObject tells whether the last line, inlined ones aside, named an object.
	hasObject bool
	parsed    int // bytes of text that may have been added to the stream's tables

	lineFrames lineFrames
	plainFrame wire.FrameID // the entry of lineFrames for the line in hand

	// The inlined functions that await their frame.
	inlined      []wire.Line
	claimed      bool // the last of frames holds them, unless its source line marks it as inlined too
	inlinedSite  knownSite
	levelBefore  level  // of the frame before the last
	lastNumber   uint64 // on the last line
	lastIsSource bool   // the last line has had its source line
}

func (b *stackBuilder) start() {
	b.frames, b.inlined, b.level = b.frames[:0], b.inlined[:0], noLevel
	b.claimed, b.parsed = false, 0
}

// forget drops all that holds IDs, or that depends on how text is read.
func (b *stackBuilder) forget() {
	b.definer.forget()
	clear(b.lineFrames)
}

func (b *stackBuilder) depth() int { return len(b.frames) + len(b.inlined) }

// role returns which of a knownSite's frames comes next. The first frame on each
// side of the system call is where code was stopped; all others are return addresses.
func (b *stackBuilder) role(l level) int {
	if l == b.level {
		return 1
	}
	return 0
}

// addCached adds a site if the cache has it.
func (b *stackBuilder) addCached(key fingerprint) bool {
	if key.check == 0 {
		return false
	}
	known := b.cache.find(key)
	if len(b.inlined) > 0 && known.key == key {
		b.settleBefore(known.number)
	}
	frame := known.frames[b.role(known.level)]
	if frame != 0 {
		b.push(known, frame)
	}
	return frame != 0
}

// add adds a site, and reports whether text is one. Unless key is zero, it goes into the cache.
func (b *stackBuilder) add(text []byte, key fingerprint, p place) bool {
	if b.addCached(key) {
		return true
	}
	s, ok := parseSite(text, b.hasObject)
	if !ok {
		return false
	}
	if p == inChain && !b.addresses && !s.isAddress && !s.inObject.Known &&
		provesAddresses(b.objectOf(&s).Object, s.number.Value) {
		b.addresses = true
		b.cache.reset()
		clear(b.lineFrames)
		for i, id := range b.frames {
			b.frames[i] = b.asAddress(id)
		}
	}
	if len(b.inlined) > 0 {
		b.settleBefore(s.number.Value)
	}
	b.parsed += len(text)
	known := knownSite{key: key, number: s.number.Value, siteTraits: siteTraits{b.levelOf(&s), s.inlined, s.hasObject}}
	role := b.role(known.level)
	if frame := b.frame(&s, p, role == 1); key.check != 0 && !s.guessed && b.cache.maxSlots > 0 {
		known.frames[role] = b.out.AppendFrame(frame)
		b.cache.store(known)
	} else {
		known.frames[role] = b.out.AddFrame(frame)
	}
	b.push(&known, known.frames[role])
	if s.guessed {
		b.plainFrame = 0
	}
	return true
}

func (b *stackBuilder) push(known *knownSite, frame wire.FrameID) {
	b.lastNumber, b.lastIsSource = known.number, false
	if known.inlined {
		b.holdInlined(*known, frame)
		return
	}
	b.frames, b.claimed = append(b.frames, frame), len(b.inlined) > 0
	if !b.claimed && known.hasObject == b.hasObject {
		b.plainFrame = frame
	}
	b.levelBefore, b.level, b.hasObject = b.level, known.level, known.hasObject
}

func (b *stackBuilder) holdInlined(known knownSite, frame wire.FrameID) {
	known.frames[0] = frame
	b.inlinedSite = known
	if lines := b.out.Tables().Frame(frame).Lines; len(lines) > 0 {
		b.inlined = append(b.inlined, lines...)
	} else {
		b.inlined = append(b.inlined, wire.Line{})
	}
}

// settleBefore puts the inlined functions into their frame, unless a line with this number continues them.
func (b *stackBuilder) settleBefore(number uint64) {
	if b.claimed || number != b.inlinedSite.number {
		b.settle()
	}
}

// settle puts the inlined functions into their frame. They may be all of it: perf calls a
// function inlined, and omits its object, whenever DWARF and the symbol table spell it differently.
func (b *stackBuilder) settle() {
	if b.claimed {
		b.holdInlined(knownSite{}, b.frames[len(b.frames)-1])
		b.frames = b.frames[:len(b.frames)-1]
	} else {
		b.levelBefore, b.level = b.level, b.inlinedSite.level
	}
	f := b.out.Tables().Frame(b.inlinedSite.frames[0])
	f.Lines, b.inlined, b.claimed = b.inlined, b.inlined[:0], false
	b.frames = append(b.frames, b.out.AddFrame(f))
}

// awaitsSource reports whether a source line could come next.
func (b *stackBuilder) awaitsSource() bool { return b.depth() > 0 && !b.lastIsSource }

// addSource gives the last line its place in the source code.
func (b *stackBuilder) addSource(source sourceLine) {
	b.lastIsSource, b.parsed = true, b.parsed+len(source.file)
	if n := len(b.inlined); n > 0 && !b.claimed {
		b.inlined[n-1] = b.withSource(b.inlined[n-1], source)
		return
	}
	last := &b.frames[len(b.frames)-1]
	if len(source.file) > 0 || source.line > 0 {
		f := b.out.Tables().Frame(*last)
		b.lines = append(b.lines[:0], f.Lines...)
		if len(b.lines) == 0 {
			b.lines = append(b.lines, wire.Line{})
		}
		b.lines[len(b.lines)-1] = b.withSource(b.lines[len(b.lines)-1], source)
		f.Lines = b.lines
		*last = b.out.AddFrame(f)
	}
	if source.inlined { // with srcline, the mark comes a line late
		b.holdInlined(knownSite{number: b.lastNumber, siteTraits: siteTraits{level: b.level}}, *last)
		b.frames, b.level, b.claimed = b.frames[:len(b.frames)-1], b.levelBefore, false
	}
}

func (b *stackBuilder) finish() []wire.FrameID {
	if len(b.inlined) > 0 {
		b.settle()
	}
	return b.frames
}
