package format

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/format/codec"
	"github.com/profpipe/profpipe/internal/format/content"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/wire"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Read reads the job's input, which may be compressed, as format f; if that is
// nil, as the format that its content shows. Errors name the input.
func (t Table) Read(j *ingest.Job, f *codec.Format) error {
	if err := t.read(j, f); err != nil {
		return fmt.Errorf("%s: %w", j.Name, err)
	}
	return nil
}

func (t Table) read(j *ingest.Job, f *codec.Format) (err error) {
	if j.Folder != "" {
		return run(j, t.first(func(f *codec.Format) bool { return f.ReadsFolders }))
	}
	if err := Decompress(j); err != nil {
		return err
	}
	magic, err := j.Reader.Peek(16)
	marked := hasByteOrderMark(magic)
	switch {
	case len(magic) == 0 && !errors.Is(err, io.EOF):
		return err
	case len(magic) == 0:
		return errEmpty
	case wire.HasMagic(magic):
		return copyStreams(j)
	}
	if f == nil {
		if f, _, err = t.detect(j.Input, true); err != nil {
			return err
		}
	}
	if f == nil || !f.Binary {
		j.Through(transform.NewReader(j.Reader, unicode.BOMOverride(transform.Nop)))
		if _, err := j.Reader.Peek(1); errors.Is(err, io.EOF) {
			return errEmpty
		} else if err != nil {
			return err
		}
	}
	if f == nil {
		var head []byte
		if f, head, err = t.detect(j.Input, false); err != nil {
			return err
		} else if f == nil {
			return t.unrecognised(head)
		} else if f.Binary && marked {
			return fmt.Errorf("this is a %s recording that was converted to text, as by PowerShell's >, which damages it; copy it with scp", f.Name)
		}
	}
	return run(j, f)
}

func run(j *ingest.Job, f *codec.Format) error {
	j.Traits = f.Traits
	return j.Run(f.Name, f.Read)
}

// Dump prints the raw records of the job's input.
func (t Table) Dump(j *ingest.Job, out io.Writer) (err error) {
	if j.Folder == "" {
		err = Decompress(j)
	}
	if err == nil {
		err = t.first(func(f *codec.Format) bool { return f.Dump != nil }).Dump(j, out)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", j.Name, err)
	}
	return nil
}

var errEmpty = errors.New("the input is empty: the command that should have written it failed or never ran")

func hasByteOrderMark(head []byte) bool {
	return slices.ContainsFunc([]string{"\ufeff", "\xff\xfe", "\xfe\xff"}, func(mark string) bool { return bytes.HasPrefix(head, []byte(mark)) })
}

func (t Table) unrecognised(head []byte) error {
	if line := head[bytes.LastIndexByte(head, '\n')+1:]; len(line) > ingest.MaxLine && !bytes.Contains(line, []byte{0}) {
		return ingest.LineTooLong(int64(bytes.Count(head, []byte("\n"))) + 1)
	}
	return fmt.Errorf("this is %s, which is none of the formats that can be read (%s); --format overrides detection",
		content.Describe(head), strings.Join(t.Readable().Names(), ", "))
}

const (
	// A binary format shows in its first bytes; only pprof needs more than a few.
	binaryHead = 512
	// unsureHead is how much text to see before settling for a format that is not sure.
	unsureHead = 64 << 10
	// longestHead has room for the longest line, or for much of a program's own output.
	longestHead = ingest.MaxLine + unsureHead
)

// detect finds the binary or text format of an input, or nil, and consumes
// nothing. It asks for no more input than it needs, so a live pipe starts at once.
func (t Table) detect(in *ingest.Input, binary bool) (found *codec.Format, head []byte, err error) {
	for enough := unsureHead; ; {
		var whole bool
		have := len(head)
		if have >= unsureHead {
			have = enough - 1 // to look again at every write to a pipe would take quadratic time
		}
		if head, whole, err = in.PeekMore(have, enough); err != nil {
			return nil, nil, err
		}
		if binary {
			head = head[:min(len(head), unsureHead)]
		}
		found, confidence := t.best(head, whole, binary)
		switch {
		case confidence == ingest.Sure || whole || len(head) >= longestHead:
			return found, head, nil
		case binary && found == nil && (len(head) >= binaryHead || isLineOfText(head)):
			return nil, head, nil
		case len(head) >= enough && (confidence >= ingest.Maybe || binary):
			return found, head, nil
		case len(head) >= enough:
			enough = min(4*enough, longestHead)
		}
	}
}

// isLineOfText reports whether head holds a whole line, and none of the small numbers that a binary format has.
func isLineOfText(head []byte) bool {
	return bytes.LastIndexByte(head, '\n') > 0 && !bytes.ContainsFunc(head, func(r rune) bool { return r < '\t' })
}

func (t Table) best(head []byte, whole, binary bool) (found *codec.Format, confidence ingest.Confidence) {
	for _, f := range t {
		// On a pipe, a login banner arrives before the recording that follows it, and looks like text.
		if f.Detect != nil && (f.Binary == binary || f.AfterText) {
			if c := f.Detect(head, whole); c > confidence {
				found, confidence = f, c
			}
		}
	}
	return found, confidence
}

// copyStreams passes on input that is already a stream, so that a command that
// takes any format takes that one too.
func copyStreams(j *ingest.Job) error {
	r := wire.NewReader(j.Reader)
	r.Salvage = j.Salvage
	c := wire.NewCopier(r, j.Out)
	var row wire.Sample
	err := r.Each(func(s *wire.Sample) error {
		c.Translate(&row, s)
		return j.Write(&row)
	})
	c.Finish()
	return err
}
