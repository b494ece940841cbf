package calltree

import (
	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// Options says how to draw up a tree.
type Options struct {
	Root     callpath.Root
	MinShare wire.Opt[float64] // as a fraction of the total
	Callers  bool              // invert the tree
	// Observe is [callpath.Spec.Observe].
	Observe func(*wire.Sample, *cost.Group)
	// Tiers, if set, is filled in, for a caller whose own frames must equal those of the trees.
	Tiers Tiers
}

func (o *Options) tiers() Tiers {
	if o.Tiers == nil {
		return Tiers{}
	}
	return o.Tiers
}

// collect sums the query's samples by their paths of keys.
func collect(q cost.Query, o Options, events *cost.Events, ways Tiers) (*spill.Tally, error) {
	spec := callpath.Spec{
		Site:     func(s *callpath.Site) string { return ways.FrameOf(s).key() },
		WaitMark: waitMark, Observe: o.Observe,
	}
	if o.Root != callpath.RootNone {
		spec.Thread = func(t wire.Thread) string {
			if name := o.Root.Name(t); name != "" {
				return Frame{Name: name, Kind: Thread}.key()
			}
			return ""
		}
	}
	q.Memory = shareOf(q.Memory, pathsShare)
	return callpath.Collect(q, events, spec)
}

// ReadTree returns the tree of the query's one event, inverted under --callers.
// Without --min-share, it folds away at least the nodes below defaultShare.
func ReadTree(q cost.Query, o Options, defaultShare float64) (*cost.Group, Tree, error) {
	events, ways := cost.NewEvents(q), o.tiers()
	paths, err := collect(q, o, events, ways)
	if err != nil {
		return nil, Tree{}, err
	}
	defer paths.Close()
	group, err := events.One()
	if err != nil {
		return nil, Tree{}, err
	}
	bounds := limits{MinShare: o.MinShare, DefaultShare: defaultShare, Nodes: profileNodes}
	s := source{paths, q.Measure, bounds, q.Memory}
	size, err := s.sizeOf(group)
	if err != nil {
		return nil, Tree{}, err
	}
	if base := q.Measure.Of(group.Base); base.Sign() != 0 {
		size = base.Float64()
	}
	tree, err := s.tree(group.Key, size, o.Callers)
	ways.show(tree, false)
	return group, tree, err
}

// ReadProfiles returns the query's events, the default first, and their profiles by Key.
func ReadProfiles(q cost.Query, o Options) ([]*cost.Group, map[string]*Profile, error) {
	events, ways := cost.NewEvents(q), o.tiers()
	paths, err := collect(q, o, events, ways)
	if err != nil {
		return nil, nil, err
	}
	defer paths.Close()
	groups, err := events.All()
	if err != nil || len(groups) == 0 {
		return nil, nil, err
	}
	const fewestNodes = 200
	bounds := limits{MinShare: o.MinShare, Nodes: max(profileNodes/len(groups), fewestNodes)}
	s := source{paths, q.Measure, bounds, q.Memory}
	sizes := map[string]float64{}
	for _, g := range groups {
		sizes[g.Key], err = s.sizeOf(g)
		if err != nil {
			return nil, nil, err
		}
	}
	profiles, err := s.profiles(sizes)
	for _, p := range profiles {
		ways.show(p.Callees, false)
		ways.show(p.Callers, false)
		ways.show(p.Functions, true)
	}
	return groups, profiles, err
}
