package gperftools

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"math/bits"
	"slices"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/spill/spool"
	"github.com/profpipe/profpipe/wire"
)

const nanosPerMicro = 1000

// Read reads a row for each record, with every frame. Profiles that were
// concatenated are a recording each.
func Read(j *ingest.Job) error {
	var offset int64
	for {
		if err := readProfile(j, &offset); err != nil {
			return err
		}
		if more, _ := j.Reader.Peek(1); len(more) == 0 || j.Account.CutShort {
			return nil
		}
		if err := j.End(); err != nil {
			return err
		}
	}
}

func readProfile(j *ingest.Job, offset *int64) error {
	header, err := j.Reader.Peek(headerSlots * 8)
	shape, ok := shapeOf(header)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case !ok:
		return fmt.Errorf("byte %d: not the header of a gperftools CPU profile", *offset)
	case len(header) < headerSlots*shape.size:
		return fmt.Errorf("the profile is cut at byte %d, inside its header", *offset+int64(len(header)))
	}
	micros := shape.slot(header, 3)
	if micros > math.MaxInt64/nanosPerMicro {
		return fmt.Errorf("byte %d: a period of %d microseconds is not credible",
			*offset+int64(3*shape.size), micros)
	}
	event := wire.Event{Name: "cpu", Unit: wire.UnitNanoseconds, Period: micros * nanosPerMicro, RunningTime: true}
	if micros == 0 {
		event.Unit = wire.UnitSamples
	}
	var text legend = &memoryMap{}
	if shape.slot(header, 2) == versionJava {
		names := &javaNames{texts: spool.New(j.Memory / 8), places: map[uint64]textPlace{}}
		defer names.texts.Close()
		text = names
	}
	skipped, _ := j.Reader.Discard(headerSlots * shape.size) // it was peeked
	*offset += int64(skipped)

	// What the addresses mean comes last, so the records must wait.
	waiting := spool.New(j.Memory / 8)
	defer waiting.Close()
	whole, err := copyRecords(j, waiting, shape, offset)
	if err == nil && whole {
		err = readLegend(j, text, offset)
	}
	if err != nil {
		return err
	}
	records := &recordReader{in: bufio.NewReaderSize(waiting.Reader(), 64<<10), shape: shape}
	return writeRows(j, records, event, text)
}

// copyRecords copies the whole records, and reports whether the trailer followed them.
func copyRecords(j *ingest.Job, to io.Writer, shape shape, offset *int64) (whole bool, err error) {
	records := recordReader{in: j.Reader, shape: shape}
	for {
		switch err := records.next(); {
		case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
			j.CutShortf("the profile is cut after byte %d, as when the program is killed; "+
				"its samples until then were read, but the memory map that names them is missing", *offset)
			return false, nil
		case err != nil:
			return false, fmt.Errorf("record at byte %d: %w", *offset, err)
		}
		start := *offset
		*offset += int64(len(records.raw))
		if records.isTrailer() {
			return true, nil
		}
		if records.count() == 0 && records.depth() == 0 {
			j.CutShortf("byte %d: the profile is damaged: zeros stand in place of a record, "+
				"so samples may be missing", start)
		}
		if _, err := to.Write(records.raw); err != nil {
			return false, err
		}
	}
}

func writeRows(j *ingest.Job, records *recordReader, event wire.Event, text legend) error {
	type place struct {
		address  uint64
		isReturn bool
	}
	thread := wire.Thread{Source: j.Begin(wire.Source{})}
	var failure error
	frameAt := wire.NewMemo(j.Out.Tables(), func(at place) wire.FrameID {
		id, err := text.addFrame(j.Out, at.address, at.isReturn)
		failure = cmp.Or(failure, err)
		return id
	})
	var row wire.Sample
	var frames []wire.FrameID
	for {
		err := records.next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case records.count() == 0:
			continue
		}
		frames = frames[:0]
		for i := range records.depth() {
			frames = append(frames, frameAt.Get(place{records.address(i), i > 0}))
		}
		if failure != nil {
			return failure
		}
		row.Event, row.Thread = j.Out.AddEvent(event), j.Out.AddThread(thread)
		weight, err := product(records.count(), max(event.Period, 1))
		if err != nil {
			return err
		}
		row.Stack, row.Count, row.Weight = j.Out.AddStack(frames), wire.Some(records.count()), weight
		if err := j.Write(&row); err != nil {
			return err
		}
	}
}

// product returns a×b, which may pass 64 bits.
func product(a, b uint64) (wire.Weight, error) {
	high, low := wire.WeightOf(a).Bits()
	carry, low := bits.Mul64(low, b)
	over, upper := bits.Mul64(uint64(high), b)
	upper, overToo := bits.Add64(upper, carry, 0)
	if over != 0 || overToo != 0 || upper > math.MaxInt64 {
		return wire.Weight{}, wire.ErrOverflow
	}
	return wire.WeightFromBits(int64(upper), low), nil
}

// recordReader reads the records of a profile.
type recordReader struct {
	in *bufio.Reader
	shape
	raw []byte // the last one read
}

func (r *recordReader) next() error {
	head := 2 * r.size
	r.raw = slices.Grow(r.raw[:0], head)[:head]
	if _, err := io.ReadFull(r.in, r.raw); err != nil {
		return err
	}
	depth := r.slot(r.raw, 1)
	if depth > wire.MaxStackDepth {
		return fmt.Errorf("a stack of %d frames is over the limit of %d; the file is probably damaged",
			depth, wire.MaxStackDepth)
	}
	r.raw = slices.Grow(r.raw, int(depth)*r.size)[:head+int(depth)*r.size]
	_, err := io.ReadFull(r.in, r.raw[head:])
	return err
}

func (r *recordReader) count() uint64        { return r.slot(r.raw, 0) }
func (r *recordReader) depth() int           { return len(r.raw)/r.size - 2 }
func (r *recordReader) address(i int) uint64 { return r.slot(r.raw, 2+i) }
func (r *recordReader) isTrailer() bool      { return r.count() == 0 && r.depth() == 1 && r.address(0) == 0 }
