package ingest

import "bytes"

// Confidence is a format's answer to whether the head of an input is its own.
// The head may end anywhere, unless it is the whole input.
type Confidence uint8

// The answers.
const (
	No Confidence = iota
	// Faint is for what any program might print. It counts only if no format has a better claim to the longest head.
	Faint
	// Maybe counts once a long head has been seen.
	Maybe
	// Sure ends detection at once, which lets live input start, unless another format accounts for more of the head.
	Sure
)

// Evidence is what a format of lines makes of the head of an input.
type Evidence struct {
	Confidence
	Lines int // how many are the format's own
}

// Outweighs reports whether e is the better claim to a head. Of two real claims the one
// with more lines wins, so that a line that strayed in from elsewhere decides nothing.
func (e Evidence) Outweighs(other Evidence) bool {
	if min(e.Confidence, Maybe) == min(other.Confidence, Maybe) && e.Lines != other.Lines {
		return e.Confidence != No && e.Lines > other.Lines
	}
	return e.Confidence > other.Confidence
}

// WholeLines returns head without a last line that may go on.
func WholeLines(head []byte, whole bool) []byte {
	if whole {
		return head
	}
	return head[:bytes.LastIndexByte(head, '\n')+1]
}
