package jfr

import (
	"cmp"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/jfr/jfrfile"
	"github.com/profpipe/profpipe/wire"
)

// layout is a kind as one chunk has it, worked out once so that a sample looks nothing up by name.
type layout struct {
	*kind
	typ     *jfrfile.Type
	event   wire.Event
	periods periods
	// hasWallClock is set if the type holds async-profiler's wall-clock samples beside those of event.
	hasWallClock bool

	time, thread, stack, state, class, amount, count, size, address jfrfile.Field
}

func newLayout(k *kind, t *jfrfile.Type, r *recorder) layout {
	return layout{
		kind: k, typ: t, event: r.eventOf(k), periods: r.periods[k.typeName],
		hasWallClock: k.typeName == executionSample && r.samplesWallClockToo(),

		time:    t.Field("startTime"),
		thread:  t.Field("sampledThread", "eventThread"),
		stack:   t.Field("stackTrace"),
		state:   t.Field("state"),
		class:   t.Field(k.class),
		amount:  t.Field(k.weight),
		count:   t.Field("samples"),
		size:    t.Field("allocationSize", "size"),
		address: t.Field("address"),
	}
}

// sampleWriter turns the events of one chunk into rows.
type sampleWriter struct {
	job     *ingest.Job
	chunk   *jfrfile.Chunk
	defined *definitions
	layouts []layout
	wall    wire.Event
	// events is by the place in layouts, and has wall after those.
	events *wire.Cache[uint32, wire.EventID]
	row    wire.Sample
}

func writeSamples(j *ingest.Job, c *jfrfile.Chunk, r *recorder, process wire.Thread) error {
	w := sampleWriter{job: j, chunk: c, defined: newDefinitions(c, j.Out, process), wall: r.wallClock()}
	var types []*jfrfile.Type
	for i := range kinds {
		if t := c.Type(kinds[i].typeName); t.Events > 0 {
			types = append(types, t)
			w.layouts = append(w.layouts, newLayout(&kinds[i], t, r))
		}
	}
	w.events = wire.NewCache(j.Out.Tables(), func(which uint32) wire.EventID {
		if int(which) == len(w.layouts) {
			return j.Out.AddEvent(w.wall)
		}
		return j.Out.AddEvent(w.layouts[which].event)
	})
	undecoded, err := c.Each(types, w.write)
	j.Account.Skipped += undecoded
	return err
}

func (w *sampleWriter) write(which int, e *jfrfile.Record) error {
	l := &w.layouts[which]
	count := uint64(1)
	if l.count != jfrfile.NoField {
		count = uint64(uint32(e.Number(l.count)))
	}
	stackIndex := e.Index(l.stack)
	stack := w.defined.stacks.Get(stackIndex)
	stackIsLost := stack.unnamed || stackIndex == 0 && e.Number(l.stack) != 0
	if stackIsLost && !w.chunk.Whole() {
		w.job.Account.Skipped += count
		return nil
	}

	event := &l.event
	state := w.defined.states.Get(e.Index(l.state))
	if l.hasWallClock && !state.unset {
		which, event = len(w.layouts), &w.wall
	}
	time := w.chunk.Time(e.Number(l.time))
	w.row = wire.Sample{
		Event:  w.events.Get(uint32(which)),
		Thread: w.defined.threads.Get(e.Index(l.thread)),
		Stack:  stack.id,
		Labels: w.defined.classes.Get(e.Index(l.class)),
		Time:   wire.Some(time),
		Count:  wire.Some(count),
		Weight: wire.WeightOf(count * l.weigh(e, event, time)),
		Cut:    stack.cut,
		Fields: l.appendFields(w.row.Fields[:0], e),
	}
	if event.Name == eventWall {
		w.row.Labels = state.labels
	}
	if stack.cut {
		w.job.Account.CutStacks += count
	}
	return w.job.Write(&w.row)
}

// weigh returns the weight of one sample.
func (l *layout) weigh(e *jfrfile.Record, event *wire.Event, time wire.Nanos) uint64 {
	switch l.weighing {
	case bySpan:
		return uint64(max(e.Span(l.amount), 0))
	case bySize:
		// Some versions of async-profiler leave the size of the TLAB at 0.
		return uint64(max(int64(cmp.Or(e.Number(l.amount), e.Number(l.size))), 0))
	}
	return cmp.Or(event.Period, l.periods.at(time), 1)
}

func (l *layout) appendFields(fields []wire.Field, e *jfrfile.Record) []wire.Field {
	if l.size != jfrfile.NoField {
		fields = append(fields, wire.Field{Name: "size", Number: e.Number(l.size)})
	}
	if l.address != jfrfile.NoField {
		fields = append(fields, wire.Field{Name: "address", Type: wire.FieldPointer, Number: e.Number(l.address)})
	}
	return fields
}
