package otlp

import (
	"errors"
	"fmt"

	"github.com/profpipe/profpipe/internal/diag/plaintext"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/protobuf"
	"github.com/profpipe/profpipe/wire"
)

// Read reads a row for each value or timestamp of each sample.
func Read(j *ingest.Job) error {
	const headSize = 64 << 10
	head, _ := j.Reader.Peek(min(headSize, j.Reader.Size())) // the next read meets any error again
	r := &reader{definer: newDefiner(j.Out), job: j}
	r.defined = wire.NewCache(j.Out.Tables(), r.define)
	if isJSON(head) {
		j.Through(plaintext.NewReader(j.Reader))
		return r.readJSON()
	}
	return r.readProtobuf(hasLengthPrefix(head))
}

// reader turns the samples of messages into rows.
type reader struct {
	*definer
	job *ingest.Job

	// The profile in hand.
	source    wire.SourceID
	event     wire.Event
	inherited labelSet // from the resource and the profile

	// The sample in hand.
	sample     []byte
	labels     labelSet
	values     []int64
	timestamps []wire.Nanos
	// defined has one entry: the sample's row. Writing a row may end the generation of its IDs.
	defined *wire.Cache[uint32, wire.Sample]
}

// writeRows writes the recordings of a message, and leaves the last one open.
func (r *reader) writeRows(m *message) error {
	r.turnTo(m)
	if err := r.checkDictionary(); err != nil {
		return err
	}
	recordings := r.recordings()
	if r.err != nil {
		return fmt.Errorf("a resource or a profile: %w", r.err)
	}
	if len(recordings) == 0 {
		r.job.Begin(wire.Source{})
	}
	for i, recording := range recordings {
		if i > 0 {
			if err := r.job.End(); err != nil {
				return err
			}
		}
		if err := r.writeRecording(recording); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) checkDictionary() error {
	switch {
	case r.samples.Len() == 0:
	case r.tables[stringTable].Len() == 0:
		return errors.New("the profile has no dictionary of names, so it is cut, or of OTLP 1.6 or older")
	case r.tables[stackTable].Len() == 0:
		return errTooOld
	case r.text(0) != "":
		return errors.New("not a valid OTLP profile: its first string is not empty")
	}
	return r.err
}

func (r *reader) writeRecording(recording *recording) error {
	r.source = r.job.Begin(recording.source())
	for _, resource := range recording.resources {
		described := r.resource(resource).labels
		for position := r.resources[resource].start; position < r.resources[resource].end; position++ {
			if err := r.writeProfile(position, described); err != nil {
				return err
			}
		}
	}
	// The gaps that the file states include the cut stacks that were just counted.
	account := &r.job.Account
	account.CutStacks -= min(account.CutStacks, recording.gaps.CutStacks)
	account.Add(recording.gaps)
	account.Elapsed = max(recording.end-recording.start.Value, 0)
	return r.err
}

func (r *reader) writeProfile(position uint64, resource labelSet) error {
	header := r.record(r.headers, position)
	r.event = r.definer.event(header)
	r.inherited = labelSet{append(r.inherited.list[:0], resource.list...), resource.size}
	if r.layout == currentLayout { // protocol 1.8 has the original payload in this field
		r.addAttributes(&r.inherited, header, profileAttributes)
	}
	samples := r.profiles[position].samples
	for number := samples.start; number < samples.end; number++ {
		if err := r.writeSample(number); err != nil {
			return fmt.Errorf("sample %d: %w", number+1, err)
		}
	}
	return r.err
}

func (r *reader) writeSample(position uint64) (err error) {
	r.sample, err = r.samples.At(position)
	if err != nil {
		return err
	}
	r.values, r.timestamps = r.values[:0], r.timestamps[:0]
	r.eachNumber(r.sample, r.layout.values, func(value uint64) error {
		r.values = append(r.values, int64(value))
		return nil
	})
	r.eachField(r.sample, sampleTimestamps, func(f protobuf.Field) error {
		return eachTimestamp(f, func(time wire.Nanos) { r.timestamps = append(r.timestamps, time) })
	})
	rows := max(len(r.values), len(r.timestamps))
	switch {
	case r.err != nil:
		return r.err
	case rows == 0:
		return errors.New("it has neither values nor timestamps; it is damaged, or of an unknown version of OTLP")
	case len(r.values) > 0 && len(r.timestamps) > 0 && len(r.values) != len(r.timestamps):
		return fmt.Errorf("it has %d values for %d timestamps", len(r.values), len(r.timestamps))
	}
	r.defined.Reset()
	for i := range rows {
		if err := r.writeRow(i); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) writeRow(i int) error {
	row := r.defined.Get(0)
	if r.err != nil {
		return r.err
	}
	value := int64(1)
	if len(r.values) > 0 {
		value = r.values[i]
	}
	row.Weight = wire.WeightOfInt(value)
	if len(r.timestamps) > 0 {
		row.Time = wire.Some(r.timestamps[i])
	}
	// A lone value with no time may be the sum of any number of samples.
	switch {
	case row.Count.Known:
	case r.event.Unit == wire.UnitSamples:
		row.Count = wire.Some(uint64(max(value, -value)))
	case row.Time.Known:
		row.Count = wire.Some[uint64](1)
	}
	if row.Cut {
		r.job.Account.Add(wire.Account{CutStacks: max(row.Count.Value, 1)})
	}
	return r.job.Write(&row)
}

// define adds to the stream all that the sample in hand refers to.
func (r *reader) define(uint32) wire.Sample {
	fields := r.numbers(r.sample)
	r.labels = labelSet{append(r.labels.list[:0], r.inherited.list...), r.inherited.size}
	labels := &r.labels
	r.addAttributes(labels, r.sample, r.layout.attributes)
	r.addLink(labels, fields[r.layout.link])

	thread := wire.Thread{
		Source: r.source, PID: takeNumber[wire.PID](labels, pidKey), TID: takeNumber[wire.PID](labels, tidKey),
		Comm: labels.takeText(threadNameKey),
	}
	for _, l := range labels.list {
		if l.Key == programKey && !thread.Comm.Known {
			thread.Comm = wire.Some(l.Text)
		}
	}
	stack := r.stacks.Get(fields[sampleStack])
	row := wire.Sample{Event: r.out.AddEvent(r.event), Thread: r.out.AddThread(thread), Stack: stack.id}
	row.CPU = takeNumber[uint32](labels, cpuKey)
	row.Count = takeNumber[uint64](labels, countKey)
	row.Cut = takeNumber[uint64](labels, cutKey).Value != 0 || stack.isCut
	row.Labels = r.out.AddLabels(labels.list)
	return row
}
