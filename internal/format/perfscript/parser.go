package perfscript

import (
	"bytes"

	"github.com/profpipe/profpipe/internal/format/ingest"
)

// state tells what the lines so far have left open.
type state uint8

const (
	between     state = iota
	afterHeader       // a sample has begun, and may be whole
	inCallChain
	afterRecord // a side-band record may go on over more lines
)

// parser decides what each line is, and makes samples of them.
type parser struct {
	job      *ingest.Job
	number   int64 // of the last line
	unended  int64 // the number of the last line, if it has no newline
	state    state
	sampler  sampler
	stack    stackBuilder
	messages messages
	mappings mappings

	usual      fields // of the last header, or before the first as the layout has them
	sawHeader  bool
	sawSources bool
	sawChains  bool
	last       shape // of the sample that is open, or else the last one
	chained    bool  // the sample before that had a call chain, if only an empty one
	blanks     int   // since the last call chain, in text with no headers

	// held is a line that is a header only if a call chain follows.
	held       []byte
	heldNumber int64
	// doubtful marks a call chain at the top of the text. Its header may have been cut off, or there may be none.
	doubtful bool
}

// shape is how a sample was laid out.
type shape struct {
	padded bool // so no call chain is expected
	bare   bool // nothing follows its last field
	tabbed bool // its call chain is indented as perf does it
	// payloadOnly is set if a tracepoint's payload opens the line, as under -F trace. Any text may then be a sample.
	payloadOnly bool
}

func newParser(j *ingest.Job, l layout) *parser {
	p := &parser{job: j, usual: l.fields, sampler: newSampler(j), mappings: mappings{out: j.Out}}
	p.stack = stackBuilder{definer: newDefiner(j.Out, j.Memory), hasObject: !l.noObjects}
	p.stack.addresses = l.addresses
	return p
}

// prefetchLines is how many lines have their cache slots fetched together.
const prefetchLines = 64

func (p *parser) chunk(c *chunk) error {
	p.stack.lineFrames = p.stack.lineFrames[:0]
	for i := range c.lines {
		if i%prefetchLines == 0 {
			p.stack.cache.prefetch(c.lines[i:min(i+prefetchLines, len(c.lines))])
		}
		var err error
		switch scanned := &c.lines[i]; {
		case scanned.repeat.lines > 0:
			err = p.repeat(scanned.repeat, c.line(i))
		case !p.knownFrame(scanned.fingerprint):
			err = p.unknownLine(c.line(i))
		}
		if err != nil {
			return err
		}
	}
	return p.checkSize()
}

// knownFrame reads the next line, and reports that it did, if that is a frame that the cache has.
func (p *parser) knownFrame(key fingerprint) bool {
	if key.check == 0 || !p.expectsFrame() {
		return false
	}
	added := p.stack.addCached(key)
	if !added {
		return false
	}
	p.state, p.last.tabbed = inCallChain, true
	p.endLine()
	p.number++
	return true
}

func (p *parser) unknownLine(raw []byte) error {
	p.number++
	isPlain := raw[0] == '\t' && p.expectsFrame()
	err := p.line(raw)
	if !isPlain {
		p.stack.plainFrame = 0
	}
	p.endLine()
	return err
}

// endLine notes the frame that a line gave, for the repeats of it.
func (p *parser) endLine() {
	p.stack.lineFrames = append(p.stack.lineFrames, p.stack.plainFrame)
	p.stack.plainFrame = 0
}

func (p *parser) repeat(r repeat, text []byte) error {
	if frames := p.stack.lineFrames.repeated(r); frames != nil {
		p.stack.frames = append(p.stack.frames, frames...)
		p.stack.lineFrames = append(p.stack.lineFrames, frames...)
		p.number += int64(len(frames))
		return nil
	}
	for raw := range bytes.Lines(text) {
		if p.knownFrame(p.stack.cache.hasher.of(raw, inChain)) {
			continue
		}
		if err := p.unknownLine(raw); err != nil {
			return err
		}
	}
	return nil
}

// expectsFrame reports whether a line of a call chain would simply be added to the stack.
func (p *parser) expectsFrame() bool {
	return (p.state == inCallChain || p.state == afterHeader && p.stack.depth() == 0) &&
		!p.messages.active && p.heldNumber == 0 && p.blanks == 0
}

// line reads one line, given with its newline.
func (p *parser) line(raw []byte) error {
	line := raw[:len(raw)-1]
	verdict := p.messages.take(line)
	if verdict == graveMessage {
		p.job.Log.Repeatf("%s: line %d: perf warned: %.200s", p.job.Name, p.number, line)
	}
	if verdict != notMessage {
		return nil
	}
	if len(p.messages.broken) > 0 {
		line, raw = p.messages.mend(line), nil
	}
	switch {
	case len(line) == 0:
		return p.blank()
	case p.usual == hasComm && (string(line) == " " || len(line) == commWidth+1 && len(trimEnd(line)) == 0):
		return p.header(&header{fields: hasComm, padded: len(line) > 1}, line) // of a thread with an empty comm
	case len(trimEnd(line)) == 0:
		return p.blank()
	case line[0] == '\t':
		return p.indented(line, raw)
	}
	var h header
	if p.sampler.recognise(line, &h) {
		return p.header(&h, line)
	}
	h = parseHeader(line, p.usual)
	if line[0] == '#' {
		return p.comment(&h, line)
	}
	return p.unindented(&h, line, raw)
}

func (p *parser) blank() error {
	p.dropHeld()
	if !p.sawHeader && p.sawChains {
		p.blanks++
		return nil // what follows decides whether there are headers
	}
	if p.state == afterHeader {
		p.state = inCallChain // an empty one
	}
	return p.endSample()
}

func (p *parser) indented(line, raw []byte) error {
	if p.state == afterRecord || isDetail(line) {
		return nil
	}
	if !isHex(wordAt(line, 0).text) {
		return p.trailerOrUnparsed(line)
	}
	return p.frame(line, raw)
}

// unindented reads a line that does not begin with a tab. That is a header,
// unless it continues a sample: editors and web pages turn tabs into spaces, or drop them.
func (p *parser) unindented(h *header, line, raw []byte) error {
	open := p.state == afterHeader || p.state == inCallChain
	accepted := p.accepts(h)
	if p.last.payloadOnly && !accepted && p.state == afterHeader {
		*h, accepted = header{tail: line}, true
	}
	first := wordAt(line, 0)
	canBeFrame := isHex(first.text) && !h.firmTime && !h.isRecord
	inUntabbedChain := p.state == inCallChain && !p.last.tabbed && p.blanks == 0
	isWeakHeader := !accepted || !p.isUsual(h) && !h.fields.has(hasEvent)
	switch {
	case canBeFrame && inUntabbedChain && (isWeakHeader || endsInObject(line)):
		return p.frame(line, raw)
	case accepted && (h.firmTime || line[0] == '|' && h.firmID && h.fields == p.usual):
		// It is a header, even if its comm looks like source code.
	case open && hasPrefix(line, "  ") && !isBlank(line[2]) && p.sourceLine(line[2:]):
		return nil
	case canBeFrame && p.state == afterHeader && p.opensChain(h, line):
		return p.frame(line, raw)
	case isDetail(line), p.state == afterRecord && !accepted && hasSuffix(wordAt(line, first.end).text, "bytes:"):
		return nil
	case p.mayHaveTrailer(h) && p.trailer(line):
		return p.endChain()
	}
	switch {
	case accepted:
		return p.header(h, line)
	case canBeFrame && p.heldNumber != 0 && (!p.sawHeader && !hasSuffix(line, " ") || endsInObject(line)):
		return p.frame(line, raw)
	case p.state != inCallChain && (h.trust == likely || h.trust == possible && !p.sawHeader):
		p.dropHeld()
		p.held, p.heldNumber = append(p.held[:0], line...), p.number
		return nil
	}
	return p.unparsed(line)
}

// accepts reports whether a line is enough like a header, given the lines before it.
func (p *parser) accepts(h *header) bool {
	isFirst := !p.sawHeader && !p.sawChains
	return h.trust == certain || h.trust >= possible && p.isUsual(h) || h.trust == likely && isFirst
}

// mayHaveTrailer reports whether the line that gave h stands where a call chain, even an empty one, could end.
func (p *parser) mayHaveTrailer(h *header) bool {
	if p.state == inCallChain {
		return p.blanks == 0
	}
	// Where samples open with some field, a line that has none is no sample, even after a payload.
	return p.state == afterHeader && (p.last.bare || p.usual != 0) && !p.last.padded && h.fields == 0
}

func (p *parser) isUsual(h *header) bool {
	return (p.sawHeader || p.usual != 0) && h.fields.like(p.usual)
}

// opensChain reports whether a line that begins with a number is the first frame
// of the open sample, and not the next sample.
func (p *parser) opensChain(h *header, line []byte) bool {
	if p.usual == 0 || p.last.padded && p.stack.depth() > 0 {
		return false
	}
	if front, _ := cutTrailer(line); len(front) == 0 {
		return false
	}
	if h.firmID && h.fields == p.usual && !p.last.bare && !p.usual.has(hasEvent) {
		return false // it has a payload too
	}
	return !p.isUsual(h) || h.trust == notHeader || h.trust == possible && !hasSuffix(line, " ") && !p.last.padded
}

func (p *parser) unparsed(line []byte) error {
	p.dropHeld()
	p.skip(p.number, line)
	if p.state == afterRecord || p.state == afterHeader && p.last.padded && p.stack.depth() > 0 {
		return p.endSample() // the line may be a damaged header, whose frames are not this sample's
	}
	return nil
}

func (p *parser) skip(number int64, line []byte) {
	if number == p.unended && p.sawHeader {
		p.warnCut("that line was left out")
	} else {
		p.job.Unparsed(number, line)
	}
}

func (p *parser) dropHeld() {
	if p.heldNumber != 0 {
		p.skip(p.heldNumber, p.held)
		p.heldNumber = 0
	}
}
