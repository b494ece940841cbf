package perfscript

import (
	"bytes"

	"github.com/profpipe/profpipe/internal/format/ingest"
)

// Weigh takes text with lines that only perf script prints. The output of the
// profiled program may come before them, and outnumber them.
func Weigh(text []byte) ingest.Evidence {
	if bytes.IndexByte(text, 0) >= 0 {
		return ingest.Evidence{}
	}
	c := census{afterBlank: true}
	paste := findPaste(text)
	for line := range ingest.Lines(text) {
		c.add(paste.Clean(line))
	}
	samples := c.firm + c.aligned + c.alike
	evidence := ingest.Evidence{Lines: samples + c.comms + c.details}
	// Some lines of any wide table are spaced as a sample's are, so those count only if nearly all are.
	fewOthers := samples >= 4*c.unlike
	switch {
	// One firm line, or a few in a long log, may be a quotation.
	case c.preamble, c.firm > 0 && c.firm >= min(c.unlike, 2+c.unlike/1000), c.aligned > 0 && fewOthers:
		evidence.Confidence = ingest.Sure
	case c.alike > 0 && fewOthers, c.comms > 4*c.unlike:
		evidence.Confidence = ingest.Maybe
	}
	return evidence
}

// census counts the lines of a text by what they look like.
type census struct {
	preamble bool // that of --header, or of Write
	firm     int  // headers and frames that nothing else prints
	aligned  int  // lines with a few numbers, in perf's columns
	alike    int  // lines that are like a header
	comms    int  // lines that are like a comm alone
	details  int  // other lines that could be part of a sample
	unlike   int

	// Of the line before:
	before                trust
	afterRule, afterBlank bool
	inChain               bool
}

func (c *census) add(line []byte) {
	first := wordAt(line, 0)
	var h header
	switch {
	case len(first.text) == 0:
		c.inChain = false
	case c.afterRule && (hasPrefix(line, "# "+firstPreambleKey) || hasPrefix(line, directivePrefix)):
		c.preamble = true
	case c.opensChain(line, first):
		c.firm++
		c.inChain = true
	case line[0] == '\t', c.inChain && continuesChain(line, first):
		c.details++
	default:
		h = parseHeader(line, 0)
		if line[0] == '#' && !h.firmTime {
			h.trust = min(h.trust, possible)
		}
		c.addHeader(&h, line)
	}
	c.inChain = c.inChain || h.trust == certain && h.isUnmistakable()
	c.before = h.trust
	c.afterRule = string(trimEnd(line)) == rule
	c.afterBlank = len(first.text) == 0
}

// opensChain reports whether a line is surely the first frame of a call chain.
func (c *census) opensChain(line []byte, first word) bool {
	afterHeader := c.before > notHeader
	return isAlignedFrame(line) && (c.afterBlank || afterHeader) ||
		afterHeader && isHex(first.text) && endsInObject(line)
}

// continuesChain reports whether a line could be a source line, or a frame that has lost its tab.
func continuesChain(line []byte, first word) bool {
	return isSourceLine(line) || isHex(first.text) && parseHeader(line, 0).fields&(hasTime|hasEvent) == 0
}

func (c *census) addHeader(h *header, line []byte) {
	// A folded line with a space after its weight looks like a comm and a tid, but is not padded.
	aligned := h.padded || !h.fields.has(hasComm)
	bare := classifyTail(h.tail) == emptyTail
	switch {
	case h.trust == certain && h.isUnmistakable(), h.trust == likely && isSchedulerPayload(h.tail):
		c.firm++
	case !h.hasKnownTail(line):
		c.addOther(line)
	case h.trust == certain, h.trust == likely && aligned && h.fields&^(hasComm|hasEvent) != 0:
		c.aligned++
	case h.trust == likely && h.fields == hasComm && bare:
		c.comms++
	case h.trust == likely && (h.fields != 0 || hasPrefix(line, "NR ") || isArgument(line)),
		h.trust == possible && h.fields.has(hasTID|hasEvent) && bare:
		c.alike++
	case h.trust == notHeader || h.fields == hasComm:
		c.addOther(line)
	}
}

func (c *census) addOther(line []byte) {
	if line[0] != '#' {
		c.unlike++
	}
}

// isUnmistakable reports whether a header has more to show than numbers in the right columns.
func (h *header) isUnmistakable() bool {
	return h.isRecord || h.firmTime || h.fields.has(hasTime|hasTID|hasEvent) ||
		h.fields.has(hasTID|hasEvent) && h.firmID ||
		endsInObject(h.tail) || hasBranches(h.tail)
}

// hasKnownTail reports whether what follows the fields of a header is something that perf prints there.
func (h *header) hasKnownTail(line []byte) bool {
	switch classifyTail(h.tail) {
	case emptyTail:
		return h.fields != hasEvent || hasSuffix(line, " ") // else any word that ends in a colon would do
	case codeTail:
		return true
	}
	return h.fields.has(hasTime) || isTracepoint(h.event) || isPayload(h.tail)
}

// isAlignedFrame reports whether a line begins as perf prints a frame of a call chain.
func isAlignedFrame(line []byte) bool {
	first := wordAt(line, 0)
	return hasPrefix(line, "\t") && first.width == sampledWidth && isHex(first.text) && !hasPrefix(line, "\t\t")
}

// isSchedulerPayload tells such a payload from a log of settings, which has the same form.
func isSchedulerPayload(tail []byte) bool {
	key, rest, _ := bytes.Cut(tail, []byte("="))
	return hasSuffix(key, "comm") && index(rest, "pid=") >= 0
}
