package callpath

import (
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
	// WaitMark, if set, is a string that Collect puts at the end of the path of a wait.
	WaitMark string
	// Observe, if set, sees each sample that Collect is about to add.
	Observe func(*wire.Sample, *cost.Group)
}

// Collect reads the query's input, and sums its samples by path within the query's
// memory. A path is the Key of its event's group, the thread's string, and the
// sites from the root to the leaf. It releases the input. The caller closes the Tally.
func Collect(q cost.Query, events *cost.Events, spec Spec) (*spill.Tally, error) {
	tally := spill.NewTally(q.Memory)
	paths := NewPaths(tally, q.In.Tables(), events, spec)
	defer paths.Release()
	isMarked := wire.NewCache(q.In.Tables(), func(id wire.EventID) bool {
		return spec.WaitMark != "" && q.In.Tables().Event(id).WaitingTime
	})
	err := q.In.Each(func(s *wire.Sample) error {
		group, err := events.Add(s)
		if group == nil || err != nil {
			return err
		}
		if spec.Observe != nil {
			spec.Observe(s, group)
		}
		path := paths.Of(s)
		if isMarked.Get(s.Event) {
			path = tally.Child(path, tally.Token(spec.WaitMark))
		}
		return tally.AddAt(path, spill.TotalsOf(s))
	})
	if err != nil {
		tally.Close()
		return nil, err
	}
	q.In.Release()
	return tally, nil
}

// Paths finds the paths of samples in a Tally, for a caller that adds to them in its own way.
type Paths struct {
	tally   *spill.Tally
	groups  *wire.Cache[wire.EventID, spill.Node]
	threads *wire.Cache[wire.ThreadID, wire.Opt[spill.Token]]
	sites   *Numberer[spill.Token]
	stacks  *spill.Stacks[spill.Node]
}

// NewPaths returns the Paths that [Collect] would use.
func NewPaths(tally *spill.Tally, t *wire.Tables, events *cost.Events, spec Spec) *Paths {
	p := &Paths{tally: tally}
	p.groups = spill.NewCache(tally, t, func(id wire.EventID) spill.Node {
		return tally.Child(spill.Root, tally.Token(events.Of(id).Key))
	})
	p.threads = spill.NewCache(tally, t, func(id wire.ThreadID) (token wire.Opt[spill.Token]) {
		if spec.Thread == nil {
			return token
		}
		if text := spec.Thread(t.Thread(id)); text != "" {
			token = wire.Some(tally.Token(text))
		}
		return token
	})
	p.sites = spill.Own(tally, NewNumberer(t, false, func(s *Site) spill.Token { return tally.Token(spec.Site(s)) }))
	p.stacks = spill.NewStacks(tally, t, p.extend)
	return p
}

// Of returns the path of a sample, whose event must be in some group.
func (p *Paths) Of(s *wire.Sample) spill.Node {
	start := p.groups.Get(s.Event)
	if thread := p.threads.Get(s.Thread); thread.Known {
		start = p.tally.Child(start, thread.Value)
	}
	return p.stacks.Under(start, s.Stack)
}

// Release frees the caches, once the last row has been added.
func (p *Paths) Release() { p.stacks.Release() }

func (p *Paths) extend(path spill.Node, frame wire.FrameID) spill.Node {
	sites := p.sites.Of(frame)
	for i := len(sites) - 1; i >= 0; i-- {
		path = p.tally.Child(path, sites[i])
	}
	return path
}
