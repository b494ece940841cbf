package report

import (
	"slices"

	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/spill/sortkey"
	"github.com/profpipe/profpipe/wire"
)

// The last string of a path in the Tally of sums. Every row has a total, which sorts after its self.
const (
	selfSum  = "self"
	totalSum = "total"
)

// gatherer adds up self and total costs in slices, as there is a sum for every
// frame of every stack. Only when those outgrow their budget, and at the end, do
// they go to a Tally, as the paths (group, sample cells, site cells, selfSum or totalSum).
//
// A row of the report is a context, which holds for a whole stack, and a site.
type gatherer struct {
	fields *fields
	tables *wire.Tables
	events *cost.Events
	moved  *spill.Tally

	budget, used spill.Bytes
	contexts     []context // from 1
	contextIDs   map[context]contextID
	ofSample     *wire.Memo[sampleKey, contextID]
	siteCells    []string // by siteID
	siteIDs      map[string]siteID
	sites        *callpath.Numberer[siteID]
	lastRows     []lastRow // by siteID
	rows         spill.Numbering[rowKey, rowID]
	sums         cost.SelfAndTotal[rowID, spill.Totals, *spill.Totals]

	key       sortkey.Key
	cells     []string
	stack     []siteID
	stackRows []rowID
}

type (
	contextID uint32
	siteID    uint32
	rowID     uint32
)

type context struct{ group, cells string }

type sampleKey struct {
	event  wire.EventID
	thread wire.ThreadID
	labels wire.LabelsID
	cpu    int64 // -1 if unknown; an Opt's padding would make hashing slow
}

type rowKey struct {
	context contextID
	site    siteID
}

// lastRow is a site's row in the context where it was last seen. Most reports have only one context.
type lastRow struct {
	context contextID
	row     rowID
}

// The memory of an entry of each kind, beside its text, allowing for the growth of slices and maps.
const (
	keyCost = 256
	rowCost = 224
)

// gather reads the job's input. The caller closes the Tally.
func gather(j *render.Job, f *fields, events *cost.Events) (*spill.Tally, error) {
	g := &gatherer{fields: f, tables: j.In.Tables(), events: events}
	g.moved, g.budget = spill.NewTally(j.Memory/3), j.Memory/2
	g.sites = callpath.NewNumberer(g.tables, slices.Contains(f.ofSite, rowkey.Line), g.siteOf)
	g.ofSample = wire.NewMemo[sampleKey, contextID](g.tables, nil)
	g.reset()
	err := cost.EachSum(j.In, f.keep(), f.bySpan(g.add))
	if err == nil {
		j.In.Release()
		err = g.move()
	}
	if err != nil {
		g.moved.Close()
		return nil, err
	}
	return g.moved, nil
}

func (g *gatherer) reset() {
	g.contexts, g.contextIDs = make([]context, 1), map[context]contextID{}
	g.siteCells, g.siteIDs, g.lastRows = nil, map[string]siteID{}, nil
	g.rows, g.used = spill.Numbering[rowKey, rowID]{}, 0
	g.ofSample.Reset()
	g.sites.Reset()
	g.sums.Reset()
}

func (g *gatherer) add(s *wire.Sample) error {
	if group, err := g.events.Add(s); group == nil || err != nil {
		return err
	}
	context := g.contextOf(s)
	if s.Stack == 0 || len(g.fields.ofSite) == 0 {
		g.stack = append(g.stack[:0], g.sites.Of(0)...)
	} else {
		g.stack = g.sites.AppendStack(g.stack[:0], s.Stack)
	}
	g.stackRows = g.stackRows[:0]
	for _, site := range g.stack {
		last := &g.lastRows[site]
		if last.context != context {
			*last = lastRow{context, g.rowOf(rowKey{context, site})}
		}
		g.stackRows = append(g.stackRows, last.row)
	}
	if err := g.sums.Add(g.stackRows, g.stackRows[0], spill.TotalsOf(s)); err != nil || g.used <= g.budget {
		return err
	}
	return g.move()
}

func (g *gatherer) contextOf(s *wire.Sample) contextID {
	if g.fields.perSample {
		return g.findContext(s)
	}
	key := sampleKey{s.Event, s.Thread, s.Labels, -1}
	if s.CPU.Known {
		key.cpu = int64(s.CPU.Value)
	}
	known := g.ofSample.Map()
	id := known[key]
	if id == 0 {
		id = g.findContext(s)
		known[key] = id
		g.used += keyCost
	}
	return id
}

// findContext numbers a sample's group, span of time and cells.
func (g *gatherer) findContext(s *wire.Sample) contextID {
	g.cells = g.fields.appendSampleCells(g.cells[:0], s)
	start := g.fields.spanOf(s).Value
	sortkey.Signed(g.key.Start(), &start)
	sortkey.List(&g.key, &g.cells, sortkey.Text)
	c := context{g.events.Of(s.Event).Key, string(g.key.Bytes())}
	id := g.contextIDs[c]
	if id == 0 {
		id = contextID(len(g.contexts))
		g.contexts = append(g.contexts, c)
		g.contextIDs[c] = id
		g.used += keyCost + spill.Bytes(len(c.cells))
	}
	return id
}

func (g *gatherer) siteOf(s *callpath.Site) siteID {
	g.cells = g.fields.appendSiteCells(g.cells[:0], s)
	sortkey.List(g.key.Start(), &g.cells, sortkey.Text)
	joined := g.key.Bytes()
	id, ok := g.siteIDs[string(joined)]
	if !ok {
		id = siteID(len(g.siteCells))
		g.siteCells, g.lastRows = append(g.siteCells, string(joined)), append(g.lastRows, lastRow{})
		g.siteIDs[g.siteCells[id]] = id
		g.used += keyCost + spill.Bytes(len(joined))
	}
	return id
}

func (g *gatherer) rowOf(key rowKey) rowID {
	id, isNew := g.rows.Of(key)
	if isNew {
		g.used += rowCost
	}
	return id
}

func (g *gatherer) move() error {
	for id, row := range g.rows.Values {
		self, total := g.sums.Of(rowID(id))
		context, site := g.contexts[row.context], g.siteCells[row.site]
		if self != (spill.Totals{}) {
			if err := g.moved.AddStrings(self, context.group, context.cells, site, selfSum); err != nil {
				return err
			}
		}
		if err := g.moved.AddStrings(total, context.group, context.cells, site, totalSum); err != nil {
			return err
		}
	}
	g.reset()
	return nil
}
