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
}

// collect sums the query's samples by their paths of keys.
func collect(q cost.Query, root callpath.Root, events *cost.Events, leafFirst bool) (*spill.Tally, error) {
	spec := callpath.Spec{Site: func(s *callpath.Site) string { return FrameOf(s).key() }, LeafFirst: leafFirst}
	if root != callpath.RootNone {
		spec.Thread = func(t wire.Thread) string {
			if name := root.Name(t); name != "" {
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
	events := cost.NewEvents(q)
	paths, err := collect(q, o.Root, events, o.Callers)
	if err != nil {
		return nil, Tree{}, err
	}
	defer paths.Close()
	group, err := events.One()
	if err != nil {
		return nil, Tree{}, err
	}
	s := source{paths, q.Measure, limits{MinShare: o.MinShare, DefaultShare: defaultShare, Nodes: profileNodes}, q.Memory}
	size, err := s.sizeOf(group)
	if err != nil {
		return nil, Tree{}, err
	}
	if base := q.Measure.Of(group.Base); base.Sign() != 0 {
		size = base.Float64()
	}
	tree, err := s.tree(group.Key, size)
	return group, tree, err
}

// ReadProfiles returns the query's events, the default first, and their profiles by Key.
func ReadProfiles(q cost.Query, o Options) ([]*cost.Group, map[string]*Profile, error) {
	events := cost.NewEvents(q)
	paths, err := collect(q, o.Root, events, false)
	if err != nil {
		return nil, nil, err
	}
	defer paths.Close()
	groups, err := events.All()
	if err != nil || len(groups) == 0 {
		return nil, nil, err
	}
	const fewestNodes = 200
	s := source{paths, q.Measure, limits{MinShare: o.MinShare, Nodes: max(profileNodes/len(groups), fewestNodes)}, q.Memory}
	sizes := map[string]float64{}
	for _, g := range groups {
		if sizes[g.Key], err = s.sizeOf(g); err != nil {
			return nil, nil, err
		}
	}
	profiles, err := s.profiles(sizes)
	return groups, profiles, err
}
