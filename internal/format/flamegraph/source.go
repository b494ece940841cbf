package flamegraph

import (
	"reflect"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/internal/format/flamepage"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/annotate"
	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/internal/profile/calltree"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

const (
	// listedFunctions is the number of functions whose source a page holds, for each of its first listedEvents.
	listedFunctions, listedEvents = 50, 8
	// listedBytes bounds the text of all listings, so that the page stays small.
	listedBytes  = 1 << 20
	lineOverhead = 40
)

// sourceOptions holds the page's own flags.
type sourceOptions struct {
	annotate.Options
	wanted bool
}

func (o *sourceOptions) writePage(j *render.Job) error {
	if !o.wanted {
		if !reflect.ValueOf(o.Options).IsZero() {
			return diag.Usagef("the flags that choose and find source have no meaning for a flame graph without " +
				"--source")
		}
		return WritePage(j)
	}
	lister, err := annotate.NewLister(o.Options, j.Log)
	if err != nil {
		return err
	}
	defer lister.Close()
	query := j.Query()
	query.Memory /= 3
	sources := &sourceGatherer{lister: lister, collector: lister.NewCollector(query, annotate.ByLine), query: query}
	defer sources.collector.Close()
	return writePage(j, sources)
}

// sourceGatherer gathers the annotated source of a page. A nil one gathers none.
type sourceGatherer struct {
	lister    *annotate.Lister
	collector *annotate.Collector
	query     cost.Query
	err       error // the first that add met
}

func (g *sourceGatherer) memory() spill.Bytes {
	if g == nil {
		return 0
	}
	return g.query.Memory
}

func (g *sourceGatherer) add(s *wire.Sample, group *cost.Group) {
	if g != nil && g.err == nil {
		g.err = g.collector.Add(s, group)
	}
}

// addTo gives listings to the graphs of a page, which are those of groups.
func (g *sourceGatherer) addTo(page *flamepage.Page, groups []*cost.Group) error {
	if g == nil {
		return nil
	}
	if g.err != nil {
		return g.err
	}
	groups = groups[:min(len(groups), listedEvents)]
	for i, group := range groups {
		choice, err := g.collector.Choose(group, listedFunctions)
		if err != nil {
			return err
		}
		if i == 0 && len(choice.Functions) == 0 {
			g.query.Log.Warnf("--source: %v", g.collector.Explain(choice))
		}
		graph := &page.Graphs[i]
		graph.Listings = g.listingsOf(choice.Functions, &graph.Profile.Functions, listedBytes/len(groups))
	}
	return nil
}

func (g *sourceGatherer) listingsOf(
	functions []*annotate.Function, table *calltree.Tree, room int,
) []flamepage.Listing {
	var listings []flamepage.Listing
	for _, f := range functions {
		source := g.lister.Source(f)
		size := 0
		for _, line := range source.Lines {
			size += lineOverhead + len(line.Text)
		}
		if frame := frameOf(f, table); frame != nil && size <= room {
			room -= size
			listings = append(listings, flamepage.Listing{Function: *frame, SourceListing: source})
		}
	}
	return listings
}

// frameOf returns a function's frame in the table of functions, or nil if it was too small for that.
func frameOf(f *annotate.Function, table *calltree.Tree) *calltree.Frame {
	site := callpath.Site{Function: wire.Function{Name: f.Name}, Object: f.Object.Object}
	name, object := safetext.Line(f.Name), safetext.Line(site.ObjectName())
	for _, node := range table.Nodes[1:] {
		// JIT code is listed without regard to the object that it was in.
		isInObject := node.Frame.Object == object || node.Frame.Object == "" || node.Frame.Kind == calltree.JIT
		if node.Frame.Name == name && isInObject {
			return node.Frame
		}
	}
	return nil
}
