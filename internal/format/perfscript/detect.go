package perfscript

import (
	"bytes"

	"github.com/profpipe/profpipe/internal/format/ingest"
)

// reportHeading marks the output of perf report, whose call graphs can pass for perf script's.
const reportHeading = "# Total Lost Samples"

// Detect is sure at the first line that only perf script prints, so that the
// output of the profiled program may come before it.
func Detect(head []byte, whole bool) ingest.Confidence {
	if !whole {
		head = head[:bytes.LastIndexAny(head, "\r\n")+1]
	}
	var alike, comms, unlike int // lines that are like a sample's first, like a comm alone, and others
	var before trust             // of the line before
	afterRule, afterBlank := false, true
	for len(head) > 0 {
		line := head
		if end := bytes.IndexAny(head, "\r\n"); end >= 0 {
			line, head = head[:end], bytes.TrimPrefix(head[end:], []byte("\r"))
			head = bytes.TrimPrefix(head, []byte("\n"))
		} else {
			head = nil
		}
		if bytes.IndexByte(line, 0) >= 0 || hasPrefix(line, reportHeading) {
			return ingest.No
		}
		first := wordAt(line, 0)
		h := header{}
		switch {
		case len(first.text) == 0:
		case line[0] == '#' && afterRule && (hasPrefix(line, "# "+firstPreambleKey) || hasPrefix(line, directivePrefix)):
			return ingest.Sure
		case isHex(first.text) && (line[0] == '\t' && first.width == sampledWidth && (afterBlank || before > notHeader) ||
			before > notHeader && endsInObject(line)):
			return ingest.Sure
		case line[0] != '\t':
			h = parseHeader(line, 0)
			if line[0] == '#' && !h.firmTime {
				h.trust = min(h.trust, possible)
			}
		}
		// A folded line with a space after its weight looks like a comm and a tid, but is not padded.
		if h.trust == certain || h.trust == likely && (h.padded || !h.fields.has(hasComm)) && h.fields&^(hasComm|hasEvent) != 0 {
			return ingest.Sure
		}
		switch {
		case h.trust == likely && h.fields == hasComm && classifyTail(h.tail) == emptyTail:
			comms++
		case h.trust == likely && (h.fields != 0 || isKernelPayload(line)),
			h.trust == possible && h.fields.has(hasTID|hasEvent) && classifyTail(h.tail) == emptyTail:
			alike++
		case (h.trust == notHeader || h.fields == hasComm) && len(first.text) > 0 && line[0] != '#' && line[0] != '\t':
			unlike++
		}
		before, afterRule, afterBlank = h.trust, string(trimEnd(line)) == rule, len(first.text) == 0
	}
	// Some lines of any wide table are spaced as a sample's are.
	if alike > 0 && alike >= unlike || comms > 4*unlike {
		return ingest.Maybe
	}
	return ingest.No
}

// isKernelPayload tells a payload of the scheduler or a system call from a log of settings, which has the same form.
func isKernelPayload(line []byte) bool {
	return index(line, "comm=") >= 0 && index(line, "pid=") >= 0 || hasPrefix(line, "NR ") || isArgument(line)
}
