package runs

import (
	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/wire"
)

// Which functions will be blamed is known only when all runs have been read, and a pipe cannot be
// read again. So the cost of every frame is set aside, and debug information is opened only later.

const (
	// mostEventsWithLines bounds the memory for a run with many events, of which one is compared.
	mostEventsWithLines = 4
	// mostOrigins bounds the source files and objects that are remembered.
	mostOrigins = 1 << 13
)

// frameCost is what one frame of a function cost in a run.
type frameCost struct {
	name   NameID
	origin originID
	// position is a line of a source file or, in an object, the offset of an instruction.
	position    uint64
	startLine   uint32
	self, calls float64
}

// origin is a source file, or else an object with the recording that it was found in.
type origin struct {
	file string
	code *objectCode
}

type objectCode struct {
	source wire.Source
	object wire.Object
}

type originID uint32

type originTable struct {
	all    []origin
	ofFile map[string]originID
	ofCode map[objectCode]originID
}

// intern returns the ID of a key in one of the table's maps, unless it is new and the table is full.
func intern[K comparable](t *originTable, ids *map[K]originID, key K, o origin) wire.Opt[originID] {
	if id, ok := (*ids)[key]; ok {
		return wire.Some(id)
	}
	if len(t.all) == mostOrigins {
		return wire.Opt[originID]{}
	}
	if *ids == nil {
		*ids = map[K]originID{}
	}
	(*ids)[key] = originID(len(t.all))
	t.all = append(t.all, o)
	return wire.Some((*ids)[key])
}

func (c *collector) addToStack(e *eventSums, stack wire.StackID, amount float64) {
	if !c.hasOrigins || e.index >= mostEventsWithLines || c.Level() != rowkey.Function {
		return
	}
	if more := int(stack) + 1 - len(e.byStack); more > 0 {
		e.byStack = append(wire.Grow(c.tables, e.byStack, more), make([]float64, more)...)
	}
	e.byStack[stack] += amount
}

// frameSums is what a frame cost as the leaf of a stack, and as a caller.
type frameSums struct{ self, calls float64 }

// saveFrames sets aside what the frames of a generation cost, before their IDs lose their meaning.
func (c *collector) saveFrames() error {
	origins := c.newOriginCaches()
	for _, e := range c.events {
		for id, sums := range c.sumFrames(e.byStack) {
			if sums != (frameSums{}) {
				c.saveFrame(e, wire.FrameID(id), sums, origins)
			}
		}
		e.byStack = e.byStack[:0]
		e.frames.flush()
	}
	return nil
}

// sumFrames returns the costs by FrameID. It uses up byStack.
func (c *collector) sumFrames(byStack []float64) []frameSums {
	var frames []frameSums
	at := func(id wire.FrameID) *frameSums {
		if more := int(id) + 1 - len(frames); more > 0 {
			frames = append(frames, make([]frameSums, more)...)
		}
		return &frames[id]
	}
	for id, amount := range byStack {
		if id > 0 && amount > 0 {
			at(c.tables.Leaf(wire.StackID(id))).self += amount
		}
	}
	// A stack's callers have a lower ID, so one sweep downwards gives every stack its total.
	for id := wire.StackID(max(len(byStack), 1) - 1); id > 0; id-- {
		callers := c.tables.Caller(id)
		if callers == 0 || byStack[id] == 0 {
			continue
		}
		byStack[callers] += byStack[id]
		caller := c.tables.Leaf(callers)
		if c.functionOf(caller) != c.functionOf(c.tables.Leaf(id)) { // else each level of a recursion would count
			at(caller).calls += byStack[id]
		}
	}
	return frames
}

func (c *collector) functionOf(frame wire.FrameID) siteID {
	sites := c.numberer.Of(frame)
	return sites[len(sites)-1]
}

// originCaches finds the origins of one generation's definitions.
type originCaches struct {
	files   *wire.Cache[wire.FunctionID, wire.Opt[originID]]
	objects *wire.Cache[wire.MappingID, wire.Opt[originID]]
}

func (c *collector) newOriginCaches() originCaches {
	t := &c.origins
	return originCaches{
		files: wire.NewCache(c.tables, func(id wire.FunctionID) wire.Opt[originID] {
			file := c.tables.Function(id).File
			return intern(t, &t.ofFile, file, origin{file: file})
		}),
		objects: wire.NewCache(c.tables, func(id wire.MappingID) wire.Opt[originID] {
			s := c.firstSource()
			code := objectCode{
				wire.Source{Host: s.Host, Kernel: s.Kernel, Arch: s.Arch, Traits: s.Traits}, c.tables.MappedObject(id),
			}
			if code.object.Path == "" {
				return wire.Opt[originID]{}
			}
			return intern(t, &t.ofCode, code, origin{code: &code})
		}),
	}
}

func (c *collector) saveFrame(e *eventSums, id wire.FrameID, sums frameSums, origins originCaches) {
	frame := c.tables.Frame(id)
	sites := c.numberer.Of(id)
	if frame.CallerInDoubt {
		c.Traits[c.sites.Values[sites[len(sites)-1]].name].HidesCaller = true
	}
	for i, line := range frame.Lines {
		saved := frameCost{name: c.sites.Values[sites[i]].name, self: sums.self, calls: sums.calls}
		var from wire.Opt[originID]
		if line.Line != 0 {
			from = origins.files.Get(line.Function)
			saved.position, saved.startLine = uint64(line.Line), c.tables.Function(line.Function).StartLine
		} else if offset, ok := c.instructionOf(frame); ok && len(frame.Lines) == 1 {
			from = origins.objects.Get(frame.Mapping)
			saved.position = offset
		}
		if from.Known {
			saved.origin = from.Value
			saved.appendTo(&e.frames)
		}
		// To the functions that this one is inlined in, all its cost is that of a call.
		sums = frameSums{calls: sums.self + sums.calls}
	}
}

// instructionOf returns the offset in its object of the instruction that a frame stands for.
func (c *collector) instructionOf(f wire.Frame) (offset uint64, ok bool) {
	m := c.tables.Mapping(f.Mapping)
	switch {
	case f.Offset.Known:
		offset = f.Offset.Value
	case f.Address.Known && m.Start < m.Limit:
		offset = f.Address.Value - m.Start + m.Offset
	default:
		return 0, false
	}
	if f.Return {
		offset--
	}
	return offset, true
}

func (f frameCost) appendTo(list *records) {
	list.putNumber(uint64(f.name))
	list.putNumber(uint64(f.origin))
	list.putNumber(f.position)
	list.putNumber(uint64(f.startLine))
	list.putFloat(f.self)
	list.putFloat(f.calls)
	list.endRecord()
}

func (e *Event) eachFrame(visit func(frameCost)) {
	e.frames.each(func(from *fields) {
		var f frameCost
		f.name = NameID(from.number())
		f.origin = originID(from.number())
		f.position = from.number()
		f.startLine = uint32(from.number())
		f.self = from.float()
		f.calls = from.float()
		visit(f)
	})
}
