package firefox

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/eventname"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/internal/profile/timeline"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/spill/sortkey"
	"github.com/profpipe/profpipe/wire"
)

// thread identifies a track. It keeps its place when it takes another name.
type thread struct {
	source    wire.SourceID
	pid, tid  wire.Opt[wire.PID]
	startTime wire.Opt[wire.Nanos]
	comm      string // only if it has no ID
}

func (t *thread) code(k *sortkey.Key) {
	sortkey.Number(k, &t.source)
	sortkey.Optional(k, &t.pid, sortkey.Signed)
	sortkey.Optional(k, &t.tid, sortkey.Signed)
	sortkey.Optional(k, &t.startTime, sortkey.Signed)
	sortkey.Text(k, &t.comm)
}

// entry is a row of the stream, on its way to being a sample or a marker.
type entry struct {
	time   wire.Opt[wire.Nanos] // since its recording's first sample
	serial uint64               // keeps the stream's order where times tie or are unknown
	stack  stackIndex
	detail string // its labels and fields, for a marker
}

func (e *entry) code(k *sortkey.Key) {
	sortkey.Optional(k, &e.time, sortkey.Signed)
	sortkey.Number(k, &e.serial)
	sortkey.Signed(k, &e.stack)
	sortkey.Rest(k, &e.detail)
}

// The parts of a row's path in the Tally that sorts them.
const (
	atThread = iota
	atEntry
	atGroup
	atName
)

// habits is what the rows of a group have been like.
type habits struct {
	*cost.Group
	isMarker bool // they are waits or tracepoints
	untimed  bool
	period   wire.Opt[float64] // of its first sample
	uneven   bool              // not all samples have that period
}

func (h *habits) note(s *wire.Sample) {
	h.untimed = h.untimed || !s.Time.Known
	period := s.Weight.Float64() / float64(max(s.Count.Value, 1))
	h.uneven = h.uneven || h.period.Known && h.period.Value != period
	if !h.period.Known {
		h.period = wire.Some(period)
	}
}

// sorter puts rows in order of thread, then time.
type sorter struct {
	tables  *wire.Tables
	events  *cost.Events
	shared  *shared
	origins *timeline.Origins
	sorted  *spill.Tally
	habits  map[string]*habits // by the Key of a group

	threads *wire.Cache[wire.ThreadID, [2]spill.Token] // its identity and its name
	serial  uint64
	key     sortkey.Key
}

func newSorter(j *render.Job, events *cost.Events, s *shared) *sorter {
	tables := j.In.Tables()
	t := &sorter{tables: tables, events: events, shared: s, origins: timeline.NewOrigins(tables)}
	t.sorted, t.habits = spill.NewTally(j.Memory/2), map[string]*habits{}
	t.threads = spill.NewCache(t.sorted, tables, t.threadTokens)
	return t
}

func (t *sorter) threadTokens(id wire.ThreadID) [2]spill.Token {
	recorded := t.tables.Thread(id)
	identity := thread{source: recorded.Source, pid: recorded.PID, tid: recorded.TID, startTime: recorded.StartTime}
	if !recorded.PID.Known && !recorded.TID.Known {
		identity.comm = recorded.Comm.Value
	}
	identity.code(t.key.Start())
	return [2]spill.Token{t.sorted.TokenBytes(t.key.Bytes()), t.sorted.Token(recorded.Comm.Value)}
}

func (t *sorter) add(s *wire.Sample) error {
	group, err := t.events.Add(s)
	if group == nil || err != nil {
		return err
	}
	event := t.tables.Event(s.Event)
	h := t.habits[group.Key]
	if h == nil {
		isTracepoint := strings.Contains(eventname.Base(event.Name), ":")
		h = &habits{Group: group, isMarker: event.WaitingTime || isTracepoint}
		t.habits[group.Key] = h
	}
	h.note(s)
	t.serial++
	e := entry{time: s.Time, serial: t.serial, stack: t.shared.stackOf(s.Stack, event.WaitingTime)}
	if s.Time.Known {
		_, origin := t.origins.Of(s)
		e.time.Value -= origin
	}
	if h.isMarker {
		e.detail = t.detailOf(s)
	}
	tokens := t.threads.Get(s.Thread)
	e.code(t.key.Start())
	path := [...]spill.Token{
		atThread: tokens[0], atEntry: t.sorted.TokenBytes(t.key.Bytes()),
		atGroup: t.sorted.Token(group.Key), atName: tokens[1],
	}
	return cmp.Or(t.sorted.Add(spill.TotalsOf(s), path[:]), t.shared.checkRoom())
}

func (t *sorter) detailOf(s *wire.Sample) string {
	var b []byte
	for _, label := range t.tables.Labels(s.Labels) {
		b = fmt.Appendf(b, " %s=%s", label.Key, label.Value())
	}
	for i := range s.Fields {
		b = rowkey.AppendValue(fmt.Appendf(b, " %s=", s.Fields[i].Name), &s.Fields[i])
	}
	return strings.TrimPrefix(string(b), " ")
}
