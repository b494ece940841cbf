package dprof

import (
	"bytes"

	"github.com/profpipe/profpipe/internal/format/ingest"
)

// Weigh takes text with lines that only dprof writes, wherever they stand among the program's output.
func Weigh(text []byte) ingest.Evidence {
	var l line
	// Lines that name dprof, that are much like its samples, that any program might print, and the rest.
	var named, likely, possible, others int
	for text := range ingest.Lines(text) {
		l.parse(text)
		// "[12] 10000000" could be a folded stack, but a weight has no leading zero.
		padded := l.leadingZero && l.lastWidth >= paddedWidth
		switch {
		case l.kind == mapLine || l.kind == backtrace:
			named++
		case l.kind == flatEvent || l.kind == flatTimer && !l.followsText && padded:
			likely++
		case l.kind == flatTimer && !l.followsText:
			possible++
		case len(bytes.TrimSpace(text)) > 0:
			others++
		}
	}
	evidence := ingest.Evidence{Lines: named + likely + possible}
	switch {
	case named > 0 || likely > 1:
		evidence.Confidence = ingest.Sure
	case evidence.Lines > 0 && evidence.Lines >= others:
		evidence.Confidence = ingest.Maybe
	}
	return evidence
}
