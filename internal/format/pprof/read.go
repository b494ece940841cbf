package pprof

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"math"

	"github.com/google/pprof/profile"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/machine/addrmap"
	"github.com/profpipe/profpipe/internal/machine/mangled"
	"github.com/profpipe/profpipe/internal/spill/spool"
	"github.com/profpipe/profpipe/wire"
)

// Read reads a row for each sample and each event that has a value in it.
func Read(j *ingest.Job) error {
	samples := spool.New(j.Memory / 4)
	defer samples.Close()
	p, err := load(j, samples)
	if err != nil {
		return err
	}
	r := newReader(j, p)
	if err := p.eachSample(r.read); err != nil {
		return err
	}
	return r.writeSilentEvents()
}

// index is a position in one of the lists of a profile.
type index uint32

type reader struct {
	*ingest.Job
	file      *file
	series    []series
	written   []bool // beside series
	source    wire.SourceID
	locations map[uint64]index // by ID; nil if each ID is its position plus one

	events    *wire.Cache[index, wire.EventID]
	frames    *wire.Cache[index, wire.FrameID]
	functions map[*profile.Function]wire.Function

	// The sample in hand.
	stack  []index
	values []int64
	labels []wire.Label
	thread wire.Thread

	// row has the sample's definitions, if generation is the Writer's.
	row        wire.Sample
	generation uint64
	frameIDs   []wire.FrameID
	lines      []wire.Line
}

func newReader(j *ingest.Job, p *file) *reader {
	r := &reader{Job: j, file: p, series: seriesOf(p.Profile), functions: map[*profile.Function]wire.Function{}}
	r.written = make([]bool, len(r.series))
	r.source = j.Begin(wire.Source{
		WallTime: wire.Opt[wire.Nanos]{Value: wire.Nanos(p.TimeNanos), Known: p.TimeNanos != 0},
		Events:   declare(r.series, defaultColumn(p.Profile)),
	})
	j.Account.Elapsed = wire.Nanos(max(p.DurationNanos, 0))
	for i, l := range p.Location {
		if l.ID != uint64(i+1) {
			r.locations = make(map[uint64]index, len(p.Location))
			for i, l := range p.Location {
				r.locations[l.ID] = index(i)
			}
			break
		}
	}
	r.events = wire.NewCache(j.Out.Tables(), func(i index) wire.EventID { return j.Out.AddEvent(r.series[i].event) })
	r.frames = wire.NewCache(j.Out.Tables(), func(i index) wire.FrameID { return r.addFrame(p.Location[i]) })
	return r
}

func (r *reader) read(sample []byte) error {
	r.stack, r.values, r.labels, r.generation = r.stack[:0], r.values[:0], r.labels[:0], 0
	if err := eachField(sample, r.decode); err != nil {
		return err
	}
	if len(r.values) != len(r.file.SampleType) {
		return fmt.Errorf("it has %d values, for %d sample types", len(r.values), len(r.file.SampleType))
	}
	r.thread, r.labels = takeThread(r.labels)
	r.thread.Source = r.source
	for i, s := range r.series {
		if r.values[s.weight] != 0 || s.count != noColumn && r.values[s.count] != 0 {
			if err := r.write(index(i)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *reader) decode(f field) error {
	switch f.number {
	case sampleLocation:
		return f.eachNumber(r.pushLocation)
	case sampleValue:
		return f.eachNumber(func(v uint64) error {
			r.values = append(r.values, int64(v))
			return nil
		})
	case sampleLabel:
		if f.encoding != asBytes {
			return errMalformed
		}
		if len(r.labels) == wire.MaxStackDepth {
			return fmt.Errorf("its labels are over the limit of %d", wire.MaxStackDepth)
		}
		l, err := parseLabel(f.data, r.file.strings)
		r.labels = append(r.labels, l)
		return err
	}
	return nil
}

func (r *reader) pushLocation(id uint64) error {
	i, defined := index(id-1), id-1 < uint64(len(r.file.Location))
	if r.locations != nil {
		i, defined = r.locations[id]
	}
	switch {
	case !defined:
		return fmt.Errorf("it uses location %d, which the profile lacks", id)
	case len(r.stack) == wire.MaxStackDepth:
		return fmt.Errorf("its stack is over the limit of %d frames", wire.MaxStackDepth)
	}
	r.stack = append(r.stack, i)
	return nil
}

// write writes the row of one event of the sample in hand.
func (r *reader) write(i index) error {
	if g := r.Out.Tables().Generation(); g != r.generation {
		r.generation, r.frameIDs = g, r.frameIDs[:0]
		for _, location := range r.stack {
			r.frameIDs = append(r.frameIDs, r.frames.Get(location))
		}
		r.row = wire.Sample{Stack: r.Out.AddStack(r.frameIDs), Thread: r.Out.AddThread(r.thread), Labels: r.Out.AddLabels(r.labels)}
	}
	s := &r.series[i]
	weight := r.values[s.weight]
	r.row.Event, r.row.Weight, r.row.Count = r.events.Get(i), wire.WeightOfInt(weight), wire.Opt[uint64]{}
	if s.count != noColumn {
		// Samples that were subtracted are samples still: the weight bears the sign.
		count := r.values[s.count]
		r.row.Count = wire.Some(uint64(max(count, -count)))
		if count != 0 && (count < 0) != (weight < 0) {
			r.Log.Repeatf("%s: a sample's count (%d) and %s (%d) differ in sign; the count takes the sign of the latter", r.Name, count, s.event.Name, weight)
		}
	}
	r.written[i] = true
	return r.Write(&r.row)
}

// writeSilentEvents keeps the events whose every value is zero, as in a heap
// profile with nothing in use, with a row on the last sample's stack.
func (r *reader) writeSilentEvents() error {
	for i, written := range r.written {
		if !written && len(r.values) > 0 {
			if err := r.write(index(i)); err != nil {
				return err
			}
		}
	}
	return nil
}

// addFrame never marks a return address: in this format a caller's address lies within its call.
func (r *reader) addFrame(l *profile.Location) wire.FrameID {
	var region addrmap.Region
	if m := l.Mapping; m != nil {
		region = addrmap.Region{Object: addrmap.ObjectNamed(m.File, m.Start), Start: m.Start, Limit: m.Limit, Offset: m.Offset}
		region.Object.BuildID = m.BuildID
		if id, err := hex.DecodeString(m.BuildID); err == nil {
			region.Object.BuildID = hex.EncodeToString(id)
		}
	}
	frame := region.Frame(r.Out, l.Address, false)
	if l.Address == 0 {
		frame.Address, frame.Offset = wire.Opt[uint64]{}, wire.Opt[uint64]{}
	}
	r.lines = r.lines[:0]
	for _, line := range l.Line {
		r.lines = append(r.lines, wire.Line{
			Function: r.Out.AddFunction(r.function(line.Function)), Line: lineNumber(line.Line), Column: lineNumber(line.Column),
		})
	}
	// A lone empty line names nothing, and would keep prof-sym from trying.
	if len(r.lines) != 1 || r.lines[0] != (wire.Line{}) {
		frame.Lines = r.lines
	}
	return r.Out.AddFrame(frame)
}

func (r *reader) function(f *profile.Function) wire.Function {
	v, ok := r.functions[f]
	if ok {
		return v
	}
	v = wire.Function{Name: cmp.Or(f.Name, f.SystemName), LinkageName: cmp.Or(f.SystemName, f.Name), File: f.Filename, StartLine: lineNumber(f.StartLine)}
	if v.Name == v.LinkageName {
		v.Name = mangled.Short.Demangle(v.Name)
	}
	if v.Name == v.LinkageName {
		v.LinkageName = ""
	}
	r.functions[f] = v
	return v
}

// lineNumber returns 0, for unknown, where Java gives a negative number.
func lineNumber(n int64) uint32 {
	if n < 0 || n > math.MaxUint32 {
		return 0
	}
	return uint32(n)
}
