// Package tree writes the call tree as text.
package tree

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/calltree"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/texttable"
	"github.com/profpipe/profpipe/wire"
)

const (
	defaultShare = 0.005
	// deepestIndent keeps the output of a runaway recursion from growing with the square of its depth.
	deepestIndent = 100
)

// Write writes a line for each frame above --min-share, the largest of its siblings first.
func Write(j *render.Job) error {
	group, tree, err := calltree.ReadTree(j.Query(),
		calltree.Options{Root: j.Root, MinShare: j.MinShare, Callers: j.Callers}, defaultShare)
	if err != nil || group.Event.Name == "" {
		return err
	}
	t := table{Tree: &tree, unit: j.Measure.Unit(group), callers: j.Callers, indents: deepestIndent}
	t.whole = cmp.Or(j.Measure.Of(group.Base).Float64(), tree.Total().Size(), 1)
	if j.Terminal != nil {
		const otherColumns = 72
		t.indents = max((j.Terminal.Width-otherColumns)/2, 6)
	}
	measured := group.Event.Name
	if t.unit == wire.UnitSamples {
		measured = "Samples"
	}
	columns := []texttable.Column{
		{Title: "Total", Right: true}, {Title: "Self", Right: true}, {Title: measured, Right: true},
		{Title: "Function", Shrink: true},
	}
	if j.Callers {
		columns[1].Title, columns[3].Title = "Share", "Function, then its callers"
		columns = columns[1:]
	}
	layout := texttable.NewLayout(j.Terminal, columns...)
	t.eachRow(layout.Measure)
	layout.WriteTitles(j.Out)
	t.eachRow(func(cells []string) { layout.WriteRow(j.Out, cells) })
	if note := tree.FoldingNote(); note != "" {
		j.Out.WriteString("\n" + texttable.Faint.Apply(note, j.Terminal) + "\n")
	}
	if gaps := cost.Gaps(j.In.Tables().TotalAccount()); gaps != nil {
		j.Out.WriteString("\n" + texttable.Yellow.Apply("Incomplete: "+strings.Join(gaps, "; "), j.Terminal) + "\n")
	}
	return nil
}

type table struct {
	*calltree.Tree
	unit    string
	whole   float64 // what shares are of
	callers bool
	indents int // the most levels that are drawn; deeper frames give their depth
}

func (t *table) eachRow(visit func(cells []string)) {
	followed := t.followedBySibling()
	var guides []string // for each ancestor below the root
	for i := range t.Nodes {
		n := &t.Nodes[i]
		name := nameOf(n.Frame)
		if n.Depth > 0 {
			branch, guide := "└ ", "  "
			if followed[i] {
				branch, guide = "├ ", "│ "
			}
			guides = append(guides[:n.Depth-1], guide)
			if int(n.Depth) > t.indents {
				branch = fmt.Sprintf("[%d] ", n.Depth)
			}
			name = strings.Join(guides[:min(int(n.Depth)-1, t.indents)], "") + branch + name
		}
		amount := cost.Amount(n.Total.Net(), t.unit)
		if t.callers {
			visit([]string{t.share(n.Total), amount, name})
		} else {
			visit([]string{t.share(n.Total), t.share(n.Self), amount, name})
		}
	}
}

func (t *table) followedBySibling() []bool {
	followed := make([]bool, len(t.Nodes))
	var path []int
	for i := range t.Nodes {
		depth := int(t.Nodes[i].Depth)
		if depth < len(path) {
			followed[path[depth]] = true
		}
		path = append(path[:depth], i)
	}
	return followed
}

func (t *table) share(c calltree.Cost) string {
	return fmt.Sprintf("%.2f%%", 100*c.Net()/t.whole)
}

func nameOf(f *calltree.Frame) string {
	name := f.Name
	if f.Kind == calltree.Kernel {
		name += " [k]"
	}
	if f.Inlined {
		name += " (inlined)"
	}
	return name
}
