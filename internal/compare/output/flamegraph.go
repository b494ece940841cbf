package output

import (
	"github.com/profpipe/profpipe/internal/compare"
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/flamepage"
	"github.com/profpipe/profpipe/internal/profile/calltree"
)

func writeFlameGraph(j *Job) error {
	tree := calltree.NewComparison(j.Memory / 2)
	defer tree.Close()
	frames := make([]calltree.FrameID, len(j.Functions()))
	for id, f := range j.Functions() {
		frames[id] = tree.Frame(calltree.Frame{Name: f.Name, Kind: f.Kind})
	}
	var path []calltree.FrameID
	err := j.EachPath(j.Memory/2, func(p *compare.Path) error {
		path = path[:0]
		for _, id := range p.Functions {
			path = append(path, frames[id])
		}
		return tree.Add(path, calltree.Cost{Value: p.New, Base: p.Base})
	})
	if err != nil {
		return err
	}
	profile, err := tree.Profile()
	if err != nil {
		return err
	}
	r := plainReport(j.Result)
	heading := flamepage.Heading{Title: "Comparison of " + r.title(), Warnings: j.Warnings, Facts: []flamepage.Fact{
		{Label: "Base", Value: runsOf(j.Base)}, {Label: "New", Value: runsOf(j.New)},
		{Label: "Verdict", Value: Verdict(j.Result)}, {Label: r.commonLabel(), Value: r.common()},
	}}
	for _, rename := range r.renames() {
		heading.Facts = append(heading.Facts, flamepage.Fact{Label: rename.label, Value: rename.text})
	}
	graph := flamepage.Graph{Event: j.Event.Name, Unit: j.Event.Unit, Profile: profile}
	page := flamepage.Page{Heading: heading, Graphs: []flamepage.Graph{graph}}
	return page.WriteHTML(j.Out)
}

func runsOf(s compare.Summary) string {
	return diag.List(s.Names, 3) + " (" + diag.Count(s.Runs, "run") + ")"
}
