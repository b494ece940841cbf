package folded

import (
	"bytes"
	"hash/maphash"

	"github.com/profpipe/profpipe/internal/format/framemark"
	"github.com/profpipe/profpipe/wire"
)

// stackReader turns the text of stacks into stacks of the stream.
type stackReader struct {
	out *wire.Writer
	// known finds a frame by a hash of its text. The text itself is in the stream's tables, and is held only there.
	known map[uint64]knownFrame
	seed  maphash.Seed

	// The last stack. Lines are mostly sorted, so the next begins with much of it.
	text     []byte
	ends     []int // of each frame in text
	fromRoot []call
}

// call is a frame of the last stack, and the stack that ends with it.
type call struct {
	stack wire.StackID
	code
}

// knownFrame is a frame, and what the frames that are inlined in it take from it.
type knownFrame struct {
	id       wire.FrameID
	function wire.FunctionID
	code
}

type code struct {
	mode    wire.Mode
	managed bool
}

// maxKeptStack is the longest text that is worth a copy.
const maxKeptStack = 64 << 10

func newStackReader(out *wire.Writer) stackReader {
	return stackReader{out: out, known: map[uint64]knownFrame{}, seed: maphash.MakeSeed()}
}

// forget drops all that holds IDs.
func (r *stackReader) forget() {
	clear(r.known)
	r.ends = r.ends[:0]
}

func (r *stackReader) read(text []byte) wire.StackID {
	if len(text) == 0 {
		return 0
	}
	start := r.keepSharedFrames(text)
	var caller call
	if depth := len(r.fromRoot); depth > 0 {
		caller = r.fromRoot[depth-1]
	}
	for name := range bytes.SplitSeq(text[start:], []byte(";")) {
		frame := r.frame(name, caller.code)
		caller = call{r.out.AddCall(caller.stack, frame.id), frame.code}
		r.fromRoot = append(r.fromRoot, caller)
		if end := start + len(name); end <= maxKeptStack {
			r.text = append(r.text[:start], name...)
			r.text = append(r.text, ';')
			r.ends = append(r.ends, end)
		}
		start += len(name) + 1
	}
	return caller.stack
}

// keepSharedFrames cuts the last stack down to the callers that it shares with text, and returns their length.
func (r *stackReader) keepSharedFrames(text []byte) (length int) {
	shared := 0
	for _, end := range r.ends {
		if end >= len(text) || text[end] != ';' || !bytes.Equal(text[length:end], r.text[length:end]) {
			break
		}
		shared++
		length = end + 1
	}
	r.ends, r.fromRoot = r.ends[:shared], r.fromRoot[:shared]
	return length
}

func (r *stackReader) frame(text []byte, caller code) knownFrame {
	inlined := bytes.HasSuffix(text, []byte(inlinedMark))
	hash := maphash.Bytes(r.seed, text)
	if inlined {
		hash ^= maphash.Comparable(r.seed, caller)
	}
	if known, ok := r.known[hash]; ok && r.spells(known.function, text) {
		return known
	}
	marked := framemark.Parse(string(text))
	if inlined {
		marked.InlinedIn(caller.mode, caller.managed)
	}
	known := knownFrame{id: marked.Define(r.out), code: code{marked.Mode, marked.Managed}}
	if lines := r.out.Tables().Frame(known.id).Lines; len(lines) > 0 {
		known.function = lines[0].Function
	}
	r.known[hash] = known
	return known
}

// spells reports whether a function was read from text.
func (r *stackReader) spells(id wire.FunctionID, text []byte) bool {
	function := r.out.Tables().Function(id)
	name := function.Name
	if name == "" {
		name = "[unknown]"
	}
	return len(text) == len(name)+len(function.Suffix) &&
		string(text[:len(name)]) == name && string(text[len(name):]) == function.Suffix
}
