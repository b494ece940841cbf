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
	// EditSource and EditAccount, if set, change what is passed on of a recording. The ID is the Reader's.
	EditSource  func(SourceID, *Source)
	EditAccount func(SourceID, *Account)
	// MapSource, if set, is called once for each source that a copied thread has. Finish must then not be called.
	MapSource func(SourceID) SourceID

	in  *Tables
	out *Writer

	sources       []SourceID
	mappedSources map[SourceID]SourceID
	threads       *Cache[ThreadID, ThreadID]
	events        *Cache[EventID, EventID]
	mappings      *Cache[MappingID, MappingID]
	functions     *Cache[FunctionID, FunctionID]
	frames        *Cache[FrameID, FrameID]
	stacks        *StackCache[StackID]
	mappedStacks  *Cache[StackID, StackID]
	labels        *Cache[LabelsID, LabelsID]

	row   Sample
	lines []Line
}

// NewCopier returns a Copier from r to w.
func NewCopier(r *Reader, w *Writer) *Copier {
	in, out := r.tables, w.tables
	c := &Copier{in: in, out: w, sources: []SourceID{0}}
	c.threads = NewCacheBetween(in, out, c.copyThread)
	c.events = NewCacheBetween(in, out, c.copyEvent)
	c.mappings = NewCacheBetween(in, out, c.copyMapping)
	c.functions = NewCacheBetween(in, out, func(id FunctionID) FunctionID { return c.out.AddFunction(in.Function(id)) })
	c.labels = NewCacheBetween(in, out, func(id LabelsID) LabelsID { return c.out.AddLabels(in.Labels(id)) })
	c.frames = NewCacheBetween(in, out, c.copyFrame)
	c.stacks = NewStackCacheBetween(in, out, 0, func(callers StackID, frame FrameID) StackID {
		return c.out.AddCall(callers, c.frames.Get(frame))
	})
	c.mappedStacks = NewCacheBetween(in, out, func(id StackID) StackID { return c.MapStack(id) })
	return c
}

// TurnTo makes the Copier write to another Writer from now on. It costs less than a new Copier.
func (c *Copier) TurnTo(w *Writer) {
	c.out, c.sources, c.mappedSources = w, c.sources[:1], nil
	c.threads.turnTo(w.tables)
	c.events.turnTo(w.tables)
	c.mappings.turnTo(w.tables)
	c.functions.turnTo(w.tables)
	c.labels.turnTo(w.tables)
	c.frames.turnTo(w.tables)
	c.stacks.cache.turnTo(w.tables)
	c.mappedStacks.turnTo(w.tables)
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
	to.Stack, to.Labels, to.Branches = c.stack(from.Stack), c.labels.Get(from.Labels), branches
	if from.Extension != "" {
		to.Extension = c.translateExtension(from.Extension)
	}
}

// Finish passes on every source with its account and notes, even if none of its rows was
// copied. Call it once, after the last row and before closing the Writer.
func (c *Copier) Finish() {
	for id := range SourceID(c.in.Sources() + 1) {
		source := c.Source(id)
		account := c.in.Account(id)
		if c.EditAccount != nil {
			c.EditAccount(id, &account)
		}
		c.out.AddAccount(source, account)
		for _, note := range c.in.Notes(id) {
			c.out.AddNote(source, note)
		}
	}
}

// Source copies a source, and those before it so that their order is kept.
func (c *Copier) Source(id SourceID) SourceID {
	if c.MapSource != nil && id != 0 {
		return c.mappedSource(id)
	}
	for len(c.sources) <= int(id) {
		next := SourceID(len(c.sources))
		source := c.in.Source(next)
		if c.EditSource != nil {
			c.EditSource(next, &source)
		}
		c.sources = append(c.sources, c.out.AddSource(source))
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

func (c *Copier) stack(id StackID) StackID {
	if c.MapStack != nil {
		return c.mappedStacks.Get(id)
	}
	return c.stacks.Get(id)
}

func (c *Copier) mappedSource(id SourceID) SourceID {
	if c.mappedSources == nil {
		c.mappedSources = map[SourceID]SourceID{}
	}
	mapped, ok := c.mappedSources[id]
	if !ok {
		mapped = c.MapSource(id)
		c.mappedSources[id] = mapped
	}
	return mapped
}

func (c *Copier) copyThread(id ThreadID) ThreadID {
	thread := c.in.Thread(id)
	thread.Source = c.Source(thread.Source)
	return c.out.AddThread(thread)
}

func (c *Copier) copyEvent(id EventID) EventID {
	if c.MapEvent != nil {
		return c.MapEvent(id)
	}
	return c.out.AddEvent(c.in.Event(id))
}

func (c *Copier) copyMapping(id MappingID) MappingID {
	mapping := c.in.Mapping(id)
	mapping.Object = c.out.AddObject(c.in.Object(mapping.Object))
	return c.out.AddMapping(mapping)
}
