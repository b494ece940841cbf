package calltree

import (
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// collect sums the job's samples by their paths of keys.
func collect(j render.Job, events *render.Events, leafFirst bool) (*spill.Tally, error) {
	spec := callpath.Spec{Site: func(s *callpath.Site) string { return FrameOf(s).key() }, LeafFirst: leafFirst}
	if j.Root != render.RootNone {
		spec.Thread = func(t wire.Thread) string {
			if name := j.Root.Name(t); name != "" {
				return Frame{Name: name, Kind: Thread}.key()
			}
			return ""
		}
	}
	j.Memory = shareOf(j.Memory, pathsShare)
	return callpath.Collect(&j, events, spec)
}

// ReadTree returns the tree of the job's one event, inverted under --callers.
// Without --min-share, it folds away at least the nodes below defaultShare.
func ReadTree(j *render.Job, defaultShare float64) (*render.Group, Tree, error) {
	events := render.NewEvents(j)
	paths, err := collect(*j, events, j.Callers)
	if err != nil {
		return nil, Tree{}, err
	}
	defer paths.Close()
	group, err := events.One()
	if err != nil {
		return nil, Tree{}, err
	}
	s := source{paths, j.Measure, limits{MinShare: j.MinShare, DefaultShare: defaultShare, Nodes: profileNodes}, j.Memory}
	size, err := s.sizeOf(group)
	if err != nil {
		return nil, Tree{}, err
	}
	tree, err := s.tree(group.Key, size)
	return group, tree, err
}

// ReadProfiles returns the job's events, that with the most samples first, and their profiles by Key.
func ReadProfiles(j *render.Job) ([]*render.Group, map[string]*Profile, error) {
	events := render.NewEvents(j)
	paths, err := collect(*j, events, false)
	if err != nil {
		return nil, nil, err
	}
	defer paths.Close()
	groups, err := events.All()
	if err != nil || len(groups) == 0 {
		return nil, nil, err
	}
	const fewestNodes = 200
	s := source{paths, j.Measure, limits{MinShare: j.MinShare, Nodes: max(profileNodes/len(groups), fewestNodes)}, j.Memory}
	sizes := map[string]float64{}
	for _, g := range groups {
		if sizes[g.Key], err = s.sizeOf(g); err != nil {
			return nil, nil, err
		}
	}
	profiles, err := s.profiles(sizes)
	return groups, profiles, err
}
