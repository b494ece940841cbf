// Package flamegraph writes flame graphs: an interactive page, and a static picture.
package flamegraph

import (
	"github.com/profpipe/profpipe/internal/format/flamepage"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/calltree"
)

// WritePage writes one HTML file that holds every event.
func WritePage(j *render.Job) error {
	groups, profiles, err := calltree.ReadProfiles(j.Query(), calltree.Options{Root: j.Root, MinShare: j.MinShare, Callers: j.Callers})
	if err != nil {
		return err
	}
	page := flamepage.Page{Heading: headingOf(j.In.Tables()), Callers: j.Callers}
	for _, g := range groups {
		page.Graphs = append(page.Graphs, flamepage.Graph{
			Event: g.Event.Name, Unit: j.Measure.Unit(g), Facts: factsOf(g), Profile: profiles[g.Key],
		})
	}
	return page.WriteHTML(j.Out)
}

// WriteSVG writes a picture of one event.
func WriteSVG(j *render.Job) error {
	group, tree, err := calltree.ReadTree(j.Query(), calltree.Options{Root: j.Root, MinShare: j.MinShare, Callers: j.Callers}, flamepage.OnePixel)
	if err != nil {
		return err
	}
	picture := flamepage.Picture{Heading: headingOf(j.In.Tables()), Unit: j.Measure.Unit(group), Tree: &tree}
	picture.Facts = append(picture.Facts, factsOf(group)...)
	if j.Callers {
		picture.Facts = append(picture.Facts, flamepage.Fact{Label: "View", Value: "callers"})
	}
	return picture.WriteSVG(j.Out)
}
