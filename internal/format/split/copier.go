package split

import "github.com/profpipe/profpipe/wire"

// copier is like [wire.Copier], but leaves sources to its caller, and serves one
// Writer after another without allocating its caches anew.
type copier struct {
	in         *wire.Tables
	out        *wire.Writer
	generation uint64 // of out
	// size counts what has been defined in out, in frames of stacks.
	size int

	mapSource func(wire.SourceID) wire.SourceID
	sources   map[wire.SourceID]wire.SourceID
	threads   *wire.Cache[wire.ThreadID, wire.ThreadID]
	events    *wire.Cache[wire.EventID, wire.EventID]
	mappings  *wire.Cache[wire.MappingID, wire.MappingID]
	functions *wire.Cache[wire.FunctionID, wire.FunctionID]
	frames    *wire.Cache[wire.FrameID, wire.FrameID]
	stacks    *wire.Cache[wire.StackID, wire.StackID]
	labels    *wire.Cache[wire.LabelsID, wire.LabelsID]

	row   wire.Sample
	lines []wire.Line
	stack []wire.FrameID
}

// frameSize is about the size of a frame's definition, in frames of stacks.
const frameSize = 16

func newCopier(in *wire.Tables) *copier {
	c := &copier{in: in}
	c.threads = wire.NewCache(in, c.copyThread)
	c.events = wire.NewCache(in, func(id wire.EventID) wire.EventID { return c.out.AddEvent(in.Event(id)) })
	c.functions = wire.NewCache(in, func(id wire.FunctionID) wire.FunctionID { return c.out.AddFunction(in.Function(id)) })
	c.labels = wire.NewCache(in, func(id wire.LabelsID) wire.LabelsID { return c.out.AddLabels(in.Labels(id)) })
	c.mappings = wire.NewCache(in, func(id wire.MappingID) wire.MappingID {
		m := in.Mapping(id)
		m.Object = c.out.AddObject(in.Object(m.Object))
		return c.out.AddMapping(m)
	})
	c.frames = wire.NewCache(in, c.copyFrame)
	c.stacks = wire.NewCache(in, c.copyStack)
	return c
}

// start turns to another Writer. mapSource is called once for each source in use.
func (c *copier) start(out *wire.Writer, mapSource func(wire.SourceID) wire.SourceID) {
	c.out, c.mapSource, c.generation, c.size = out, mapSource, 0, 0
	c.sources = map[wire.SourceID]wire.SourceID{0: 0}
}

func (c *copier) copy(s *wire.Sample) error {
	if g := c.out.Tables().Generation(); g != c.generation {
		c.generation = g
		for _, cache := range []interface{ Reset() }{c.threads, c.events, c.mappings, c.functions, c.frames, c.stacks, c.labels} {
			cache.Reset()
		}
	}
	branches := c.row.Branches[:0]
	for _, b := range s.Branches {
		b.From, b.To = c.frames.Get(b.From), c.frames.Get(b.To)
		branches = append(branches, b)
	}
	c.row = *s
	c.row.Event, c.row.Thread, c.row.Stack = c.events.Get(s.Event), c.threads.Get(s.Thread), c.stacks.Get(s.Stack)
	c.row.Labels, c.row.Branches = c.labels.Get(s.Labels), branches
	return c.out.Write(&c.row)
}

func (c *copier) copyThread(id wire.ThreadID) wire.ThreadID {
	t := c.in.Thread(id)
	source, ok := c.sources[t.Source]
	if !ok {
		source = c.mapSource(t.Source)
		c.sources[t.Source] = source
	}
	t.Source = source
	return c.out.AddThread(t)
}

func (c *copier) copyFrame(id wire.FrameID) wire.FrameID {
	f := c.in.Frame(id)
	c.lines = c.lines[:0]
	for _, l := range f.Lines {
		l.Function = c.functions.Get(l.Function)
		c.lines = append(c.lines, l)
	}
	f.Mapping, f.Lines = c.mappings.Get(f.Mapping), c.lines
	c.size += frameSize
	return c.out.AddFrame(f)
}

func (c *copier) copyStack(id wire.StackID) wire.StackID {
	c.stack = c.stack[:0]
	for _, frame := range c.in.Stack(id) {
		c.stack = append(c.stack, c.frames.Get(frame))
	}
	c.size += len(c.stack)
	return c.out.AddStack(c.stack)
}
