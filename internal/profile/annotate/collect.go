package annotate

import (
	"cmp"
	"regexp"
	"slices"

	"github.com/profpipe/profpipe/internal/machine/symbolize"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// Collector sums samples by function and place. The sums of one generation are in memory, where a
// frame finds its own by its ID. They then move to a Tally, which keeps them within the budget.
type Collector struct {
	query      cost.Query
	grain      Grain
	patterns   []*regexp.Regexp
	symbolizer *symbolize.Symbolizer
	tables     *wire.Tables
	tally      *spill.Tally
	cancel     func()

	objects   []Object // the Tally refers to them by position
	objectIDs map[objectKey]uint32

	rows     *cost.RowCache
	branches *cost.BranchCache
	groups   map[wire.EventID]*cost.Group // of this generation's rows
	thread   wire.ThreadID                // of the latest row; it tells whose machine a mapping is on

	mappings  *wire.Cache[wire.MappingID, mapped]
	isWanted  *wire.Cache[wire.FunctionID, bool]
	frames    *wire.Cache[wire.FrameID, framePlaces]
	functions map[functionKey]*functionSums
	costs     costTable
	// These are the parts of one stack.
	placeIDs, functionIDs []costID

	// inlinedIn names, for some matching functions that have no code of their own, one that they are part of.
	inlinedIn map[string]string
}

type objectKey struct{ path, buildID string }

type mapped struct {
	id   uint32
	code *symbolize.Object
}

type functionKey struct {
	name, file string
	object     uint32
	start      uint64 // tells apart functions of one name, by instruction
}

type functionSums struct {
	sums
	places    map[uint64]*placeSums
	startLine uint32
	offset    wire.Opt[uint64]
	hasPlaces bool
}

type placeSums struct {
	sums
	function *functionSums
}

// framePlaces has the places of a frame in the wanted functions, innermost first.
type framePlaces struct {
	places []*placeSums
	// isInnermost is set if the first place is the frame's own code, and not a call of an inlined function.
	isInnermost bool
}

// NewCollector returns a Collector for a query's input. Close it.
func (l *Lister) NewCollector(q cost.Query, grain Grain) *Collector {
	t := q.In.Tables()
	c := &Collector{
		query: q, grain: grain, patterns: l.options.Functions, symbolizer: l.symbolizer, tables: t,
		tally: spill.NewTally(q.Memory / 2), objectIDs: map[objectKey]uint32{}, inlinedIn: map[string]string{},
		groups: map[wire.EventID]*cost.Group{}, functions: map[functionKey]*functionSums{},
	}
	c.rows = cost.NewRowCache(cost.Keep{}, c.addStack)
	c.branches = cost.NewBranchCache(t, cost.Keep{}, c.addBranch)
	c.mappings = wire.NewCache(t, c.mappedBy)
	c.isWanted = wire.NewCache(t, func(id wire.FunctionID) bool { return c.matches(t.Function(id)) })
	c.frames = wire.NewCache(t, c.placesOf)
	c.cancel = q.In.OnGenerationEnd(c.endGeneration)
	return c
}

// Close frees the Collector's memory and files.
func (c *Collector) Close() {
	c.cancel()
	c.tally.Close()
}

// Add adds a row of a group of events.
func (c *Collector) Add(s *wire.Sample, group *cost.Group) error {
	c.groups[s.Event], c.thread = group, s.Thread
	if c.grain == ByInstruction {
		if err := c.branches.Add(s); err != nil {
			return err
		}
	}
	return c.rows.Add(s)
}

// Read adds all rows of the input, and returns the group of events to show.
func (c *Collector) Read() (*cost.Group, error) {
	events := cost.NewEvents(c.query)
	err := c.query.In.Each(func(s *wire.Sample) error {
		if _, err := events.Add(s); err != nil {
			return err
		}
		if group := events.Of(s.Event); group != nil {
			return c.Add(s, group)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return events.One()
}

func (c *Collector) matches(f wire.Function) bool {
	return f.Name != "" && (len(c.patterns) == 0 || slices.ContainsFunc(c.patterns, func(p *regexp.Regexp) bool {
		return p.MatchString(f.Name) || p.String() == f.Name
	}))
}

func (c *Collector) mappedBy(id wire.MappingID) mapped {
	o := Object{Object: c.tables.MappedObject(id)}
	if o.Path != "" {
		o.code = c.symbolizer.ObjectOf(c.tables, id, c.thread)
	}
	key := objectKey{o.Path, o.BuildID}
	if _, known := c.objectIDs[key]; !known {
		c.objectIDs[key] = uint32(len(c.objects))
		c.objects = append(c.objects, o)
	}
	return mapped{c.objectIDs[key], o.code}
}

func (c *Collector) placesOf(id wire.FrameID) (found framePlaces) {
	frame := c.tables.Frame(id)
	for i, line := range frame.Lines {
		outermost := frame.Lines[len(frame.Lines)-1]
		switch {
		case !c.isWanted.Get(line.Function):
		case c.grain == ByLine:
			found.places = append(found.places, c.placeOf(frame, line))
			found.isInnermost = found.isInnermost || i == 0
		case i == len(frame.Lines)-1:
			found = framePlaces{[]*placeSums{c.placeOf(frame, line)}, true}
		case len(c.inlinedIn) < mostNamed:
			c.inlinedIn[c.tables.Function(line.Function).Name] = c.tables.Function(outermost.Function).Name
		}
	}
	return found
}

func (c *Collector) placeOf(frame wire.Frame, line wire.Line) *placeSums {
	function, object := c.tables.Function(line.Function), c.mappings.Get(frame.Mapping)
	offset := c.offsetOf(frame, object.code)
	key := functionKey{name: function.Name, file: function.File, object: object.id}
	position := wire.Opt[uint64]{Value: uint64(line.Line), Known: line.Line != 0}
	if c.grain == ByInstruction {
		key.file, key.start, position = "", function.Start.Value, offset
		if offset.Known && !function.Start.Known && object.code != nil {
			key.start = object.code.FunctionAt(offset.Value).Start.Value
		}
	}
	f := c.functions[key]
	if f == nil {
		f = &functionSums{places: map[uint64]*placeSums{}}
		c.functions[key] = f
	}
	f.startLine, f.offset = cmp.Or(f.startLine, function.StartLine), cmp.Or(f.offset, offset)
	f.hasPlaces = f.hasPlaces || position.Known
	if f.places[position.Value] == nil {
		f.places[position.Value] = &placeSums{function: f}
	}
	return f.places[position.Value]
}

// offsetOf returns an offset within a frame's instruction, which for a return address is the call before it.
func (c *Collector) offsetOf(frame wire.Frame, code *symbolize.Object) wire.Opt[uint64] {
	offset := frame.Offset
	if !offset.Known && frame.Address.Known && code != nil && c.grain == ByInstruction {
		if value, ok := code.OffsetOf(frame, c.tables.Mapping(frame.Mapping)); ok {
			offset = wire.Some(value)
		}
	}
	if frame.Return && offset.Value > 0 {
		offset.Value--
	}
	return offset
}

func (c *Collector) addStack(s *wire.Sample) error {
	group, totals := c.groups[s.Event], spill.TotalsOf(s)
	c.placeIDs, c.functionIDs = c.placeIDs[:0], c.functionIDs[:0]
	for frame := range c.tables.Frames(s.Stack) {
		for _, place := range c.frames.Get(frame).places {
			c.placeIDs = append(c.placeIDs, c.costs.idOf(&place.sums, group))
			c.functionIDs = append(c.functionIDs, c.costs.idOf(&place.function.sums, group))
		}
	}
	if len(c.placeIDs) == 0 {
		return nil
	}
	var leafPlace, leafFunction costID
	if c.frames.Get(c.tables.Leaf(s.Stack)).isInnermost {
		leafPlace, leafFunction = c.placeIDs[0], c.functionIDs[0]
	}
	return cmp.Or(c.costs.Add(c.placeIDs, leafPlace, totals), c.costs.Add(c.functionIDs, leafFunction, totals))
}

func (c *Collector) addBranch(b *cost.BranchSum) error {
	group, times := c.groups[b.Event], spill.Totals{Weight: wire.WeightOf(b.Count), Count: b.Count}
	from := c.frames.Get(b.From).places
	if len(from) == 0 {
		return nil
	}
	if b.Kind == wire.KindRange {
		to := c.frames.Get(b.To).places
		if len(to) == 0 || to[0].function != from[0].function {
			return nil
		}
		return cmp.Or(from[0].add(group, runsStarted, times), to[0].add(group, runsEnded, times))
	}
	if b.Flags&wire.BranchMispredicted != 0 {
		if err := from[0].add(group, mispredicted, times); err != nil {
			return err
		}
	}
	return from[0].add(group, taken, times)
}

func (c *Collector) endGeneration() error {
	if err := cmp.Or(c.rows.Flush(), c.branches.Flush()); err != nil {
		return err
	}
	for key, f := range c.functions {
		if err := f.moveTo(c.tally, key, &c.costs); err != nil {
			return err
		}
	}
	clear(c.functions)
	clear(c.groups)
	c.costs = costTable{}
	c.frames.Reset()
	return nil
}
