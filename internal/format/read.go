package format

import (
	"errors"
	"fmt"
	"io"

	"github.com/profpipe/profpipe/internal/diag/plaintext"
	"github.com/profpipe/profpipe/internal/format/codec"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/wire"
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
	switch {
	case len(magic) == 0 && !errors.Is(err, io.EOF):
		return err
	case errors.Is(err, io.EOF) && len(plaintext.Bytes(magic)) == 0:
		return errEmpty
	case wire.HasMagic(magic):
		return copyStreams(j)
	}
	if f == nil {
		f, err = t.detect(j.Input)
		if err != nil {
			return err
		}
	}
	if !f.Binary {
		j.Through(plaintext.NewReader(j.Reader))
	} else if err := checkLineEnds(j.Input, f); err != nil {
		return err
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

// copyStreams passes on input that is already a stream, so that a command that
// takes any format takes that one too.
func copyStreams(j *ingest.Job) error {
	r := wire.NewReader(j.Reader)
	r.Salvage, r.PassUnknown = j.Salvage, j.PassUnknown
	defer ingest.WarnOfDropped(j.Log, r)
	c := wire.NewCopier(r, j.Out)
	var row wire.Sample
	err := r.Each(func(s *wire.Sample) error {
		c.Translate(&row, s)
		return j.Write(&row)
	})
	c.Finish()
	return err
}
