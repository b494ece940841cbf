package info

import (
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
	inDoubt            uint64 // samples whose leaf may lack its caller
	spans              map[wire.SourceID]span
	names              nameCoverage
}

type span struct{ first, last wire.Nanos }

// counter takes a census.
type counter struct {
	census
	tables *wire.Tables
	// tasks has the paths (process, tid), as there may be more than memory holds.
	tasks  *spill.Tally
	noted  *wire.Cache[wire.ThreadID, error]
	frames *frameCounter
}

func count(j *render.Job) (*census, error) {
	t := j.In.Tables()
	c := &counter{tables: t, tasks: spill.NewTally(j.Memory / 3), frames: newFrameCounter(t, j.Memory/3)}
	defer c.tasks.Close()
	defer c.frames.byObject.Close()
	c.events, c.spans = cost.NewEvents(j.Query()), map[wire.SourceID]span{}
	c.noted = wire.NewCache(t, c.noteThread)
	defer j.In.OnGenerationEnd(c.frames.endGeneration)()
	if err := j.In.Each(c.add); err != nil {
		return nil, err
	}
	names, err := c.frames.coverage()
	if err != nil {
		return nil, err
	}
	c.names = names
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
	group, err := c.events.Add(s)
	if c.tables.Event(s.Event).Derived {
		return err // it has a line in the table of events, and no part in what was recorded
	}
	c.rows[s.Kind]++
	if group == nil || err != nil {
		return err
	}
	c.branches += uint64(len(s.Branches))
	if c.tables.Depth(s.Stack) > 1 && c.tables.Frame(c.tables.Leaf(s.Stack)).CallerInDoubt {
		c.inDoubt += max(s.Count.Value, 1)
	}
	if s.Time.Known {
		source, end := c.tables.Thread(s.Thread).Source, s.Time.Value+s.Duration.Value
		old, ok := c.spans[source]
		if !ok {
			old = span{s.Time.Value, end}
		}
		c.spans[source] = span{min(old.first, s.Time.Value), max(old.last, end)}
	}
	if err := c.frames.add(s); err != nil {
		return err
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
