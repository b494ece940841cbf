package pprof

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/google/pprof/profile"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/spill/spool"
	"github.com/profpipe/profpipe/wire"
)

const (
	maxSize      = 2 << 30 // decompressed
	maxFieldSize = 8 << 20
	// What is not a sample is held whole, at up to 200 bytes a definition.
	maxTablesSize  = 512 << 20
	maxDefinitions = 1 << 24
	maxSampleTypes = 1 << 10
)

// file is a profile whose samples have yet to be decoded. They may come before
// the definitions that they use, so they wait in a spool.
type file struct {
	*profile.Profile
	strings []string
	samples *spool.Buffer
}

func load(j *ingest.Job, samples *spool.Buffer) (*file, error) {
	p := &file{samples: samples}
	var tables []byte
	fields, definitions := fieldReader{in: j.Reader}, 0
	for {
		start := fields.offset
		f, raw, err := fields.next()
		switch {
		case errors.Is(err, io.EOF):
			return p, p.parseTables(tables)
		case errors.Is(err, io.ErrUnexpectedEOF):
			if samples.Size() == 0 || p.parseTables(tables) != nil {
				return nil, fmt.Errorf("the profile is cut in the field at byte %d, before it has both samples and their names", start)
			}
			j.CutShortf("the profile is cut in the field at byte %d; the samples before it were read", start)
			return p, nil
		case err != nil:
			return nil, fmt.Errorf("byte %d: %w", start, err)
		case fields.offset > maxSize:
			return nil, fmt.Errorf("the profile is over the limit of %d GiB, decompressed", maxSize>>30)
		case !fitsProfile(f):
			return nil, fmt.Errorf("byte %d: not a field of a pprof profile", start)
		case f.number == profileSample && len(f.data) == 0:
			return nil, fmt.Errorf("byte %d: a sample has no values", start)
		case f.number == profileSample:
			if _, err := samples.Write(raw); err != nil {
				return nil, err
			}
			continue
		case f.number == profileString:
			p.strings = append(p.strings, string(f.data))
		}
		tables = append(tables, raw...)
		if definitions += definitionsIn(f); definitions > maxDefinitions || len(tables) > maxTablesSize {
			return nil, fmt.Errorf("the profile's strings, functions, locations and lines are over the limit of %d million or %d MiB",
				maxDefinitions/1_000_000, maxTablesSize>>20)
		}
	}
}

// definitionsIn returns how many things the library will allocate for a field.
func definitionsIn(f field) int {
	const locationLine = 4
	n := 1
	switch f.number {
	case profileComment:
		n += len(f.data)
	case profileLocation:
		// The library reports a malformed location.
		_ = eachField(f.data, func(part field) error {
			if part.number == locationLine {
				n++
			}
			return nil
		})
	}
	return n
}

func (p *file) parseTables(tables []byte) (err error) {
	if len(p.strings) == 0 {
		return errors.New("the profile has no strings, so it is cut or is not a pprof profile")
	}
	if p.Profile, err = profile.ParseUncompressed(tables); err == nil {
		err = p.CheckValid()
	}
	switch {
	case err != nil:
		return fmt.Errorf("not a valid pprof profile: %w; it may be cut, or several joined into one, which must be given as separate files", err)
	case len(p.SampleType) > maxSampleTypes:
		return fmt.Errorf("%d sample types are over the limit of %d", len(p.SampleType), maxSampleTypes)
	}
	for _, l := range p.Location {
		if len(l.Line) > wire.MaxStackDepth {
			return fmt.Errorf("location %d: %d lines are over the limit of %d", l.ID, len(l.Line), wire.MaxStackDepth)
		}
	}
	return nil
}

// eachSample visits the samples, each as an encoded message.
func (p *file) eachSample(visit func([]byte) error) error {
	fields := fieldReader{in: bufio.NewReaderSize(p.samples.Reader(), 64<<10)}
	for number := 1; ; number++ {
		f, _, err := fields.next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = visit(f.data)
		}
		if err != nil {
			return fmt.Errorf("sample %d: %w", number, err)
		}
	}
}

// fieldReader reads the top-level fields of a profile.
type fieldReader struct {
	in     *bufio.Reader
	offset int64
	long   bytes.Buffer
}

// next returns a field and its encoding, which are good until the next call.
func (r *fieldReader) next() (f field, raw []byte, err error) {
	head, err := r.in.Peek(2 * binary.MaxVarintLen64)
	if len(head) == 0 || err != nil && !errors.Is(err, io.EOF) {
		return f, nil, err
	}
	raw, _ = r.in.Peek(r.in.Buffered())
	f, rest, err := cutField(raw)
	switch {
	case err == nil:
		raw = raw[:len(raw)-len(rest)]
		_, err = r.in.Discard(len(raw))
	case f.data == nil:
	case f.value > maxFieldSize:
		err = fmt.Errorf("a field of %d bytes is over the limit of %d MiB", f.value, maxFieldSize>>20)
	default:
		r.long.Reset()
		if _, err = io.CopyN(&r.long, r.in, int64(len(raw)-len(f.data))+int64(f.value)); err == nil || errors.Is(err, io.EOF) {
			raw = r.long.Bytes()
			f, _, err = cutField(raw)
		}
	}
	r.offset += int64(len(raw))
	return f, raw, err
}
