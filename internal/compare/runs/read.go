package runs

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/internal/profile/calltree"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// Read adds a run to the side: all that the stream holds.
func (s *Side) Read(name string, in *wire.Reader, log *diag.Log) error {
	c := &collector{Side: s, tables: in.Tables(), run: &Run{Name: name}, cpus: map[uint32]bool{}}
	c.groups = cost.NewEvents(cost.Query{In: in, Log: log, Events: s.Events})
	c.events = wire.NewCache(c.tables, c.eventOf)
	c.frames = wire.NewCache(c.tables, c.frameOf)
	c.functions = wire.NewCache(c.tables, func(wire.FunctionID) *functionInfo { return new(functionInfo) })
	c.stacks = wire.NewCache(c.tables, c.stackOf)
	c.threads = wire.NewCache(c.tables, func(id wire.ThreadID) PathID {
		comm := Name{Text: cmp.Or(c.tables.Thread(id).Comm.Value, callpath.Unknown)}
		return s.Paths.intern([]NameID{s.nameID(comm, calltree.Thread)})
	})
	if err := in.Each(c.add); err != nil {
		return err
	}
	c.finish()
	s.Runs = append(s.Runs, c.run)
	if err := c.groups.Unmatched(); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

type collector struct {
	*Side
	run       *Run
	tables    *wire.Tables
	groups    *cost.Events
	events    *wire.Cache[wire.EventID, eventInfo]
	frames    *wire.Cache[wire.FrameID, frameInfo]
	functions *wire.Cache[wire.FunctionID, *functionInfo]
	stacks    *wire.Cache[wire.StackID, stackInfo]
	threads   *wire.Cache[wire.ThreadID, PathID]

	cellOf  []uint32 // for the run's first event, by PathID: an index into its cells, plus one
	fewCPUs uint64   // a bit for each of the first 64, which saves most samples a lookup
	cpus    map[uint32]bool

	inlined    []NameID // of the frames that have several names
	generation uint64   // of inlined
	sites      []callpath.Site
	path       []NameID
}

type eventInfo struct {
	*Event
	period float64 // of a timer, from which counts follow; else 0
}

type frameInfo struct {
	first    NameID // the only name or, if count > 1, their index in inlined
	count    uint16
	activity activity
}

// functionInfo is the last frame that was wholly in a function.
type functionInfo struct {
	frameInfo
	mode      wire.Mode
	described bool
}

type stackInfo struct {
	path PathID
	idle bool
}

func (c *collector) eventOf(id wire.EventID) (info eventInfo) {
	if e := c.tables.Event(id); e.RunningTime {
		info.period = float64(e.Period)
	}
	group := c.groups.Of(id)
	if i := slices.IndexFunc(c.run.Events, func(e *Event) bool { return e.Group == group }); i >= 0 {
		info.Event = c.run.Events[i]
		return info
	}
	if info.Event = (&Event{Group: group, Counted: true}); len(c.run.Events) > 0 {
		info.cellOf = map[PathID]uint32{}
	}
	c.run.Events = append(c.run.Events, info.Event)
	return info
}

func (c *collector) frameOf(id wire.FrameID) frameInfo {
	// A function has many frames, and all but its lines are the same in each.
	f := c.tables.Frame(id)
	if len(f.Lines) != 1 || c.By == rowkey.Line || c.By == rowkey.DSO || c.tables.Function(f.Lines[0].Function).Name == "" {
		return c.describe(id)
	}
	known := c.functions.Get(f.Lines[0].Function)
	if !known.described || known.mode != f.Mode {
		*known = functionInfo{c.describe(id), f.Mode, true}
	}
	return known.frameInfo
}

func (c *collector) describe(id wire.FrameID) frameInfo {
	c.sites = callpath.AppendSites(c.sites[:0], c.tables, id)
	var info frameInfo
	for i := 0; i < len(c.sites) && info.activity == silent; i++ {
		info.activity = c.activityOf(&c.sites[i])
	}
	switch {
	case c.By == rowkey.Comm:
	case len(c.sites) == 1 || c.By == rowkey.DSO:
		info.first, info.count = c.siteName(&c.sites[0]), 1
	default:
		if g := c.tables.Generation(); g != c.generation {
			c.inlined, c.generation = c.inlined[:0], g
		}
		info.first, info.count = NameID(len(c.inlined)), uint16(len(c.sites))
		for i := range c.sites {
			c.inlined = append(c.inlined, c.siteName(&c.sites[i]))
		}
	}
	return info
}

func (c *collector) siteName(s *callpath.Site) NameID {
	name := Name{Text: s.Name()}
	if c.By == rowkey.DSO {
		name.Text = s.ObjectName()
	} else if c.By == rowkey.Line && s.Line != 0 {
		// Two versions are seldom built in the same folder.
		name.Place = path.Base(cmp.Or(s.Function.File, "?")) + ":" + strconv.FormatUint(uint64(s.Line), 10)
	}
	return c.nameID(name, calltree.FrameOf(s).Kind)
}

func (c *collector) stackOf(id wire.StackID) stackInfo {
	names, state := c.path[:0], silent
	for i, frame := range c.tables.Stack(id) {
		f := c.frames.Get(frame)
		if state == silent && (f.activity != idleAsLeaf || i == 0) {
			state = f.activity
		}
		if f.count > 1 {
			names = append(names, c.inlined[f.first:][:f.count]...)
		} else if f.count == 1 {
			names = append(names, f.first)
		}
	}
	if c.path = names; state == idle || state == idleAsLeaf || c.By == rowkey.Comm {
		return stackInfo{idle: state == idle || state == idleAsLeaf}
	}
	slices.Reverse(names)
	switch {
	case len(names) == 0:
		names = append(names, c.nameID(Name{Text: callpath.Unknown}, calltree.Nameless))
	case c.By == rowkey.DSO:
		names = slices.Compact(names)
	case len(names) > 1 && c.tables.Sources() > 0 && c.tables.Source(1).Traits&wire.RootMayBeThread != 0:
		if comm, ok := cutProcessID(c.Names[names[0]].Text); ok {
			names[0] = c.nameID(Name{Text: comm}, calltree.Thread)
		}
	}
	return stackInfo{path: c.Paths.intern(names)}
}

// cutProcessID turns the root of a folded line, "comm-PID" or "comm-PID/TID", into comm.
func cutProcessID(root string) (comm string, ok bool) {
	dash := strings.LastIndexByte(root, '-')
	if ids := root[dash+1:]; dash <= 0 || ids == "" || strings.Trim(ids, "0123456789/?") != "" {
		return root, false
	}
	return root[:dash], true
}

func (c *collector) add(s *wire.Sample) error {
	if group, err := c.groups.Add(s); group == nil || err != nil {
		return err
	}
	if cpu := s.CPU; cpu.Known && c.fewCPUs>>cpu.Value&1 == 0 {
		c.fewCPUs, c.cpus[cpu.Value] = c.fewCPUs|1<<cpu.Value, true
	}
	e, stack, cost := c.events.Get(s.Event), c.stacks.Get(s.Stack), c.Measure.Of(spill.TotalsOf(s)).Float64()
	switch {
	case cost <= 0:
		return nil
	case stack.idle:
		e.Idle += cost
		return nil
	case c.By == rowkey.Comm:
		stack.path = c.threads.Get(s.Thread)
	}
	var perSample float64
	switch {
	case s.Count.Known:
		perSample = cost / float64(max(s.Count.Value, 1))
	case e.period > 0:
		perSample = e.period
	default:
		perSample, e.Counted = 1, false
		e.divisor = divisorOf(e.divisor, s.Weight)
	}
	cell := c.cell(e.Event, stack.path)
	cell.Cost, cell.Sampling = cell.Cost+cost, cell.Sampling+cost*perSample
	e.Busy += cost
	return nil
}

func (c *collector) cell(e *Event, id PathID) *Cell {
	if e.cellOf != nil {
		if e.cellOf[id] == 0 {
			e.Cells = append(e.Cells, Cell{Path: id})
			e.cellOf[id] = uint32(len(e.Cells))
		}
		return &e.Cells[e.cellOf[id]-1]
	}
	if missing := int(id) + 1 - len(c.cellOf); missing > 0 {
		c.cellOf = append(c.cellOf, make([]uint32, missing)...)
	}
	if c.cellOf[id] == 0 {
		e.Cells = append(e.Cells, Cell{Path: id})
		c.cellOf[id] = uint32(len(e.Cells))
	}
	return &e.Cells[c.cellOf[id]-1]
}

// divisorOf returns the greatest common divisor of a, in millionths, and w. It passes over weights too large for that.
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

func (c *collector) finish() {
	r := c.run
	r.Account, r.CPUs = c.tables.TotalAccount(), len(c.cpus)
	for id := wire.SourceID(c.tables.Sources()); id > 0; id-- {
		r.Format, r.CPUs = c.tables.Source(id).Format, max(r.CPUs, int(c.tables.Source(id).CPUs))
	}
	for _, e := range r.Events {
		if e.cellOf, e.Quantum = nil, float64(e.divisor)/1e6; e.Quantum < leastPeriod {
			e.Quantum = math.Min(cmp.Or(e.Quantum, 1), 1)
		}
	}
}
