package output

import (
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/flamepage"
	"github.com/profpipe/profpipe/internal/profile/calltree"
)

func writeFlameGraph(j *Job) error {
	stacks := j.Stacks()
	tree := calltree.NewComparison(j.Memory)
	defer tree.Close()
	frames := make([]calltree.FrameID, len(stacks.Functions))
	for id, f := range stacks.Functions {
		frames[id] = tree.Frame(calltree.Frame{Name: f.Name, Kind: f.Kind})
	}
	var path []calltree.FrameID
	for _, p := range stacks.Paths {
		path = path[:0]
		for _, id := range p.Functions {
			path = append(path, frames[id])
		}
		cost := calltree.Cost{Base: p.Cost}
		if p.New {
			cost = calltree.Cost{Value: p.Cost}
		}
		if err := tree.Add(path, cost); err != nil {
			return err
		}
	}
	profile, err := tree.Profile()
	if err != nil {
		return err
	}
	r := report{j.Result, func(name string) string { return name }}
	heading := flamepage.Heading{Title: "Comparison of " + r.title(), Warnings: j.Warnings, Facts: []flamepage.Fact{
		{Label: "Base", Value: diag.Count(j.Base.Runs, "run")}, {Label: "New", Value: diag.Count(j.New.Runs, "run")},
		{Label: "Verdict", Value: Verdict(j.Result)}, {Label: "Common slowdown", Value: r.common()},
	}}
	for _, rename := range r.renames() {
		heading.Facts = append(heading.Facts, flamepage.Fact{Label: rename.label, Value: rename.text})
	}
	page := flamepage.Page{Heading: heading, Graphs: []flamepage.Graph{{Event: j.Event.Name, Unit: j.Event.Unit, Profile: profile}}}
	return page.WriteHTML(j.Out)
}
