package format

import (
	"bytes"
	"fmt"
	"math"
	"strings"

	"github.com/profpipe/profpipe/internal/diag/plaintext"
	"github.com/profpipe/profpipe/internal/format/codec"
	"github.com/profpipe/profpipe/internal/format/content"
	"github.com/profpipe/profpipe/internal/format/ingest"
)

const (
	// A binary format shows in its first bytes; only pprof needs more than a few.
	binaryHead = 512
	// unsureHead is how much to see before settling for a format that is not sure.
	unsureHead = 64 << 10
	// longestHead has room for the longest line, or for much of a program's own output.
	longestHead = ingest.MaxLine + unsureHead
	// maxHeadLines bounds the time that it takes to refuse an endless run of short lines.
	maxHeadLines = 100_000
)

// detect finds the format of an input, and consumes nothing. It asks for no more
// input than it needs, so that a live pipe starts at once.
func (t Table) detect(in *ingest.Input) (*codec.Format, error) {
	if f, err := t.detectBinary(in); f != nil || err != nil {
		return f, err
	}
	return t.detectText(in)
}

// detectBinary returns nil if the input is in no binary format.
func (t Table) detectBinary(in *ingest.Input) (*codec.Format, error) {
	binary := t.where(func(f *codec.Format) bool { return f.Binary })
	for have := 0; ; {
		head, whole, err := in.PeekMore(have, unsureHead)
		if err != nil {
			return nil, err
		}
		have = len(head)
		found, confidence := binary.best(head, whole)
		isOther := found == nil && (have >= binaryHead || isLineOfText(head))
		if confidence == ingest.Sure || whole || have >= unsureHead || isOther {
			return found, nil
		}
	}
}

// isLineOfText reports whether head holds a whole line, and none of the small numbers that a binary format has.
func isLineOfText(head []byte) bool {
	return bytes.LastIndexAny(head, "\r\n") > 0 && !bytes.ContainsFunc(head, func(r rune) bool { return r < '\t' })
}

// detectText looks at ever longer heads, as a program's own output may come before its profile.
func (t Table) detectText(in *ingest.Input) (*codec.Format, error) {
	// On a pipe, a login banner arrives before the recording that follows it, and looks like text.
	candidates := t.where(func(f *codec.Format) bool { return !f.Binary || f.AfterText })
	for have, limit := 0, unsureHead; ; {
		raw, whole, err := in.PeekMore(have, limit)
		if err != nil {
			return nil, err
		}
		head, cut := firstLines(plaintext.Bytes(raw), maxHeadLines)
		if content.ForeignText(head) != "" {
			return nil, t.unrecognised(head)
		}
		found, confidence := candidates.best(head, whole && !cut)
		isLast := whole || cut || len(raw) >= longestHead
		switch {
		case found == nil && isLast:
			return nil, t.unrecognised(head)
		case found != nil && found.Binary && plaintext.HasMark(raw):
			return nil, fmt.Errorf("this is a %s recording that was converted to text, as by PowerShell's >, "+
				"which damages it; copy it with scp", found.Name)
		case isLast, confidence == ingest.Sure, confidence == ingest.Maybe && len(raw) >= limit:
			return found, nil
		case len(raw) >= limit:
			limit = nextLimit(limit)
			have = limit - 1 // to look again at every write to a pipe would take quadratic time
		default:
			have = len(raw)
		}
	}
}

// nextLimit grows the head in few steps, since each takes a buffer of its own.
func nextLimit(limit int) int { return min(12*limit, longestHead) }

// firstLines returns at most n lines of text, and whether there were more.
func firstLines(text []byte, n int) (head []byte, cut bool) {
	length := 0
	for line := range bytes.Lines(text) {
		if n == 0 {
			return text[:length], true
		}
		length += len(line)
		n--
	}
	return text, false
}

// best returns the format with the best claim to a head, or nil. Of equal claims, the first wins.
func (t Table) best(head []byte, whole bool) (*codec.Format, ingest.Confidence) {
	var found *codec.Format
	var best ingest.Evidence
	for _, f := range t {
		if evidence := weigh(f, head, whole); evidence.Outweighs(best) {
			found, best = f, evidence
		}
	}
	return found, best.Confidence
}

func weigh(f *codec.Format, head []byte, whole bool) ingest.Evidence {
	switch {
	case f.Weigh != nil:
		return f.Weigh(ingest.WholeLines(head, whole))
	case f.Detect == nil:
		return ingest.Evidence{}
	}
	// Such a format judges the head as one thing: all of it is its own, or it stands for an even chance.
	confidence := f.Detect(head, whole)
	if confidence == ingest.Sure {
		return ingest.Evidence{Confidence: confidence, Lines: math.MaxInt}
	}
	return ingest.Evidence{Confidence: confidence, Lines: bytes.Count(head, []byte("\n")) / 2}
}

func (t Table) unrecognised(head []byte) error {
	lastLine := head[bytes.LastIndexByte(head, '\n')+1:]
	if len(lastLine) > ingest.MaxLine && !bytes.Contains(lastLine, []byte{0}) && content.ForeignText(head) == "" {
		return ingest.LineTooLong(int64(bytes.Count(head, []byte("\n"))) + 1)
	}
	return fmt.Errorf("this is %s, which is none of the formats that can be read (%s); --format overrides detection",
		content.Describe(head), strings.Join(t.Readable().Names(), ", "))
}

// checkLineEnds refuses binary data in which every LF has had a CR put before it.
func checkLineEnds(in *ingest.Input, f *codec.Format) error {
	// Data has a CR before an LF by chance, but not several times running.
	const leastLineEnds = 3
	head, _ := in.Reader.Peek(in.Reader.Buffered())
	_, data, _ := bytes.Cut(head, []byte{0}) // text may come first
	lineEnds := bytes.Count(data, []byte("\n"))
	if lineEnds < leastLineEnds || lineEnds > bytes.Count(data, []byte("\r\n")) {
		return nil
	}
	return fmt.Errorf("this is a %s recording whose line ends were converted to CRLF, as by ssh -t, Git or FTP "+
		"in text mode, which damages it; copy it again as a binary file", f.Name)
}
