package callpath

import (
	"slices"

	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// Spec says how samples become paths. Its functions are called once per
// definition, and paths with equal strings merge.
type Spec struct {
	// Thread, if set, gives the string that goes before the stack, or "" for none.
	Thread func(wire.Thread) string
	// Site gives the string for a site. The Site is reused, and has no address, offset or line.
	Site func(*Site) string
	// LeafFirst inverts paths: the thread's string then comes last.
	LeafFirst bool
}

// Collect reads the query's input, and sums its samples by path within the query's
// memory. A path is the Key of its event's group, the thread's string, and the
// sites from the root to the leaf. It releases the input. The caller closes the Tally.
func Collect(q cost.Query, events *cost.Events, spec Spec) (*spill.Tally, error) {
	if spec.Thread == nil {
		spec.Thread = func(wire.Thread) string { return "" }
	}
	c := collector{Spec: spec, tables: q.In.Tables(), events: events, tally: spill.NewTally(q.Memory)}
	c.groups = wire.NewCache(c.tables, func(id wire.EventID) spill.Token { return c.tally.Token(events.Of(id).Key) })
	c.threads = wire.NewCache(c.tables, c.threadToken)
	c.frames = NewNumberer(c.tables, false, func(s *Site) spill.Token { return c.tally.Token(spec.Site(s)) })
	c.tally.OnSpill = func() {
		c.groups.Reset()
		c.threads.Reset()
		c.frames.Reset()
	}
	if err := cost.EachSumByThreadName(q.In, c.Thread, c.add); err != nil {
		c.tally.Close()
		return nil, err
	}
	q.In.Release()
	return c.tally, nil
}

type collector struct {
	Spec
	tables  *wire.Tables
	events  *cost.Events
	tally   *spill.Tally
	groups  *wire.Cache[wire.EventID, spill.Token]
	threads *wire.Cache[wire.ThreadID, wire.Opt[spill.Token]]
	frames  *Numberer[spill.Token]
	path    []spill.Token
}

func (c *collector) threadToken(id wire.ThreadID) wire.Opt[spill.Token] {
	if text := c.Thread(c.tables.Thread(id)); text != "" {
		return wire.Some(c.tally.Token(text))
	}
	return wire.Opt[spill.Token]{}
}

func (c *collector) add(s *wire.Sample) error {
	if group, err := c.events.Add(s); group == nil || err != nil {
		return err
	}
	path := c.frames.Append(append(c.path[:0], c.groups.Get(s.Event)), c.tables.Stack(s.Stack))
	if thread := c.threads.Get(s.Thread); thread.Known {
		path = append(path, thread.Value)
	}
	if !c.LeafFirst {
		slices.Reverse(path[1:])
	}
	c.path = path
	return c.tally.Add(spill.TotalsOf(s), path)
}
