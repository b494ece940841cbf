package info

import (
	"cmp"
	"slices"

	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/spill/sortkey"
	"github.com/profpipe/profpipe/wire"
)

// census is what a pass over the rows finds.
type census struct {
	events             *cost.Events
	rows               [wire.KindRange + 1]uint64
	branches           uint64 // in branch stacks
	processes, threads uint64
	spans              map[wire.SourceID]span

	// Frames are counted once for each sample that they are in.
	frames, nameless float64
	mostNameless     []objectFrames
}

type span struct{ first, last wire.Nanos }

type objectFrames struct {
	path             string
	frames, nameless float64
}

// listedObjects is the length of the table of nameless frames.
const listedObjects = 20

// counter takes a census.
type counter struct {
	census
	tables *wire.Tables
	// tasks has the paths (process, tid), as there may be more than memory holds.
	tasks   *spill.Tally
	noted   *wire.Cache[wire.ThreadID, error]
	objects map[string]*objectFrames
	ofFrame *wire.Cache[wire.FrameID, frameKind]
}

type frameKind struct {
	object   *objectFrames
	nameless bool
}

func count(j *render.Job) (*census, error) {
	t := j.In.Tables()
	c := &counter{tables: t, tasks: spill.NewTally(j.Memory / 2), objects: map[string]*objectFrames{}}
	defer c.tasks.Close()
	c.events, c.spans = cost.NewEvents(j.Query()), map[wire.SourceID]span{}
	c.noted, c.ofFrame = wire.NewCache(t, c.noteThread), wire.NewCache(t, c.kindOf)
	if err := j.In.Each(c.add); err != nil {
		return nil, err
	}
	c.rankObjects()
	return &c.census, c.tasks.Each(func(path []string, shared int, _ spill.Totals) error {
		if shared == 0 && path[0] != "" {
			c.processes++
		}
		if path[1] != "" {
			c.threads++
		}
		return nil
	})
}

func (c *counter) add(s *wire.Sample) error {
	c.rows[s.Kind]++
	if group, err := c.events.Add(s); group == nil || err != nil {
		return err
	}
	c.branches += uint64(len(s.Branches))
	if s.Time.Known {
		source, end := c.tables.Thread(s.Thread).Source, s.Time.Value+s.Duration.Value
		old, ok := c.spans[source]
		if !ok {
			old = span{s.Time.Value, end}
		}
		c.spans[source] = span{min(old.first, s.Time.Value), max(old.last, end)}
	}
	samples := spill.TotalsOf(s).Samples().Abs().Float64()
	for id := range c.tables.Frames(s.Stack) {
		kind := c.ofFrame.Get(id)
		if kind.object.frames += samples; kind.nameless {
			kind.object.nameless += samples
		}
	}
	return c.noted.Get(s.Thread)
}

func (c *counter) noteThread(id wire.ThreadID) error {
	t := c.tables.Thread(id)
	spell := func(task wire.Opt[wire.PID]) string {
		var k sortkey.Key
		if task.Known {
			sortkey.Number(&k, &t.Source)
			sortkey.Signed(&k, &task.Value)
			sortkey.Optional(&k, &t.StartTime, sortkey.Signed)
		}
		return string(k.Bytes())
	}
	return c.tasks.AddStrings(spill.Totals{}, spell(t.PID), spell(t.TID))
}

func (c *counter) kindOf(id wire.FrameID) frameKind {
	f := c.tables.Frame(id)
	path := c.tables.MappedObject(f.Mapping).Path
	if c.objects[path] == nil {
		c.objects[path] = &objectFrames{path: path}
	}
	return frameKind{c.objects[path], len(f.Lines) == 0}
}

func (c *counter) rankObjects() {
	var all []objectFrames
	for _, o := range c.objects {
		all = append(all, *o)
	}
	slices.SortFunc(all, func(a, b objectFrames) int {
		return cmp.Or(cmp.Compare(b.nameless, a.nameless), cmp.Compare(a.path, b.path))
	})
	for i, o := range all {
		c.frames, c.nameless = c.frames+o.frames, c.nameless+o.nameless
		if i < listedObjects && o.nameless > 0 {
			c.mostNameless = all[:i+1]
		}
	}
}
