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

	// The inlined functions that await their frame.
	inlined      []wire.Line
	inlinedSite  knownSite
	levelBefore  level  // of the frame before the last
	lastNumber   uint64 // on the last line
	lastIsSource bool   // the last line has had its source line
}

func (b *stackBuilder) start() {
	b.frames, b.inlined, b.level = b.frames[:0], b.inlined[:0], noLevel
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

// addKnown adds lines of a call chain for as long as they are in the cache, and
// returns how many were. This loop reads nearly all of a large input.
func (b *stackBuilder) addKnown(lines []scannedLine) int {
	for i := range lines {
		if !b.addCached(lines[i].fingerprint) {
			return i
		}
	}
	return len(lines)
}

// addCached adds a site if the cache has it.
func (b *stackBuilder) addCached(key fingerprint) bool {
	if key.check == 0 {
		return false
	}
	known := b.cache.find(key)
	if len(b.inlined) > 0 && known.key == key && known.number != b.inlinedSite.number {
		b.endInlined()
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
	if p == inChain && !b.addresses && !s.isAddress && !s.inObject.Known && provesAddresses(b.objectOf(&s).Object, s.number.Value) {
		b.addresses = true
		b.cache.reset()
		for i, id := range b.frames {
			b.frames[i] = b.asAddress(id)
		}
	}
	if len(b.inlined) > 0 && s.number.Value != b.inlinedSite.number {
		b.endInlined()
	}
	known := knownSite{key: key, number: s.number.Value, siteTraits: siteTraits{b.levelOf(&s), s.inlined, s.hasObject}}
	role := b.role(known.level)
	known.frames[role] = b.frame(&s, p, role == 1)
	if key.check != 0 && !s.guessed {
		b.cache.store(known)
	}
	b.push(&known, known.frames[role])
	return true
}

func (b *stackBuilder) push(known *knownSite, frame wire.FrameID) {
	b.lastNumber, b.lastIsSource = known.number, false
	if known.inlined {
		b.holdInlined(*known, frame)
		return
	}
	if len(b.inlined) > 0 {
		frame = b.withInlined(frame, true)
	}
	b.frames = append(b.frames, frame)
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

// withInlined returns frame with the inlined functions inside its own, or in place of it.
func (b *stackBuilder) withInlined(frame wire.FrameID, keepOwn bool) wire.FrameID {
	f := b.out.Tables().Frame(frame)
	if keepOwn && len(f.Lines) == 0 {
		b.inlined = append(b.inlined, wire.Line{})
	} else if keepOwn {
		b.inlined = append(b.inlined, f.Lines...)
	}
	f.Lines, b.inlined = b.inlined, b.inlined[:0]
	return b.out.AddFrame(f)
}

// endInlined makes a frame of inlined functions that no other line claims. Perf
// calls a function inlined, and omits its object, whenever DWARF and the symbol table spell it differently.
func (b *stackBuilder) endInlined() {
	b.frames = append(b.frames, b.withInlined(b.inlinedSite.frames[0], false))
	b.levelBefore, b.level = b.level, b.inlinedSite.level
}

// awaitsSource reports whether a source line could come next.
func (b *stackBuilder) awaitsSource() bool { return b.depth() > 0 && !b.lastIsSource }

// addSource gives the last line its place in the source code.
func (b *stackBuilder) addSource(source sourceLine) {
	b.lastIsSource = true
	if n := len(b.inlined); n > 0 {
		b.inlined[n-1] = b.withSource(b.inlined[n-1], source)
		return
	}
	last := &b.frames[len(b.frames)-1]
	if len(source.file) > 0 || source.line > 0 {
		f := b.out.Tables().Frame(*last)
		if b.lines = append(b.lines[:0], f.Lines...); len(b.lines) == 0 {
			b.lines = append(b.lines, wire.Line{})
		}
		b.lines[len(b.lines)-1] = b.withSource(b.lines[len(b.lines)-1], source)
		f.Lines = b.lines
		*last = b.out.AddFrame(f)
	}
	if source.inlined { // with srcline, the mark comes a line late
		b.holdInlined(knownSite{number: b.lastNumber, siteTraits: siteTraits{level: b.level}}, *last)
		b.frames, b.level = b.frames[:len(b.frames)-1], b.levelBefore
	}
}

func (b *stackBuilder) finish() []wire.FrameID {
	if len(b.inlined) > 0 {
		b.endInlined()
	}
	return b.frames
}
