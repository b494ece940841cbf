package perfscript

import (
	"bytes"
	"fmt"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/ingest"
	"github.com/profpipe/profpipe/wire"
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
	state    state
	sampler  sampler
	stack    stackBuilder
	messages messages

	usual      fields // of the last header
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
	tabbed bool // its call chain is indented as perf does it
}

func newParser(j *ingest.Job) *parser {
	p := &parser{job: j, sampler: newSampler(j)}
	p.stack = stackBuilder{definer: newDefiner(j.Out, j.Memory), hasObject: true}
	return p
}

// prefetchLines is how many lines have their cache slots fetched together.
const prefetchLines = 64

func (p *parser) chunk(c *chunk) error {
	fetched := 0
	for i := 0; i < len(c.lines); {
		if i == fetched {
			fetched = min(i+prefetchLines, len(c.lines))
			p.stack.cache.prefetch(c.lines[i:fetched])
		}
		if c.lines[i].check != 0 && p.expectsFrame() {
			if n := p.stack.addKnown(c.lines[i:fetched]); n > 0 {
				p.state, p.last.tabbed, p.number = inCallChain, true, p.number+int64(n)
				i += n
				continue
			}
		}
		start := uint32(0)
		if i > 0 {
			start = c.lines[i-1].end
		}
		p.number++
		if err := p.line(c.text[start:c.lines[i].end]); err != nil {
			return err
		}
		i++
	}
	return p.checkSize()
}

// expectsFrame reports whether a line of a call chain would simply be added to the stack.
func (p *parser) expectsFrame() bool {
	return (p.state == inCallChain || p.state == afterHeader && p.stack.depth() == 0) &&
		!p.messages.active && p.heldNumber == 0 && p.blanks == 0
}

func (p *parser) checkSize() error {
	switch {
	case p.stack.depth() > wire.MaxStackDepth:
		return fmt.Errorf("line %d: the stack is deeper than the limit of %d frames", p.sampler.number, wire.MaxStackDepth)
	case len(p.messages.broken) > ingest.MaxLine:
		return ingest.LineTooLong(p.number)
	}
	return nil
}

// line reads one line, given with its newline.
func (p *parser) line(raw []byte) error {
	line := trimNewline(raw)
	if verdict := p.messages.take(line); verdict == graveMessage {
		p.job.Log.Repeatf("%s: line %d: perf warned: %.200s", p.job.Name, p.number, line)
		return nil
	} else if verdict == plainMessage {
		return nil
	}
	if len(p.messages.broken) > 0 {
		line, raw = p.messages.mend(line), nil
	}
	switch {
	case len(trimEnd(line)) == 0:
		return p.blank()
	case line[0] == '\t':
		return p.indented(line, raw)
	case line[0] == '#':
		return p.comment(line)
	}
	var h header
	if p.sampler.recognise(line, &h) {
		return p.header(&h, line)
	}
	h = parseHeader(line, p.usual)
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
	accepted := h.trust == certain || h.trust >= possible && p.isUsual(h) || h.trust == likely && !p.sawHeader && !p.sawChains
	canBeFrame := isHex(wordAt(line, 0).text) && !h.firmTime && !h.isRecord
	switch {
	case canBeFrame && p.state == inCallChain && !p.last.tabbed && p.blanks == 0 && (!accepted || endsInObject(line)):
		return p.frame(line, raw)
	case h.firmTime && accepted:
	case open && hasPrefix(line, "  ") && !isBlank(line[2]) && p.sourceLine(line[2:]):
		return nil
	case canBeFrame && p.state == afterHeader && p.opensChain(h, line):
		return p.frame(line, raw)
	case isDetail(line), p.state == afterRecord && !accepted && hasSuffix(wordAt(line, wordAt(line, 0).end).text, "bytes:"):
		return nil
	case (p.state == inCallChain && p.blanks == 0 || p.state == afterHeader && p.sawHeader && !p.last.padded && h.fields == 0) && p.trailer(line):
		return p.endChain()
	}
	switch {
	case accepted:
		return p.header(h, line)
	case canBeFrame && p.heldNumber != 0:
		return p.frame(line, raw)
	case p.state != inCallChain && (h.trust == likely || h.trust == possible && !p.sawHeader):
		p.dropHeld()
		p.held, p.heldNumber = append(p.held[:0], line...), p.number
		return nil
	}
	return p.unparsed(line)
}

func (p *parser) isUsual(h *header) bool { return p.sawHeader && h.fields.like(p.usual) }

// opensChain reports whether a line that begins with a number is the first frame
// of the open sample, and not the next sample.
func (p *parser) opensChain(h *header, line []byte) bool {
	if p.usual == 0 || p.last.padded && p.stack.depth() > 0 {
		return false
	}
	if front, _ := cutTrailer(line); len(front) == 0 {
		return false
	}
	return !p.isUsual(h) || h.trust == notHeader || h.trust == possible && !hasSuffix(line, " ") && !p.last.padded
}

func (p *parser) frame(line, raw []byte) error {
	if p.heldNumber != 0 {
		h := parseHeader(p.held, p.usual)
		p.heldNumber = 0
		if err := p.header(&h, p.held); err != nil {
			return err
		}
	}
	if !p.sawHeader && (p.state != inCallChain || p.blanks > 0) {
		if err := p.startBareChain(); err != nil {
			return err
		}
	}
	switch p.state {
	case afterHeader:
		p.stack.start() // what looked like the sampled frame was the addr field
	case inCallChain:
	default:
		return p.unparsed(line)
	}
	var key fingerprint
	if raw != nil {
		key = p.stack.cache.hasher.of(raw, inChain)
	}
	if !p.stack.add(line, key, inChain) {
		return p.unparsed(line)
	}
	p.state, p.sawChains, p.last.tabbed = inCallChain, true, line[0] == '\t'
	return p.checkSize()
}

// startBareChain begins a sample in text such as that of -F ip,sym, where each is
// a blank line, its frames and another blank line.
func (p *parser) startBareChain() error {
	empty := max(p.blanks-2, 0) / 2
	p.doubtful, p.blanks = false, 0
	for range empty + 1 {
		if err := p.endSample(); err != nil {
			return err
		}
		p.sampler.start(&header{}, nil, p.number)
		p.stack.start()
		p.state = inCallChain
	}
	p.doubtful = p.number == 1
	return nil
}

// sourceLine reads a line as the source line of the frame before it, if it is one.
func (p *parser) sourceLine(text []byte) bool {
	if !p.stack.awaitsSource() || p.blanks > 0 {
		return false
	}
	text, branches := cutTrailer(text)
	source, ok := parseSourceLine(text)
	if ok {
		p.sawSources = true
		p.stack.addSource(source)
		p.branches(branches)
	}
	return ok
}

// trailer reads a line as what ends a call chain in place of a blank line, if it is that.
func (p *parser) trailer(line []byte) bool {
	front, branches := cutTrailer(line)
	if len(front) == 0 {
		p.branches(branches)
	}
	return len(front) == 0
}

// endChain ends a sample whose trailer has been read.
func (p *parser) endChain() error {
	p.state = inCallChain
	return p.blank()
}

func (p *parser) trailerOrUnparsed(line []byte) error {
	if (p.state == afterHeader || p.state == inCallChain) && p.trailer(line) {
		return p.endChain()
	}
	return p.unparsed(line)
}

func (p *parser) branches(text []byte) {
	row := &p.sampler.row
	for b, rest, ok := nextBranch(text); ok; b, rest, ok = nextBranch(rest) {
		if b.from == nil {
			p.job.Unparsed(p.number, text)
		} else if from, to := p.stack.branchEnd(b.from), p.stack.branchEnd(b.to); b.taken && (from != 0 || to != 0) {
			row.Branches = append(row.Branches, wire.Branch{From: from, To: to, Flags: b.flags, Cycles: b.cycles})
		}
	}
}

func (p *parser) header(h *header, line []byte) error {
	p.dropHeld()
	if p.doubtful {
		p.job.Account.Skipped++
		p.job.Log.Repeatf("%s: line 1: skipped %s whose sample began before the text does", p.job.Name, diag.Count(p.stack.depth(), "frame"))
		p.state, p.doubtful = between, false
	}
	generation := p.job.Out.Tables().Generation()
	if err := p.endSample(); err != nil {
		return err
	}
	if h.thread != 0 && p.job.Out.Tables().Generation() != generation {
		*h = parseHeader(line, p.usual)
	}
	p.blanks = 0
	if h.isRecord {
		p.state = afterRecord
		p.record(h)
		return nil
	}
	if hasPrefix(trimStart(h.tail), "metric: ") || string(h.event) == "metric" && index(line, "\tmetric: ") >= 0 {
		return nil // it repeats the start of the sample before
	}
	p.state, p.usual, p.sawHeader, p.last = afterHeader, h.fields, true, shape{padded: h.padded}
	p.sampler.start(h, line, p.number)
	p.stack.start()
	p.tail(h)
	return nil
}

// tail reads the sampled frame and the branches on a sample's first line.
func (p *parser) tail(h *header) {
	if len(trimEnd(h.tail)) == 0 || p.stack.addCached(p.stack.cache.hasher.of(h.tail, onHeader)) {
		return
	}
	front, branches := cutTrailer(h.tail)
	if text := findSampled(front, h.event); text != nil {
		var key fingerprint
		if isSampledAddress(wordAt(text, 0)) { // else the same text, as a whole tail, might be a payload
			key = p.stack.cache.hasher.of(text, onHeader)
		}
		p.stack.add(text, key, onHeader)
	}
	p.branches(branches)
}

// record reads a side-band record, of which only the count of lost samples matters.
func (p *parser) record(h *header) {
	if name := wordAt(h.tail, 0); string(name.text) == recordPrefix+"LOST" {
		lost, _ := parseDecimal(lastWord(h.tail).text)
		total := wire.Account{Lost: p.job.Account.Lost}
		total.Add(wire.Account{Lost: lost})
		p.job.Account.Lost = total.Lost // the rest of the account may be in the scanner's hands
	}
}

func (p *parser) comment(line []byte) error {
	if text, ok := bytes.CutPrefix(line, []byte(sourcePrefix)); ok && p.state == inCallChain && p.sourceLine(text) {
		return nil
	}
	// A comm may begin with "#" too.
	h := parseHeader(line, p.usual)
	if len(h.comm) <= commWidth && h.trust == certain && (h.firmTime || p.isUsual(&h) || len(trimEnd(h.tail)) == 0) ||
		h.trust == likely && p.isUsual(&h) && !hasPrefix(line, "# ") {
		return p.header(&h, line)
	}
	key, value := cutComment(line)
	isDirective := hasPrefix(line, directivePrefix)
	if isDirective || string(key) == firstPreambleKey {
		if err := p.endSample(); err != nil {
			return err
		}
	}
	if !isDirective {
		return p.sampler.describe(key, value)
	}
	d := parseDirective(value)
	p.sampler.follow(d)
	if d.escapes != p.stack.escapes {
		p.stack.escapes = d.escapes
		p.stack.forget()
	}
	return nil
}

func (p *parser) unparsed(line []byte) error {
	p.dropHeld()
	p.job.Unparsed(p.number, line)
	if p.state == afterRecord || p.state == afterHeader && p.last.padded && p.stack.depth() > 0 {
		return p.endSample() // the line may be a damaged header, whose frames are not this sample's
	}
	return nil
}

func (p *parser) dropHeld() {
	if p.heldNumber != 0 {
		p.job.Unparsed(p.heldNumber, p.held)
		p.heldNumber = 0
	}
}

// endSample writes the open sample, if there is one.
func (p *parser) endSample() error {
	state := p.state
	if p.state = between; state != afterHeader && state != inCallChain {
		return nil
	}
	if err := p.checkSize(); err != nil {
		return err
	}
	p.chained, p.doubtful = state == inCallChain, false
	generation := p.job.Out.Tables().Generation()
	err := p.sampler.write(p.stack.finish())
	if p.job.Out.Tables().Generation() != generation {
		p.stack.forget()
		p.sampler.forget()
	}
	p.stack.start()
	return err
}

// seemsWhole reports whether the open sample has all that its layout, or the samples before it, promise.
func (p *parser) seemsWhole() bool {
	switch {
	case p.messages.active:
		return false
	case p.state == inCallChain:
		return p.blanks > 0 && !p.doubtful
	case p.state != afterHeader || p.sawSources && p.stack.awaitsSource():
		return false
	}
	return p.last.padded || !p.chained && (p.stack.depth() > 0 || p.sampler.written > 0)
}
