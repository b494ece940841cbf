package perfscript

import (
	"bytes"
	"slices"

	"github.com/profpipe/profpipe/internal/format/ingest"
)

// Perf indents most lines itself, so the margin of pasted text is not simply what they
// all begin with. It is the one without which they fit perf's columns best.

const (
	marginLines = 100 // how many lines are tried
	maxMargin   = 40
	// What a line adds to the score of its header, or has in its place.
	frameScore   = 8
	sourceScore  = 4
	leftmostComm = 3 // before a call chain, a comm is not padded
)

// findPaste returns what was added to the lines with which a text begins.
func findPaste(text []byte) ingest.Paste {
	var lines, plain [][]byte
	for line := range ingest.Lines(ingest.WholeLines(text, false)) {
		if len(lines) == marginLines {
			break
		}
		if content := trimStart(line); len(content) > 0 && len(line) <= maxOpeningLength*16 {
			lines, plain = append(lines, line), append(plain, ingest.Plain(line))
		}
	}
	margin, score := bestMargin(lines)
	if !slices.EqualFunc(lines, plain, bytes.Equal) {
		if plainMargin, plainScore := bestMargin(plain); plainScore > score {
			return ingest.Paste{Margin: plainMargin, Decorated: true}
		}
	}
	return ingest.Paste{Margin: margin}
}

// bestMargin lengthens the margin for as long as most lines have it. Of equal ones, the shortest wins.
func bestMargin(lines [][]byte) (best string, bestScore int) {
	bestScore = fit(lines, "")
	for margin := ""; len(margin) < maxMargin; {
		next, ok := commonNextByte(lines, margin)
		if !ok {
			break
		}
		margin += string(next)
		if score := fit(lines, margin); score > bestScore {
			best, bestScore = margin, score
		}
	}
	return best, bestScore
}

// commonNextByte returns the indentation that follows a margin in at least half of the lines.
func commonNextByte(lines [][]byte, margin string) (next byte, ok bool) {
	for _, next := range []byte(" \t>") {
		count := 0
		for _, line := range lines {
			if hasPrefix(line, margin) && len(line) > len(margin) && line[len(margin)] == next {
				count++
			}
		}
		if count > 0 && 2*count >= len(lines) {
			return next, true
		}
	}
	return 0, false
}

// isSourceLine reports whether a line is what the srcline field adds, indented as perf does it.
func isSourceLine(line []byte) bool {
	text, indented := bytes.CutPrefix(line, []byte("  "))
	if !indented || len(text) == 0 || isBlank(text[0]) {
		return false
	}
	_, ok := parseSourceLine(text)
	return ok
}

// fit scores how well lines fit perf's columns without a margin.
func fit(lines [][]byte, margin string) (score int) {
	afterLeftmostComm := false
	for i, line := range lines {
		line, hasMargin := bytes.CutPrefix(line, []byte(margin))
		if !hasMargin && i > 0 || len(line) == 0 { // a selection may begin after the first line's margin
			continue
		}
		if isSourceLine(line) {
			score += sourceScore
			continue
		}
		var h header
		if line[0] != '\t' {
			h = parseHeader(line, 0)
		}
		first := wordAt(line, 0)
		isFrame := isHex(first.text) && (line[0] == '\t' || !h.fields.has(hasTime) && !h.fields.has(hasEvent))
		if isFrame && afterLeftmostComm {
			score += leftmostComm
		}
		switch {
		case isAlignedFrame(line):
			score += frameScore
		case h.trust >= likely && line[0] != '>':
			score += h.score
		}
		isLeftmost := first.start() == 0 && line[0] != '>'
		afterLeftmostComm = isLeftmost && !isFrame && h.trust > notHeader && h.fields.has(hasComm)
	}
	return score
}
