package dprof

import (
	"bytes"

	"github.com/profpipe/profpipe/internal/format/ingest"
)

// Detect takes text with a line that only dprof writes, wherever it stands among the program's output.
func Detect(head []byte, whole bool) ingest.Confidence {
	if !whole {
		head = head[:bytes.LastIndexByte(head, '\n')+1]
	}
	var l line
	var flat, others int
	for text := range bytes.FieldsFuncSeq(head, func(r rune) bool { return r == '\n' || r == '\r' }) {
		switch l.parse(text); {
		case l.kind == mapLine || l.kind == backtrace || l.kind == flatEvent:
			return ingest.Sure
		case l.kind == flatTimer && !l.followsText:
			// "[12] 10000000" could be a folded stack, but a weight has no leading zero.
			if l.leadingZero && l.lastWidth >= paddedWidth {
				return ingest.Sure
			}
			flat++
		case len(bytes.TrimSpace(text)) > 0:
			others++
		}
	}
	if flat > 0 && flat >= others {
		return ingest.Maybe
	}
	return ingest.No
}
