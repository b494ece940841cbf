package perfscript

// finish ends the input, whose last line, rest, has no newline. An editor may
// have dropped that, or the text may have been cut; half a name must not be kept.
func (p *parser) finish(rest []byte) error {
	if len(p.messages.broken) > 0 {
		verdict := p.messages.take(rest)
		if verdict == notMessage {
			rest = p.messages.mend(rest)
		}
	}
	if len(rest) > 0 {
		p.number++
		p.unended = p.number
		if err := p.lastLine(rest); err != nil {
			return err
		}
	}
	p.dropHeld()
	err := p.endSample()
	p.sampler.warnOfCutStacks()
	if err != nil {
		return err
	}
	return p.sampler.finishWaits()
}

func (p *parser) lastLine(line []byte) error {
	h := parseHeader(line, p.usual)
	isHeader := line[0] != '\t' && (h.trust == certain || h.trust >= possible && p.isUsual(&h))
	_, isFrame := parseSite(line, true)
	switch {
	case h.isRecord, findMessage(line) >= 0, p.messages.active, line[0] == '#' && !isHeader:
	case isHeader:
		return p.lastHeader(&h, line)
	case len(trimEnd(line)) == 0:
		if line[0] == '\t' {
			p.warnCut("the last stack lacks its outer frames")
		}
	case isFrame && (p.state == inCallChain || p.state == afterHeader):
		if !p.isWholeFrame(line) {
			p.warnCut("the last stack lacks its outer frames")
			return nil
		}
	}
	return p.line(append(line, '\n'))
}

// lastHeader keeps a sample that has all its fields, and its frame if that is whole.
func (p *parser) lastHeader(h *header, line []byte) error {
	// "cycles:" could be the start of "cycles:u:", and any number of a longer one.
	closed := len(h.tail) > 0 || hasSuffix(line, " ") ||
		h.fields.has(hasEvent) && string(h.event) == p.sampler.eventName
	if p.sawHeader && (!h.fields.like(p.usual) || !closed) {
		p.warnCut("that line's sample was left out")
		return nil
	}
	front, _ := cutTrailer(h.tail)
	frame := findSampled(front, h.event)
	switch {
	case frame != nil && len(front) == len(trimEnd(h.tail)) && !p.isWholeFrame(frame):
		h.tail = nil
		p.warnCut("the last sample lacks its frame")
	case frame == nil && (p.chained || p.stack.depth() > 0):
		p.warnCut("the last sample lacks its stack")
	}
	return p.header(h, line)
}

// isWholeFrame reports whether a frame is to be kept. Without an object at its end, that is in doubt.
func (p *parser) isWholeFrame(text []byte) bool {
	s, _ := parseSite(text, p.stack.hasObject)
	first := !p.sawChains && p.stack.depth() == 0 && p.sampler.written == 0
	switch {
	case s.inlined || s.hasObject && !s.guessed && isBalanced(s.object):
		return true
	case s.hasObject && !s.guessed || p.stack.hasObject && !first || index(text, " (/") >= 0 || index(text, " ([") >= 0:
		return false
	}
	p.job.Log.Repeatf("%s: line %d: no newline ends the text, so if it was cut, the last frame's name is too",
		p.job.Name, p.number)
	return true
}

func (p *parser) warnCut(outcome string) {
	p.job.CutShortf("line %d: the text is cut short; %s", p.number, outcome)
}
