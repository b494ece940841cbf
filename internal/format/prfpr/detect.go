package prfpr

import (
	"bytes"

	"github.com/profpipe/profpipe/internal/format/ingest"
)

// Weigh takes text with the heading of a CPU's block and what goes with it, or a report that holds only a failure.
func Weigh(text []byte) ingest.Evidence {
	var headings, rows, others int
	for raw := range ingest.Lines(text) {
		line := bytes.TrimSpace(ingest.Plain(raw))
		switch {
		case bytes.HasPrefix(line, []byte("CPU")) && isCPUHeader(string(line)):
			headings++
		case headings > 0 && isPercentage(string(line)), bytes.HasPrefix(line, []byte("IRIX")):
			rows++
		case len(line) > 0:
			others++
		}
	}
	evidence := ingest.Evidence{Lines: headings + rows}
	switch {
	case headings > 0 && evidence.Lines > 1:
		evidence.Confidence = ingest.Sure
	case headings > 0 && others <= 2,
		bytes.HasPrefix(text, []byte("IRIX")) && bytes.Contains(text, []byte("\nerror: ")):
		evidence.Confidence = ingest.Maybe
	}
	return evidence
}

func isCPUHeader(line string) bool {
	_, ok := parseCPUHeader(line)
	return ok
}

func isPercentage(line string) bool {
	r, ok := parseRow(line)
	return ok && r.decimals > 0
}
