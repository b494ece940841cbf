package pprof

import (
	"fmt"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/protobuf"
	"github.com/profpipe/profpipe/wire"
)

// Read reads a row for each sample and each event that has a value in it.
func Read(j *ingest.Job) error {
	const longestHeader = 256
	if head, _ := j.Reader.Peek(longestHeader); DetectText(head, false) != ingest.No {
		return ReadText(j)
	}
	p := newFile(j.Memory)
	defer p.close()
	if err := p.load(j); err != nil {
		return err
	}
	pruner, err := newPruner(&p.header)
	if err != nil {
		j.Log.Warnf("%s: every frame is kept, as drop_frames or keep_frames cannot be used: %v", j.Name, err)
	}
	r := &reader{definer: newDefiner(p, j.Out, pruner), rows: newRowWriter(j, &p.header)}
	r.strings = wire.NewMemo(j.Out.Tables(), r.text)
	if err := p.eachSample(r.read); err != nil {
		return err
	}
	return r.rows.writeSilentEvents(r.define)
}

// reader decodes the samples of a file.
type reader struct {
	*definer
	rows    *rowWriter
	strings *wire.Memo[uint64, string] // of labels

	// The sample in hand.
	locationIDs []uint64
	values      []int64
	labels      []wire.Label
	thread      wire.Thread

	stack  []location
	frames []wire.FrameID
}

func (r *reader) read(sample []byte) error {
	r.locationIDs, r.values, r.labels = r.locationIDs[:0], r.values[:0], r.labels[:0]
	if err := protobuf.EachField(sample, r.decode); err != nil {
		return err
	}
	if len(r.values) != len(r.file.sampleTypes) {
		return fmt.Errorf("it has %d values, for %d sample types", len(r.values), len(r.file.sampleTypes))
	}
	r.thread, r.labels = takeThread(r.labels)
	r.thread.Source = r.rows.source
	return r.rows.write(r.values, r.define)
}

func (r *reader) decode(f protobuf.Field) error {
	switch f.Number {
	case sampleLocation:
		return f.EachNumber(func(id uint64) error {
			if len(r.locationIDs) == wire.MaxStackDepth {
				return fmt.Errorf("its stack is over the limit of %d frames", wire.MaxStackDepth)
			}
			r.locationIDs = append(r.locationIDs, id)
			return nil
		})
	case sampleValue:
		return f.EachNumber(func(v uint64) error {
			r.values = append(r.values, int64(v))
			return nil
		})
	case sampleLabel:
		if f.Encoding != protobuf.AsBytes {
			return protobuf.ErrMalformed
		}
		if len(r.labels) == wire.MaxStackDepth {
			return fmt.Errorf("its labels are over the limit of %d", wire.MaxStackDepth)
		}
		l, err := parseLabel(f.Data, r.file.strings.Len(), r.strings.Get)
		r.labels = append(r.labels, l)
		return err
	}
	return nil
}

// define adds to the stream all that the sample in hand refers to.
func (r *reader) define() (wire.Sample, error) {
	r.stack, r.frames = r.stack[:0], r.frames[:0]
	for _, id := range r.locationIDs {
		r.stack = append(r.stack, r.locations.Get(id))
	}
	for _, l := range prune(r.stack) {
		r.frames = append(r.frames, l.frame)
	}
	return wire.Sample{
		Stack: r.out.AddStack(r.frames), Thread: r.out.AddThread(r.thread), Labels: r.out.AddLabels(r.labels),
	}, r.err
}
