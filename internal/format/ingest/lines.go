package ingest

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
)

// MaxLine is the longest line of text that any reader takes, in bytes.
const MaxLine = 8 << 20

// LineTooLong returns the error for a line over [MaxLine].
func LineTooLong(number int64) error {
	return fmt.Errorf("line %d: longer than the limit of %d MiB", number, MaxLine>>20)
}

// Line is a line of text, good until the next one is read.
type Line struct {
	Text   []byte // without its newline
	Number int64  // from 1
	Ended  bool   // false for a last line with no newline, which may have been cut
}

// EachLine calls visit with every line of the input.
func (in *Input) EachLine(visit func(Line) error) error {
	var long []byte
	for number := int64(1); ; number++ {
		text, err := in.Reader.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			long, err = in.readRestOfLine(append(long[:0], text...))
			text = long
		}
		switch {
		case len(text) > MaxLine:
			return LineTooLong(number)
		case err != nil && !errors.Is(err, io.EOF):
			return fmt.Errorf("line %d: %w", number, err)
		case len(text) == 0:
			return nil
		}
		text, ended := bytes.CutSuffix(text, []byte("\n"))
		if err := visit(Line{text, number, ended}); err != nil {
			return err
		}
	}
}

// readRestOfLine appends to the start of a line until it ends, or is too long.
func (in *Input) readRestOfLine(line []byte) ([]byte, error) {
	for len(line) <= MaxLine {
		more, err := in.Reader.ReadSlice('\n')
		if len(line)+len(more) > cap(line) {
			// Growing in few steps leaves little garbage beside a line that is large already.
			line = append(make([]byte, 0, min(4*(len(line)+len(more)), MaxLine+len(more))), line...)
		}
		line = append(line, more...)
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
	return line, nil
}

// Lines yields the lines of text, without their newlines.
func Lines(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for line := range bytes.Lines(text) {
			if !yield(bytes.TrimSuffix(line, []byte("\n"))) {
				return
			}
		}
	}
}

// surveySize is how much of its input a reader sees before it settles on a layout.
const surveySize = 64 << 10

// PeekLines returns the first lines of the input without consuming them. On a pipe it
// waits for more only until enough holds, so that live input can start.
func (in *Input) PeekLines(enough func(text []byte) bool) ([]byte, error) {
	for have := 0; ; {
		head, whole, err := in.PeekMore(have, surveySize)
		if err != nil {
			return nil, err
		}
		have = len(head)
		if text := WholeLines(head, whole); whole || have >= surveySize || enough(text) {
			return text, nil
		}
	}
}

// maxSampleText stops early a sample that the stream would refuse only at its end.
const maxSampleText = 32 << 20

// CheckSampleSize refuses a sample whose frames have more text than fits the memory budget.
// A sample cannot be divided, so a stage holds it whole, and in several forms at once.
func (o *Options) CheckSampleSize(textBytes int) error {
	const copies, alwaysFits = 4, 1 << 20
	switch limit := max(int(o.Memory/copies), alwaysFits); {
	case textBytes > maxSampleText:
		return fmt.Errorf("the sample's names are over the limit of %d MiB", maxSampleText>>20)
	case textBytes > limit && o.Memory > 0:
		return fmt.Errorf("the sample's names are over the limit of %d MiB that --memory allows", limit>>20)
	}
	return nil
}
