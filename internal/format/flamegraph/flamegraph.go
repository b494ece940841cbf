// Package flamegraph writes flame graphs: an interactive page, and a static picture.
//
// It reads the stream once, for the call trees and for all else that a page
// holds: its heading, a subsample of the rows, and annotated source. Package
// flamepage draws them.
package flamegraph

import (
	"github.com/profpipe/profpipe/internal/format/flamepage"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/calltree"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/subsample"
	"github.com/profpipe/profpipe/wire"
)

// WritePage writes one HTML file that holds every event, and no source text.
func WritePage(j *render.Job) error { return writePage(j, nil) }

func writePage(j *render.Job, sources *sourceGatherer) error {
	query := j.Query()
	processes := newProcessCounter(j.In.Tables())
	tiers := calltree.Tiers{}
	sampler := subsample.NewSampler(query, j.Root, tiers)
	query.Memory -= sampler.Memory() + sources.memory()
	options := treeOptions(j, func(s *wire.Sample, group *cost.Group) {
		processes.add(s)
		sampler.Add(s, group)
		sources.add(s, group)
	})
	options.Tiers = tiers
	groups, profiles, err := calltree.ReadProfiles(query, options)
	if err != nil {
		return err
	}
	heading := headingOf(j.In.Tables(), processes)
	page := flamepage.Page{Heading: heading, Callers: j.Callers, Sample: sampler.Finish(groups)}
	for _, g := range groups {
		page.Graphs = append(page.Graphs, flamepage.Graph{
			Event: g.Event.Name, Unit: j.Measure.Unit(g), Facts: factsOf(g),
			Profile: profiles[g.Key], Rows: page.Sample.Series[g.Key],
		})
	}
	if err := sources.addTo(&page, groups); err != nil {
		return err
	}
	return page.WriteHTML(j.Out)
}

// WriteSVG writes a picture of one event.
func WriteSVG(j *render.Job) error {
	processes := newProcessCounter(j.In.Tables())
	options := treeOptions(j, func(s *wire.Sample, _ *cost.Group) { processes.add(s) })
	group, tree, err := calltree.ReadTree(j.Query(), options, flamepage.OnePixel)
	if err != nil {
		return err
	}
	picture := flamepage.Picture{Heading: headingOf(j.In.Tables(), processes), Unit: j.Measure.Unit(group), Tree: &tree}
	picture.Facts = append(picture.Facts, factsOf(group)...)
	if j.Callers {
		picture.Facts = append(picture.Facts, flamepage.Fact{Label: "View", Value: "callers"})
	}
	return picture.WriteSVG(j.Out)
}

func treeOptions(j *render.Job, observe func(*wire.Sample, *cost.Group)) calltree.Options {
	return calltree.Options{Root: j.Root, MinShare: j.MinShare, Callers: j.Callers, Observe: observe}
}
