package report

import (
	"github.com/profpipe/profpipe/internal/aggregate"
	"github.com/profpipe/profpipe/internal/callpath"
	"github.com/profpipe/profpipe/internal/render"
	"github.com/profpipe/profpipe/internal/rowkey"
	"github.com/profpipe/profpipe/internal/sortkey"
	"github.com/profpipe/profpipe/internal/spill"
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
type gatherer struct {
	fields *fields
	tables *wire.Tables
	events *render.Events
	sums   *spill.Tally

	budget, used spill.Bytes
	contexts     []context
	contextIDs   map[context]contextID
	ofSample     map[sampleKey]contextID
	generation   uint64 // of ofSample and inlined
	sites        []site
	siteIDs      map[string]siteID
	ofFrame      *wire.Cache[wire.FrameID, frameSites]
	inlined      []siteID // of the frames that have several sites
	cells        []cell
	cellIndexes  map[cellKey]uint32
	stacks       uint64 // added so far

	key       sortkey.Key
	texts     []string
	callSites []callpath.Site
}

type (
	contextID uint32 // from 1
	siteID    uint32
)

// context is the part of a row's key that holds for a whole stack.
type context struct{ group, cells string }

type sampleKey struct {
	event  wire.EventID
	thread wire.ThreadID
	labels wire.LabelsID
	cpu    wire.Opt[uint32]
}

// site is the part of a row's key that comes from a frame. It remembers its
// last cell, which in most reports is its only one.
type site struct {
	cells   string
	context contextID
	cell    uint32
}

// frameSites is the only site of a frame or, if count > 1, their index in inlined.
type frameSites struct{ first, count uint32 }

type cellKey struct {
	context contextID
	site    siteID
}

type cell struct {
	cellKey
	lastStack   uint64 // so that recursion counts once
	total, self spill.Totals
}

// The memory of an entry of each kind, beside its text, allowing for the growth of slices and maps.
const (
	keyCost  = 128
	cellCost = 224
)

// gather reads the job's input. The caller closes the Tally.
func gather(j *render.Job, f *fields, events *render.Events) (*spill.Tally, error) {
	g := &gatherer{fields: f, tables: j.In.Tables(), events: events, sums: spill.NewTally(j.Memory / 3), budget: j.Memory / 2}
	g.ofFrame = wire.NewCache(g.tables, g.sitesOf)
	g.reset()
	keep := aggregate.Keep{Thread: f.has(rowkey.Comm) || f.has(rowkey.PID) || f.has(rowkey.TID), Labels: f.hasLabel(), CPU: f.has(rowkey.CPU)}
	err := aggregate.EachSum(j.In, keep, g.add)
	if err == nil {
		err = g.flush()
	}
	if err != nil {
		g.sums.Close()
		return nil, err
	}
	return g.sums, nil
}

func (g *gatherer) reset() {
	g.contexts, g.contextIDs, g.ofSample = make([]context, 1), map[context]contextID{}, map[sampleKey]contextID{}
	g.sites, g.siteIDs, g.inlined = nil, map[string]siteID{}, nil
	g.cells, g.cellIndexes, g.used = nil, map[cellKey]uint32{}, 0
	g.ofFrame.Reset()
}

func (g *gatherer) add(s *wire.Sample) error {
	group, err := g.events.Add(s)
	if group == nil || err != nil {
		return err
	}
	if generation := g.tables.Generation(); generation != g.generation {
		clear(g.ofSample)
		g.generation, g.inlined = generation, g.inlined[:0]
	}
	context, totals, frames := g.contextOf(group, s), spill.TotalsOf(s), g.tables.Stack(s.Stack)
	if len(frames) == 0 || len(g.fields.ofSite) == 0 {
		frames = []wire.FrameID{0}
	}
	g.stacks++
	isLeaf := true
	for _, frame := range frames {
		sites := g.ofFrame.Get(frame)
		for i := range sites.count {
			id := siteID(sites.first)
			if sites.count > 1 {
				id = g.inlined[sites.first+i]
			}
			if g.sites[id].context != context {
				g.findCell(cellKey{context, id})
			}
			c := &g.cells[g.sites[id].cell]
			if c.lastStack != g.stacks {
				c.lastStack, err = g.stacks, c.total.Add(totals)
			}
			if isLeaf && err == nil {
				isLeaf, err = false, c.self.Add(totals)
			}
			if err != nil {
				return err
			}
		}
	}
	if g.used > g.budget {
		return g.flush()
	}
	return nil
}

// spell joins the cells in g.texts.
func (g *gatherer) spell() []byte {
	sortkey.List(g.key.Start(), &g.texts, sortkey.Text)
	return g.key.Bytes()
}

func (g *gatherer) contextOf(group *render.Group, s *wire.Sample) contextID {
	key := sampleKey{s.Event, s.Thread, s.Labels, s.CPU}
	if id := g.ofSample[key]; id != 0 {
		return id
	}
	g.texts = g.fields.appendSampleCells(g.texts[:0], g.tables, s)
	c := context{group.Key, string(g.spell())}
	if g.contextIDs[c] == 0 {
		g.contextIDs[c], g.contexts = contextID(len(g.contexts)), append(g.contexts, c)
	}
	g.used += 2*keyCost + spill.Bytes(len(c.cells))
	g.ofSample[key] = g.contextIDs[c]
	return g.contextIDs[c]
}

func (g *gatherer) sitesOf(frame wire.FrameID) frameSites {
	g.callSites = callpath.AppendSites(g.callSites[:0], g.tables, frame)
	if len(g.callSites) == 1 {
		return frameSites{uint32(g.siteOf(&g.callSites[0])), 1}
	}
	sites := frameSites{uint32(len(g.inlined)), uint32(len(g.callSites))}
	for i := range g.callSites {
		g.inlined = append(g.inlined, g.siteOf(&g.callSites[i]))
	}
	return sites
}

func (g *gatherer) siteOf(s *callpath.Site) siteID {
	g.texts = g.fields.appendSiteCells(g.texts[:0], s)
	spelt := g.spell()
	id, ok := g.siteIDs[string(spelt)]
	if !ok {
		id, g.sites = siteID(len(g.sites)), append(g.sites, site{cells: string(spelt)})
		g.siteIDs[g.sites[id].cells] = id
		g.used += keyCost + spill.Bytes(len(spelt))
	}
	return id
}

// findCell points a site to its cell in a context.
func (g *gatherer) findCell(key cellKey) {
	index, ok := g.cellIndexes[key]
	if !ok {
		index, g.cells = uint32(len(g.cells)), append(g.cells, cell{cellKey: key})
		g.cellIndexes[key] = index
		g.used += cellCost
	}
	g.sites[key.site].context, g.sites[key.site].cell = key.context, index
}

func (g *gatherer) flush() error {
	for i := range g.cells {
		c := &g.cells[i]
		context, site := g.contexts[c.context], g.sites[c.site].cells
		if c.self != (spill.Totals{}) {
			if err := g.sums.AddStrings(c.self, context.group, context.cells, site, selfSum); err != nil {
				return err
			}
		}
		if err := g.sums.AddStrings(c.total, context.group, context.cells, site, totalSum); err != nil {
			return err
		}
	}
	g.reset()
	return nil
}
