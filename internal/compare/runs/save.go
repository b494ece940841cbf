package runs

import (
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/internal/profile/calltree"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// prefix is what the sites of a path say, from its root up to one of them.
type prefix struct {
	state cpuState
	depth int // in frames, so without inlined calls
}

// savePaths moves the busy paths from the tally to their events. The tally gives exact sums
// in a fixed order, so nothing that follows depends on whether it has spilled.
func (c *collector) savePaths(traits wire.Traits) error {
	pathSampling := make([]float64, len(c.events))
	prefixes := []prefix{{}}
	var names, path []NameID
	err := c.tally.Each(func(keys []string, shared int, totals spill.Totals) error {
		e, sites := c.events[indexOf(keys[0])], keys[1:]
		known := max(shared-1, 0)
		names, prefixes = names[:known], prefixes[:known+1]
		for _, key := range sites[known:] {
			s := c.sites.Values[indexOf(key)]
			names = append(names, s.name)
			prefixes = append(prefixes, prefixes[len(prefixes)-1].then(s))
		}
		whole := prefixes[len(prefixes)-1]
		amount := c.Measure.Of(totals).Float64()
		sampling := e.samplingOf(amount, totals)
		pathSampling[e.index] += sampling
		if whole.state.isIdle() {
			e.Idle += amount
			return nil
		}
		e.addBusy(amount, whole.depth)
		path = c.shape(append(path[:0], names...), traits)
		e.paths.Add(path, Cost{amount, sampling})
		return nil
	})
	for _, e := range c.events {
		e.paths.flush()
		e.unevenness = max(e.sampling, pathSampling[e.index]) / pathSampling[e.index]
	}
	return err
}

func (p prefix) then(s site) prefix {
	p.state = p.state.then(s.activity)
	if !s.inlined {
		p.depth++
	}
	return p
}

func (e *Event) addBusy(amount float64, depth int) {
	e.Busy += amount
	e.Frames += amount * float64(depth)
	if depth > 1 {
		e.Stacked += amount
	}
}

// shape turns the names of a stack into the path that is compared, in place.
func (s *Side) shape(names []NameID, traits wire.Traits) []NameID {
	switch {
	case len(names) == 0:
		return append(names, s.nameID(Name{Text: callpath.Unknown}, calltree.Nameless))
	case s.By == rowkey.Comm:
		return names[:1]
	case s.By == rowkey.DSO:
		return slices.Compact(names)
	case len(names) > 1 && traits&wire.RootMayBeThread != 0:
		if comm, ok := cutProcessID(s.Names[names[0]].Text); ok {
			names[0] = s.nameID(Name{Text: comm}, calltree.Thread)
		}
	}
	return names
}

// cutProcessID turns the root of a folded line, "comm-PID" or "comm-PID/TID", into comm.
func cutProcessID(root string) (comm string, ok bool) {
	dash := strings.LastIndexByte(root, '-')
	if ids := root[dash+1:]; dash <= 0 || ids == "" || strings.Trim(ids, "0123456789/?") != "" {
		return root, false
	}
	return root[:dash], true
}
