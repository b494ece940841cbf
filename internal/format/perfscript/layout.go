package perfscript

import (
	"bytes"
	"cmp"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/machine/perfpath"
)

// layout is how a text was printed, as its first lines show together. The parser follows
// the lines before the one in hand, so without this the first would have nothing to go by.
type layout struct {
	fields    fields // of a header, or none if no line settles that
	noObjects bool   // frames do not end in their object
	addresses bool   // call chains hold addresses, not offsets
}

// layoutLines is how many lines are surveyed.
const layoutLines = 500

// survey takes the margin off an input, and finds its layout.
func survey(in *ingest.Input) (layout, error) {
	text, err := in.PeekLines(showsMargin)
	if err != nil {
		return layout{}, err
	}
	paste := findPaste(text)
	found := findLayout(text, paste)
	in.Unpaste(paste)
	return found, nil
}

// showsMargin reports whether the lines so far are enough to begin with. One that is indented needs the next.
func showsMargin(text []byte) bool {
	lines := 0
	for line := range ingest.Lines(text) {
		if len(line) == 0 || line[0] == '#' {
			continue
		}
		lines++
		h := parseHeader(line, 0)
		hasNone := len(ingest.Indentation(line)) == 0 || isAlignedFrame(line) || h.padded || !h.fields.has(hasComm)
		if lines > 1 || hasNone && (h.trust >= likely || line[0] == '\t') {
			return true
		}
	}
	return false
}

func findLayout(text []byte, paste ingest.Paste) layout {
	var found layout
	var votes [1 << 8]int // by fields
	var first fields
	var h header // of the line before
	withObject, without, lines := 0, 0, 0
	for line := range ingest.Lines(text) {
		line = paste.Clean(line)
		lines++
		if lines > layoutLines || hasPrefix(line, directivePrefix) {
			break
		}
		if isAlignedFrame(line) {
			s, _ := parseSite(line, true)
			switch {
			case s.hasObject && !s.guessed:
				withObject++
				found.addresses = found.addresses || s.provesAddresses()
			case !s.hasObject && !s.inlined && withObject == 0:
				without++
			}
		}
		if h.settlesLayout(isAlignedFrame(line)) {
			votes[h.fields]++
			first = cmp.Or(first, h.fields)
		}
		h = header{}
		if len(line) > 0 && line[0] != '\t' && line[0] != '#' {
			h = parseHeader(line, 0)
		}
	}
	found.noObjects = without > 0 && withObject == 0
	found.fields = first
	// An empty comm looks like none, and a comm that is a number like a tid.
	for _, withComm := range [...]fields{first | hasComm, first&^(hasPID|hasTID) | hasComm} {
		if first != 0 && !first.has(hasComm) && votes[withComm] > 0 {
			found.fields = withComm
			break
		}
	}
	return found
}

// settlesLayout reports whether a header has one reading only: no ID in it could be the end of its comm.
func (h *header) settlesLayout(chainFollows bool) bool {
	if h.trust == notHeader || h.trust == possible && !chainFollows || h.isRecord || h.loose {
		return false
	}
	if h.fields.has(hasTID) {
		return h.firmID && !h.looseIDs
	}
	return !bytes.HasSuffix(h.comm, []byte(":"))
}

func (s *site) provesAddresses() bool {
	if s.isAddress || s.inObject.Known || s.number.Value < libraryLimit {
		return false
	}
	object, _ := classifyObject(string(s.object), perfpath.IsKernelAddress(s.number.Value))
	return provesAddresses(object, s.number.Value)
}
