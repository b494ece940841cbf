package perfscript

import (
	"bytes"
	"fmt"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/wire"
)

// The parser's handling of the lines that begin and end samples and recordings.

func (p *parser) header(h *header, line []byte) error {
	p.dropHeld()
	if p.doubtful {
		p.job.Account.Skipped++
		p.job.Log.Repeatf("%s: line 1: skipped %s whose sample began before the text does", p.job.Name,
			diag.Count(p.stack.depth(), "frame"))
		p.state, p.doubtful = between, false
	}
	if err := p.endSample(); err != nil {
		return err
	}
	if h.thread != 0 && len(p.sampler.openings) == 0 { // its thread's ID has just been forgotten
		*h = parseHeader(line, p.usual)
	}
	p.blanks = 0
	if h.isRecord {
		p.state = afterRecord
		return p.record(h, line)
	}
	if hasPrefix(trimStart(h.tail), "metric: ") || string(h.event) == "metric" && index(line, "\tmetric: ") >= 0 {
		return nil // it repeats the start of the sample before
	}
	payloadOnly := h.fields == 0 && (p.last.payloadOnly || isPayload(h.tail))
	p.last = shape{padded: h.padded, bare: len(trimEnd(h.tail)) == 0, payloadOnly: payloadOnly}
	p.state, p.usual, p.sawHeader = afterHeader, h.fields, true
	p.sampler.start(h, line, p.number)
	p.stack.start()
	p.tail(h)
	return nil
}

// record reads a side-band record. Most tell nothing that the samples do not.
func (p *parser) record(h *header, line []byte) error {
	name := wordAt(h.tail, 0).text[len(recordPrefix):]
	if end := bytes.IndexAny(name, "(:"); end >= 0 {
		name = name[:end]
	}
	kind := string(name)
	switch kind {
	case "LOST":
		lost, _ := parseDecimal(lastWord(h.tail).text)
		total := wire.Account{Lost: p.job.Account.Lost}
		total.Add(wire.Account{Lost: lost})
		p.job.Account.Lost = total.Lost // the rest of the account may be in the scanner's hands
	case "MMAP", "MMAP2":
		if region, ok := parseMapping(h.tail); ok {
			p.mappings.add(region)
		}
	case "SWITCH", "SWITCH_CPU_WIDE", "COMM", "FORK", "EXIT", "FINISHED_ROUND":
	default:
		p.sampler.noteUnused(kind)
	}
	return p.sampler.record(kind, h, line, p.number)
}

func (p *parser) comment(h *header, line []byte) error {
	if text, ok := bytes.CutPrefix(line, []byte(sourcePrefix)); ok && p.state == inCallChain && p.sourceLine(text) {
		return nil
	}
	if p.isHeaderWithHash(h, line) {
		return p.header(h, line)
	}
	key, value := cutComment(line)
	isDirective := hasPrefix(line, directivePrefix)
	if isDirective || string(key) == firstPreambleKey {
		if err := p.endSample(); err != nil {
			return err
		}
	}
	if string(key) == firstPreambleKey {
		p.mappings = mappings{out: p.job.Out}
	}
	if string(key) == versionKey && chainNumbersOf(string(value)) == printsAddresses {
		p.stack.addresses = true
		p.stack.forget()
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

// isHeaderWithHash reports whether a line that looks like a comment is a sample of a thread such as "# 1".
func (p *parser) isHeaderWithHash(h *header, line []byte) bool {
	if len(h.comm) <= commWidth && h.trust == certain && (h.firmTime || p.isUsual(h) || len(trimEnd(h.tail)) == 0) {
		return true
	}
	if h.trust < possible || !p.isUsual(h) {
		return false
	}
	isSetting := hasSuffix(h.comm, ":") || index(h.comm, " : ") >= 0
	fits := h.fields == p.usual && len(h.comm) < commWidth && !isSetting
	endsAsHeader := hasSuffix(line, " ")
	return fits && (h.firmID || endsAsHeader && len(trimEnd(h.tail)) == 0) || endsAsHeader && !hasPrefix(line, "# ")
}

// endSample writes the open sample, if there is one.
func (p *parser) endSample() error {
	state := p.state
	p.state = between
	if state != afterHeader && state != inCallChain {
		return nil
	}
	if err := p.checkSize(); err != nil {
		return err
	}
	p.chained, p.doubtful = state == inCallChain, false
	frames := p.stack.finish()
	if p.chained && !p.stack.addresses {
		p.mappings.placeRow(&p.sampler.row, nil) // with no object, an offset could pass for an address
	} else {
		p.mappings.placeRow(&p.sampler.row, frames)
	}
	err := p.sampler.write(frames, p.chained)
	p.stack.start()
	return err
}

// forget drops all that holds IDs.
func (p *parser) forget() {
	p.stack.forget()
	p.sampler.forget()
	p.sampler.switching.forgetEarly()
	p.mappings.forget()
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

func (p *parser) checkSize() error {
	switch {
	case p.stack.depth() > wire.MaxStackDepth:
		return fmt.Errorf("line %d: the stack is deeper than the limit of %d frames", p.sampler.number,
			wire.MaxStackDepth)
	case len(p.messages.broken) > ingest.MaxLine:
		return ingest.LineTooLong(p.number)
	}
	if err := p.job.CheckSampleSize(p.stack.parsed); err != nil {
		return fmt.Errorf("line %d: %w", p.sampler.number, err)
	}
	return nil
}
