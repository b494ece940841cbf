package runs

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// Read adds a run to the side: all that the stream holds.
func (s *Side) Read(name string, in *wire.Reader, log *diag.Log) error {
	c := newCollector(s, in, log)
	defer c.tally.Close()
	defer in.OnGenerationEnd(c.saveFrames)()
	if err := in.Each(c.add); err != nil {
		return err
	}
	if err := c.groups.Unmatched(); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	run := c.describeRun(name)
	c.stacks.Release()
	in.Release()
	if err := c.savePaths(run.Traits); err != nil {
		return err
	}
	s.Runs = append(s.Runs, run)
	return s.Store.Err()
}

// collector sums one run. A path of its tally is an event, under --by comm a thread's
// name, and the sites of a stack. Each of those strings is only an index; see key.
type collector struct {
	*Side
	tables *wire.Tables
	groups *cost.Events
	tally  *spill.Tally

	events     []*eventSums
	eventOf    *wire.Cache[wire.EventID, *eventSums]
	eventPaths *wire.Cache[wire.EventID, spill.Node]
	threads    *wire.Cache[wire.ThreadID, spill.Token]
	stacks     *spill.Stacks[spill.Node]

	sites    spill.Numbering[site, siteID]
	numberer *callpath.Numberer[siteID]
	tokens   *spill.Slice[wire.Opt[spill.Token]] // by siteID
	// hasOrigins is set once a site has a file or an object. Bare names lead to no lines.
	hasOrigins bool

	fewCPUs uint64 // a bit for each of the first 64, which saves most samples a lookup
	cpus    map[uint32]bool
}

// eventSums is an Event while its run is being read.
type eventSums struct {
	*Event
	index    int
	period   float64 // of a timer or a heap's sampler, from which counts follow; else 0
	divisor  uint64  // of all uncounted weights, in millionths
	sampling float64 // the variance of the sum of all rows
	// byStack has the costs of this generation, by StackID, from which those of frames follow.
	byStack []float64
}

func newCollector(s *Side, in *wire.Reader, log *diag.Log) *collector {
	c := &collector{
		Side: s, tables: in.Tables(), tally: spill.NewTally(s.Memory),
		groups: cost.NewEvents(cost.Query{In: in, Log: log, Events: s.Events, WeightField: s.WeightField}),
		cpus:   map[uint32]bool{},
	}
	c.eventOf = wire.NewCache(c.tables, c.findEvent)
	c.eventPaths = spill.NewCache(c.tally, c.tables, func(id wire.EventID) spill.Node {
		return c.tally.Child(spill.Root, c.tally.Token(key(c.eventOf.Get(id).index)))
	})
	c.threads = spill.NewCache(c.tally, c.tables, func(id wire.ThreadID) spill.Token {
		return c.token(c.threadSite(id))
	})
	c.numberer = callpath.NewNumberer(c.tables, s.By == rowkey.Line, c.numberSite)
	c.tokens = spill.NewSlice[wire.Opt[spill.Token]](c.tally)
	c.stacks = spill.NewStacks(c.tally, c.tables, func(path spill.Node, frame wire.FrameID) spill.Node {
		for _, id := range slices.Backward(c.numberer.Of(frame)) {
			path = c.tally.Child(path, c.token(id))
		}
		return path
	})
	return c
}

func (c *collector) findEvent(id wire.EventID) *eventSums {
	group := c.groups.Of(id)
	if i := slices.IndexFunc(c.events, func(e *eventSums) bool { return e.Group == group }); i >= 0 {
		return c.events[i]
	}
	e := &eventSums{Event: c.newEvent(group), index: len(c.events)}
	if group.Event.RunningTime || group.Event.Unit == "bytes" {
		e.period = float64(group.Event.Period)
	}
	c.events = append(c.events, e)
	return e
}

func (s *Side) newEvent(group *cost.Group) *Event {
	return &Event{Group: group, Counted: true, Quantum: 1, paths: NewPaths(s.Store), frames: records{store: s.Store}}
}

func (c *collector) token(id siteID) spill.Token {
	token := c.tokens.At(int(id))
	if !token.Known {
		*token = wire.Some(c.tally.Token(key(int(id))))
	}
	return token.Value
}

func (c *collector) add(s *wire.Sample) error {
	group, err := c.groups.Add(s)
	if group == nil || err != nil {
		return err
	}
	if cpu := s.CPU; cpu.Known && c.fewCPUs>>cpu.Value&1 == 0 {
		c.fewCPUs |= 1 << cpu.Value
		c.cpus[cpu.Value] = true
	}
	e, totals := c.eventOf.Get(s.Event), spill.TotalsOf(s)
	amount := c.Measure.Of(totals).Float64()
	if amount <= 0 {
		return nil
	}
	if totals.Uncounted && e.period == 0 {
		e.Counted = false
		e.divisor = divisorOf(e.divisor, s.Weight)
	}
	e.sampling += e.samplingOf(amount, totals)

	start := c.eventPaths.Get(s.Event)
	if c.By == rowkey.Comm {
		start = c.tally.Child(start, c.threads.Get(s.Thread))
	}
	path := c.stacks.Under(start, s.Stack)
	c.addToStack(e, s.Stack, amount)
	return c.tally.AddAt(path, totals)
}

// samplingOf returns the variance of an amount, if its samples weigh the same.
// Where nothing tells their number, each is taken to weigh 1.
func (e *eventSums) samplingOf(amount float64, totals spill.Totals) float64 {
	if totals.Uncounted {
		return amount * cmp.Or(e.period, 1)
	}
	return amount * amount / float64(max(totals.Count, 1))
}

// divisorOf returns the greatest common divisor of a, in millionths, and w.
// It passes over weights too large for that.
func divisorOf(a uint64, w wire.Weight) uint64 {
	high, b := w.Bits()
	for high == 0 && b != 0 {
		a, b = b, a%b
	}
	return a
}

// leastPeriod is the smallest common divisor of weights that is taken for a
// sampling period. Smaller ones come from round numbers.
const leastPeriod = 10000

func (e *eventSums) quantum() float64 {
	divisor := float64(e.divisor) / 1e6
	if divisor >= leastPeriod {
		return divisor
	}
	return min(cmp.Or(divisor, 1), 1)
}

func (c *collector) describeRun(name string) *Run {
	r := &Run{Name: name, Traits: c.firstSource().Traits, Account: c.tables.TotalAccount(), CPUs: len(c.cpus)}
	for id := range wire.SourceID(c.tables.Sources() + 1) {
		source := c.tables.Source(id)
		r.CPUs = max(r.CPUs, int(source.CPUs))
		if r.declared == nil {
			r.declared = source.Events.All()
		}
		for _, note := range c.tables.Notes(id) {
			if note.Topic == wire.NoteWarning {
				r.Warnings = append(r.Warnings, note.Text)
			}
		}
	}
	for _, e := range c.events {
		e.Quantum = e.quantum()
		e.byStack = nil
		r.Events = append(r.Events, e.Event)
	}
	return r
}

func (c *collector) firstSource() wire.Source {
	return c.tables.Source(wire.SourceID(min(c.tables.Sources(), 1)))
}
