package wire

// Copier passes rows from a Reader to a Writer, with only the definitions that
// they use. Its methods take the Reader's IDs and return the Writer's.
type Copier struct {
	// These hooks, if set before the first row, replace the plain copy of a
	// definition. Each is called once per definition and generation, adds what it
	// likes to the Writer, and may use the Copier for the parts that it keeps.
	MapEvent func(EventID) EventID
	MapFrame func(FrameID) FrameID
	MapStack func(StackID) StackID

	in  *Tables
	out *Writer

	sources   []SourceID
	threads   *Cache[ThreadID, ThreadID]
	events    *Cache[EventID, EventID]
	mappings  *Cache[MappingID, MappingID]
	functions *Cache[FunctionID, FunctionID]
	frames    *Cache[FrameID, FrameID]
	stacks    *Cache[StackID, StackID]
	labels    *Cache[LabelsID, LabelsID]

	row         Sample
	lines       []Line
	stackFrames []FrameID
}

// NewCopier returns a Copier from r to w.
func NewCopier(r *Reader, w *Writer) *Copier {
	in, out := r.tables, w.tables
	c := &Copier{in: in, out: w, sources: []SourceID{0}}
	c.threads = NewCacheBetween(in, out, func(id ThreadID) ThreadID {
		t := in.Thread(id)
		t.Source = c.Source(t.Source)
		return w.AddThread(t)
	})
	c.events = NewCacheBetween(in, out, func(id EventID) EventID {
		if c.MapEvent != nil {
			return c.MapEvent(id)
		}
		return w.AddEvent(in.Event(id))
	})
	c.mappings = NewCacheBetween(in, out, func(id MappingID) MappingID {
		m := in.Mapping(id)
		m.Object = w.AddObject(in.Object(m.Object))
		return w.AddMapping(m)
	})
	c.functions = NewCacheBetween(in, out, func(id FunctionID) FunctionID { return w.AddFunction(in.Function(id)) })
	c.labels = NewCacheBetween(in, out, func(id LabelsID) LabelsID { return w.AddLabels(in.Labels(id)) })
	c.frames = NewCacheBetween(in, out, c.copyFrame)
	c.stacks = NewCacheBetween(in, out, c.copyStack)
	return c
}

// Copy writes s, a row of the Reader, and leaves it unchanged.
func (c *Copier) Copy(s *Sample) error {
	c.Translate(&c.row, s)
	return c.out.Write(&c.row)
}

// Translate is Copy for a stage that changes rows: it sets to, reusing the
// memory of to.Branches, and leaves the writing to the caller.
func (c *Copier) Translate(to, from *Sample) {
	branches := to.Branches[:0]
	for _, b := range from.Branches {
		b.From, b.To = c.frames.Get(b.From), c.frames.Get(b.To)
		branches = append(branches, b)
	}
	*to = *from
	to.Event, to.Thread = c.events.Get(from.Event), c.threads.Get(from.Thread)
	to.Stack, to.Labels, to.Branches = c.stacks.Get(from.Stack), c.labels.Get(from.Labels), branches
}

// Finish passes on every source and its account, even if none of its rows was
// copied. Call it once, after the last row and before closing the Writer.
func (c *Copier) Finish() {
	for id, account := range c.in.accounts {
		c.out.AddAccount(c.Source(SourceID(id)), account)
		for _, note := range c.in.Notes(SourceID(id)) {
			c.out.AddNote(c.Source(SourceID(id)), note)
		}
	}
}

// Source copies a source, and those before it so that their order is kept.
func (c *Copier) Source(id SourceID) SourceID {
	for len(c.sources) <= int(id) {
		c.sources = append(c.sources, c.out.AddSource(c.in.sources[len(c.sources)]))
	}
	return c.sources[id]
}

// Mapping copies a mapping and its object.
func (c *Copier) Mapping(id MappingID) MappingID { return c.mappings.Get(id) }

// Function copies a function.
func (c *Copier) Function(id FunctionID) FunctionID { return c.functions.Get(id) }

// Frame copies a frame, through MapFrame if that is set.
func (c *Copier) Frame(id FrameID) FrameID { return c.frames.Get(id) }

func (c *Copier) copyFrame(id FrameID) FrameID {
	if c.MapFrame != nil {
		return c.MapFrame(id)
	}
	f := c.in.Frame(id)
	c.lines = c.lines[:0]
	for _, l := range f.Lines {
		l.Function = c.functions.Get(l.Function)
		c.lines = append(c.lines, l)
	}
	f.Mapping, f.Lines = c.mappings.Get(f.Mapping), c.lines
	return c.out.AddFrame(f)
}

func (c *Copier) copyStack(id StackID) StackID {
	if c.MapStack != nil {
		return c.MapStack(id)
	}
	c.stackFrames = c.stackFrames[:0]
	for _, f := range c.in.Stack(id) {
		c.stackFrames = append(c.stackFrames, c.frames.Get(f))
	}
	return c.out.AddStack(c.stackFrames)
}
