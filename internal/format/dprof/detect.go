package dprof

import (
	"bytes"

	"github.com/profpipe/profpipe/internal/ingest"
)

// Detect takes text with a line that only dprof writes, wherever it stands among the program's output.
func Detect(head []byte, whole bool) ingest.Confidence {
	if !whole {
		head = head[:bytes.LastIndexByte(head, '\n')+1]
	}
	var l line
	var flat, others int
	for text := range bytes.Lines(head) {
		switch l.parse(text); {
		case l.kind == mapLine || l.kind == backtrace || l.kind == flatEvent:
			return ingest.Sure
		case l.kind == flatTimer && bytes.HasPrefix(bytes.TrimSpace(text), []byte("[")):
			// "[12] 10000000" could be a folded stack, but a weight has no leading zero.
			if address := bytes.TrimSpace(text[bytes.IndexByte(text, ']')+1:]); address[0] == '0' && l.lastWidth >= paddedWidth {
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
