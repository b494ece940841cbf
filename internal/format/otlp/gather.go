package otlp

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"maps"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/internal/format/protobuf"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/timeline"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// The strings of a path in the tally, which sorts rows into the nesting of the message.
const (
	resourceLevel = iota // the source's ID, then the resource's attributes as encoded fields
	profileLevel         // the number of the event's group, then whether the rows have times
	sampleLevel          // the sample's stack and link as encoded fields, after a length; then its attributes' indices
	timeLevel            // the time and the row's number, or nothing for rows that are summed
)

// gatherer sorts and sums the rows of a stream.
type gatherer struct {
	*dictionary
	events  *cost.Events
	origins *timeline.Origins
	tally   *spill.Tally

	groups   spill.Numbering[*cost.Group, uint32] // as paths number them
	times    map[wire.SourceID]timeRange
	contexts *wire.Memo[contextID, context]
	rows     uint64
	key      []byte
}

// timeRange holds the timestamps of a recording. The end is not part of it.
type timeRange struct{ start, end wire.Nanos }

type contextID struct {
	thread wire.ThreadID
	labels wire.LabelsID
	cpu    wire.Opt[uint32]
	isCut  bool
}

// context is what a row's thread, labels and CPU become.
type context struct {
	resource, attributes []byte
	link                 uint64
}

// maxContexts bounds their cache, as threads, labels and CPUs multiply.
const maxContexts = 1 << 14

func newGatherer(j *render.Job) *gatherer {
	t := j.In.Tables()
	memory := max(j.Memory-spill.DigestsMemory, j.Memory/4)
	g := &gatherer{
		dictionary: newDictionary(t, memory/8), events: cost.NewEvents(j.Query()), origins: timeline.NewOrigins(t),
		tally: spill.NewTally(memory / 2), times: map[wire.SourceID]timeRange{},
	}
	g.contexts = wire.NewMemo(t, g.context)
	return g
}

func (g *gatherer) close() {
	g.tally.Close()
	g.dictionary.close()
}

func (g *gatherer) add(s *wire.Sample) error {
	group, err := g.events.Add(s)
	if group == nil || err != nil {
		return err
	}
	if len(g.contexts.Map()) >= maxContexts {
		g.contexts.Reset()
	}
	context := g.contexts.Get(contextID{s.Thread, s.Labels, s.CPU, s.Cut})
	time := g.timestamp(s)
	path := g.tally.Child(spill.Root, g.tally.TokenBytes(context.resource))

	g.key = binary.BigEndian.AppendUint32(g.key[:0], g.numberOf(group))
	if time.Known {
		g.key = append(g.key, 't')
	}
	path = g.tally.Child(path, g.tally.TokenBytes(g.key))

	fields := protobuf.Numbers{sampleStack: g.stacks.Get(s.Stack), sampleLink: context.link}
	g.key = fields.AppendTo(append(g.key[:0], 0))
	g.key[0] = byte(len(g.key))
	g.key = append(g.key, context.attributes...)
	path = g.tally.Child(path, g.tally.TokenBytes(g.key))

	g.key = g.key[:0]
	if time.Known {
		g.rows++ // so that two samples at one time stay two
		g.key = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(g.key, uint64(time.Value)), g.rows)
	}
	path = g.tally.Child(path, g.tally.TokenBytes(g.key))
	return cmp.Or(g.tally.AddAt(path, spill.TotalsOf(s)), g.err)
}

func (g *gatherer) numberOf(group *cost.Group) uint32 {
	number, _ := g.groups.Of(group)
	return number
}

// timestamp returns the Unix time of a row that is one sample, if its recording ties its clock to that.
func (g *gatherer) timestamp(s *wire.Sample) wire.Opt[wire.Nanos] {
	if !s.Time.Known || s.Count.Value != 1 {
		return wire.Opt[wire.Nanos]{}
	}
	source, origin := g.origins.Of(s)
	began := g.tables.Source(source).WallTime
	time := began.Value + (s.Time.Value - origin)
	if !began.Known || time <= 0 || time+1 < 0 {
		return wire.Opt[wire.Nanos]{}
	}
	known := g.times[source]
	g.times[source] = timeRange{min(cmp.Or(known.start, time), time), max(known.end, time+1)}
	return wire.Some(time)
}

// resourcePrefixes begin the keys that the semantic conventions put on a resource, where stores look for them.
var resourcePrefixes = []string{"service.", "process.", "container.", "k8s.", "deployment.", "cloud.", "host.", "os."}

// context lets a label win over what the stream itself says under the same key.
func (g *gatherer) context(id contextID) (c context) {
	byKey := map[string][]wire.Label{}
	for _, l := range g.tables.Labels(id.labels) {
		key := string(safetext.UTF8(l.Key))
		byKey[key] = append(byKey[key], l)
	}
	c.link = g.takeLink(byKey)
	add := func(isKnown bool, l wire.Label) {
		if isKnown && byKey[l.Key] == nil {
			byKey[l.Key] = []wire.Label{l}
		}
	}
	thread := g.tables.Thread(id.thread)
	host := g.tables.Source(thread.Source).Host
	add(host != "", wire.Label{Key: hostKey, Text: host})
	add(thread.PID.Known, numberLabel(pidKey, int64(thread.PID.Value)))
	add(thread.TID.Known, numberLabel(tidKey, int64(thread.TID.Value)))
	add(thread.Comm.Known, wire.Label{Key: threadNameKey, Text: thread.Comm.Value})
	add(id.cpu.Known, numberLabel(cpuKey, int64(id.cpu.Value)))
	add(id.isCut, numberLabel(cutKey, 1))
	delete(byKey, countKey) // the writer's own

	c.resource = binary.BigEndian.AppendUint32(nil, uint32(thread.Source))
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		begins := func(prefix string) bool { return strings.HasPrefix(key, prefix) }
		if slices.ContainsFunc(resourcePrefixes, begins) && byKey[key][0].Unit == "" {
			c.resource = appendPair(c.resource, resourceAttribute, byKey[key]...)
		} else {
			c.attributes = g.appendAttribute(c.attributes, byKey[key]...)
		}
	}
	return c
}

func numberLabel(key string, n int64) wire.Label { return wire.Label{Key: key, Number: wire.Some(n)} }

// takeLink turns the labels of a span into a link, if they are valid IDs.
func (g *gatherer) takeLink(byKey map[string][]wire.Label) uint64 {
	const traceSize, spanSize = 16, 8
	if len(byKey[traceKey]) != 1 || len(byKey[spanKey]) != 1 {
		return 0
	}
	trace, traceErr := hex.DecodeString(byKey[traceKey][0].Text)
	span, spanErr := hex.DecodeString(byKey[spanKey][0].Text)
	if traceErr != nil || spanErr != nil || len(trace) != traceSize || len(span) != spanSize {
		return 0
	}
	delete(byKey, traceKey)
	delete(byKey, spanKey)
	return g.define(linkTable, protobuf.AppendBytes(protobuf.AppendBytes(nil, linkTrace, trace), linkSpan, span))
}
