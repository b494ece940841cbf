package filter

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/internal/profile/timeline"
	"github.com/profpipe/profpipe/wire"
)

// field is something of a row that a criterion looks at.
type field uint8

const (
	eventField field = iota
	pidField
	tidField
	commField
	cpuField
	labelField
	modeField
	objectField
	nameField
	timeField
	clockField
	valueField
	fieldCount
)

const droppedByAgg = "an earlier prof-agg dropped it"

var fields = [fieldCount]struct{ one, many, whyMissing string }{
	eventField: {"an event name", "events", "print perf script's text with -F +event"},
	pidField: {"a pid", "pids",
		"perf script prints only the tid (try --tid, or -F +pid), the format has none, or " + droppedByAgg},
	tidField:    {"a tid", "tids", "the format has none, or " + droppedByAgg},
	commField:   {"a comm", "comms", "the format has none, or " + droppedByAgg},
	cpuField:    {"a cpu", "cpus", "record with --sample-cpu or -a, and filter before prof-agg drops it"},
	labelField:  {"a label with that key", "labels", "prof-read --label did not add it, or " + droppedByAgg},
	modeField:   {"a privilege level", "modes", "the format has none"},
	objectField: {"an object", "sampled objects", "the format has none"},
	nameField:   {"a name", "sampled functions", ""},
	clockField: {"a time of day", "times",
		"record with perf record -k monotonic, or give times from the first sample"},
	timeField: {"a time", "times", "the format has none, or " + droppedByAgg},
}

// maxValues bounds the values of one field that are counted, as they are only for a message.
const maxValues = 1 << 12

// contents counts the values that rows have, to say what a stream held when nothing in it matched.
type contents struct {
	tables  *wire.Tables
	rows    uint64
	values  [fieldCount]map[string]*uint64
	events  *wire.Cache[wire.EventID, []*uint64]
	threads *wire.Cache[wire.ThreadID, []*uint64]
	labels  *wire.Cache[wire.LabelsID, []*uint64]
	leaves  *wire.Cache[wire.FrameID, [3]*uint64]
	cpus    map[uint32]*uint64
	origins *timeline.Origins
	latest  wire.Opt[wire.Nanos]
}

func newContents(t *wire.Tables) *contents {
	c := &contents{tables: t, cpus: map[uint32]*uint64{}, origins: timeline.NewOrigins(t)}
	for f := range c.values {
		c.values[f] = map[string]*uint64{}
	}
	c.events = wire.NewCache(t, func(id wire.EventID) []*uint64 {
		return []*uint64{c.counter(eventField, t.Event(id).Name != "", t.Event(id).Name)}
	})
	c.threads = wire.NewCache(t, func(id wire.ThreadID) []*uint64 {
		thread := t.Thread(id)
		withComm := func(id wire.PID) string {
			return strings.TrimSuffix(fmt.Sprintf("%d (%s)", id, thread.Comm.Value), " ()")
		}
		return []*uint64{
			c.counter(pidField, thread.PID.Known, withComm(thread.PID.Value)),
			c.counter(tidField, thread.TID.Known, withComm(thread.TID.Value)),
			c.counter(commField, thread.Comm.Known, thread.Comm.Value),
		}
	})
	c.labels = wire.NewCache(t, func(id wire.LabelsID) (counters []*uint64) {
		for _, l := range t.Labels(id) {
			counters = append(counters, c.counter(labelField, true, l.Key+"="+l.Value()))
		}
		return counters
	})
	c.leaves = wire.NewCache(t, func(id wire.FrameID) [3]*uint64 {
		site, mode := callpath.AppendSites(nil, t, id)[0], modeOf(t, id)
		return [...]*uint64{
			c.counter(modeField, mode != wire.ModeUnknown, mode.String()),
			c.counter(objectField, site.Object.Path != "", site.Object.Path), c.counter(nameField, true, site.Name()),
		}
	})
	return c
}

// counter returns the count of a value, or nil if that is not kept.
func (c *contents) counter(f field, known bool, value string) *uint64 {
	if !known {
		return nil
	}
	if c.values[f][value] == nil && len(c.values[f]) < maxValues {
		c.values[f][value] = new(uint64)
	}
	return c.values[f][value]
}

func (c *contents) add(s *wire.Sample) {
	c.rows++
	var cpu [1]*uint64
	if s.CPU.Known {
		if c.cpus[s.CPU.Value] == nil && len(c.cpus) < maxValues {
			c.cpus[s.CPU.Value] = c.counter(cpuField, true, fmt.Sprint(s.CPU.Value))
		}
		cpu[0] = c.cpus[s.CPU.Value]
	}
	leaf := c.leaves.Get(sampledFrame(c.tables, s))
	all := [...][]*uint64{c.events.Get(s.Event), c.threads.Get(s.Thread), c.labels.Get(s.Labels), leaf[:], cpu[:]}
	for _, counters := range all {
		for _, n := range counters {
			if n != nil {
				*n += max(s.Count.Value, 1)
			}
		}
	}
	if s.Time.Known {
		_, origin := c.origins.Of(s)
		c.latest = wire.Some(max(c.latest.Value, s.Time.Value-origin))
	}
}

// describe names the flags that matched nothing, and the commonest values of the fields that matter.
func (c *contents) describe(s *selection) string {
	criteria := s.criteria
	if s.showFrom != nil {
		criteria = append(slices.Clip(criteria), *s.showFrom)
	}
	var parts []string
	var wanted [fieldCount]bool
	for _, criterion := range criteria {
		wanted[criterion.field] = true
		if criterion.counts[matches] == 0 && !s.invert {
			parts = append(parts, criterion.flag+" passes nothing")
		}
	}
	if len(parts) == 0 && s.invert {
		parts = append(parts, "--invert leaves nothing")
	} else if len(parts) == 0 {
		parts = append(parts, "each flag passes some, but none passes them all")
	}
	parts = append(parts, "the stream has "+diag.Count(c.rows, "row"))
	wanted[eventField] = true
	for f, values := range c.values {
		if wanted[f] && len(values) > 0 {
			commonest := slices.SortedFunc(maps.Keys(values), func(a, b string) int {
				return cmp.Or(cmp.Compare(*values[b], *values[a]), strings.Compare(a, b))
			})
			parts = append(parts, fields[f].many+" "+diag.List(commonest, 12))
		}
	}
	if wanted[timeField] && c.latest.Known {
		parts = append(parts, "times 0s.."+time.Duration(c.latest.Value).String())
	}
	if began := c.tables.Source(wire.SourceID(c.tables.Sources())).WallTime; wanted[clockField] && began.Known {
		parts = append(parts, "the last recording began at "+time.Unix(0, int64(began.Value)).Format(time.RFC3339))
	}
	return strings.Join(parts, "; ")
}
