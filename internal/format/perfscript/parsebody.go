package perfscript

import "github.com/profpipe/profpipe/wire"

// The parser's handling of what a sample holds: frames, source lines and branches.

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
	row, understood := &p.sampler.row, true
	for b, rest, ok := nextBranch(text); ok && len(row.Branches) <= wire.MaxStackDepth; b, rest, ok = nextBranch(rest) {
		if b.from == nil {
			understood = false
		} else if from, to := p.stack.branchEnd(b.from), p.stack.branchEnd(b.to); b.taken && (from != 0 || to != 0) {
			row.Branches = append(row.Branches, wire.Branch{From: from, To: to, Flags: b.flags, Cycles: b.cycles})
		}
	}
	if !understood {
		p.job.Unparsed(p.number, text)
	}
}

// tail reads the sampled frame and the branches on a sample's first line.
func (p *parser) tail(h *header) {
	if len(trimEnd(h.tail)) == 0 {
		return
	}
	added := p.stack.addCached(p.stack.cache.hasher.of(h.tail, onHeader))
	if added {
		return
	}
	front, branches := cutTrailer(h.tail)
	text := findSampled(front, h.event)
	p.sampler.readPayload(front[:offsetOf(text, front)])
	if text != nil {
		var key fingerprint
		if isSampledAddress(wordAt(text, 0)) { // else the same text, as a whole tail, might be a payload
			key = p.stack.cache.hasher.of(text, onHeader)
		}
		p.stack.add(text, key, onHeader)
	}
	p.branches(branches)
}

// offsetOf returns where part, a slice of whole, begins in it. A nil part lies at the end.
func offsetOf(part, whole []byte) int {
	if part == nil {
		return len(whole)
	}
	return cap(whole) - cap(part)
}
