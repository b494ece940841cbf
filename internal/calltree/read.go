package calltree

import (
	"github.com/profpipe/profpipe/internal/callpath"
	"github.com/profpipe/profpipe/internal/render"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// collect sums the job's samples by their paths of keys.
func collect(j render.Job, memory spill.Bytes, events *render.Events, leafFirst bool) (*spill.Tally, error) {
	spec := callpath.Spec{Site: func(s *callpath.Site) string { return FrameOf(s).key() }, LeafFirst: leafFirst}
	if j.Root != render.RootNone {
		spec.Thread = func(t wire.Thread) string {
			if name := j.Root.Name(t); name != "" {
				return Frame{Name: name, Kind: Thread}.key()
			}
			return ""
		}
	}
	j.Memory = memory
	return callpath.Collect(&j, events, spec)
}

// ReadTree returns the tree of the job's one event, inverted under --callers.
// Without --min-share, it folds away at least the nodes below defaultShare.
func ReadTree(j *render.Job, defaultShare float64) (*render.Group, Tree, error) {
	events := render.NewEvents(j)
	paths, err := collect(*j, j.Memory/2, events, j.Callers)
	if err != nil {
		return nil, Tree{}, err
	}
	defer paths.Close()
	group, err := events.One()
	if err != nil {
		return nil, Tree{}, err
	}
	bounds := limits{MinShare: j.MinShare, DefaultShare: defaultShare, Nodes: profileNodes}
	b := newBuilder(newPruner(bounds, j.Measure.Of(group.Totals).Float64(), j.Memory/2))
	err = paths.Each(func(path []string, shared int, totals spill.Totals) error {
		if path[0] != group.Key {
			return nil
		}
		path, cost := splitCost(path[1:], j.Measure.Of(totals))
		return b.add(path, max(shared-1, 0), cost)
	})
	if err != nil {
		return nil, Tree{}, err
	}
	tree, err := b.finish()
	return group, tree, err
}

// ReadProfiles returns the job's events, that with the most samples first, and their profiles by Key.
func ReadProfiles(j *render.Job) ([]*render.Group, map[string]*Profile, error) {
	events := render.NewEvents(j)
	paths, err := collect(*j, shareOf(j.Memory, pathsShare), events, false)
	if err != nil {
		return nil, nil, err
	}
	defer paths.Close()
	groups, err := events.All()
	if err != nil || len(groups) == 0 {
		return nil, nil, err
	}
	totals := map[string]float64{}
	for _, g := range groups {
		totals[g.Key] = j.Measure.Of(g.Totals).Float64()
	}
	const fewestNodes = 200
	bounds := limits{MinShare: j.MinShare, Nodes: max(profileNodes/len(groups), fewestNodes)}

	// The paths of one event come together.
	profiles := map[string]*Profile{}
	var key string
	var b *profileBuilder
	finish := func() (err error) {
		if b != nil {
			profiles[key], err = b.finish()
			b.close()
		}
		return err
	}
	err = paths.Each(func(path []string, shared int, sum spill.Totals) error {
		if shared == 0 {
			if err := finish(); err != nil {
				return err
			}
			key, b = path[0], newProfileBuilder(bounds, totals[path[0]], j.Memory)
		}
		return b.add(path[1:], max(shared-1, 0), j.Measure.Of(sum))
	})
	if err != nil {
		if b != nil {
			b.close()
		}
		return nil, nil, err
	}
	paths.Close()
	return groups, profiles, finish()
}
