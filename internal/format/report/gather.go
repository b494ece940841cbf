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
	rows         []rowKey  // by rowID
	rowIDs       map[rowKey]rowID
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
	g.ofSample = wire.NewMemo(g.tables, g.contextOf)
	g.reset()
	keep := cost.Keep{Thread: f.has(rowkey.Comm) || f.has(rowkey.PID) || f.has(rowkey.TID), CPU: f.has(rowkey.CPU)}
	keep.Labels = true // even if none is shown, [cost.BaseLabel] decides what shares are of
	err := cost.EachSum(j.In, keep, g.add)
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
	g.rows, g.rowIDs, g.used = nil, map[rowKey]rowID{}, 0
	g.ofSample.Reset()
	g.sites.Reset()
	g.sums.Reset()
}

func (g *gatherer) add(s *wire.Sample) error {
	if group, err := g.events.Add(s); group == nil || err != nil {
		return err
	}
	key := sampleKey{s.Event, s.Thread, s.Labels, -1}
	if s.CPU.Known {
		key.cpu = int64(s.CPU.Value)
	}
	context := g.ofSample.Get(key)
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

// joinCells spells g.cells as one key.
func (g *gatherer) joinCells() []byte {
	sortkey.List(g.key.Start(), &g.cells, sortkey.Text)
	return g.key.Bytes()
}

func (g *gatherer) contextOf(key sampleKey) contextID {
	s := wire.Sample{Event: key.event, Thread: key.thread, Labels: key.labels}
	if key.cpu >= 0 {
		s.CPU = wire.Some(uint32(key.cpu))
	}
	g.cells = g.fields.appendSampleCells(g.cells[:0], g.tables, &s)
	c := context{g.events.Of(key.event).Key, string(g.joinCells())}
	if g.contextIDs[c] == 0 {
		g.contextIDs[c] = contextID(len(g.contexts))
		g.contexts = append(g.contexts, c)
	}
	g.used += keyCost + spill.Bytes(len(c.cells))
	return g.contextIDs[c]
}

func (g *gatherer) siteOf(s *callpath.Site) siteID {
	g.cells = g.fields.appendSiteCells(g.cells[:0], s)
	joined := g.joinCells()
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
	id, ok := g.rowIDs[key]
	if !ok {
		id = rowID(len(g.rows))
		g.rows = append(g.rows, key)
		g.rowIDs[key] = id
		g.used += rowCost
	}
	return id
}

func (g *gatherer) move() error {
	for id, row := range g.rows {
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
