package report

import (
	"math"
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
type gatherer struct {
	fields *fields
	tables *wire.Tables
	events *cost.Events
	sums   *spill.Tally

	budget, used spill.Bytes
	contexts     []context
	contextIDs   map[context]contextID
	ofSample     map[sampleKey]contextID
	generation   uint64 // of ofSample
	sites        []site
	siteCells    []string // beside sites
	siteIDs      map[string]siteID
	numberer     *callpath.Numberer[siteID]
	cells        []cell
	cellIndexes  map[cellKey]uint32
	stacks       uint32 // added since the last flush
	last         struct {
		sampleKey
		id contextID
	}

	key   sortkey.Key
	texts []string
	stack []siteID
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

// site is the part of a row's key that comes from a frame. It gathers its total
// for one context at a time, and in most reports there is only one.
type site struct {
	context   contextID
	lastStack uint32 // so that recursion counts once
	cell      uint32
	total     spill.Totals // not yet in the cell
}

type cellKey struct {
	context contextID
	site    siteID
}

type cell struct {
	cellKey
	total, self spill.Totals
}

// The memory of an entry of each kind, beside its text, allowing for the growth of slices and maps.
const (
	keyCost  = 128
	cellCost = 224
)

// gather reads the job's input. The caller closes the Tally.
func gather(j *render.Job, f *fields, events *cost.Events) (*spill.Tally, error) {
	g := &gatherer{fields: f, tables: j.In.Tables(), events: events, sums: spill.NewTally(j.Memory / 3), budget: j.Memory / 2}
	g.numberer = callpath.NewNumberer(g.tables, slices.Contains(f.ofSite, rowkey.Line), g.siteOf)
	g.reset()
	keep := cost.Keep{Thread: f.has(rowkey.Comm) || f.has(rowkey.PID) || f.has(rowkey.TID), CPU: f.has(rowkey.CPU)}
	keep.Labels = true // even if none is shown, [cost.BaseLabel] decides what shares are of
	err := cost.EachSum(j.In, keep, g.add)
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
	g.sites, g.siteCells, g.siteIDs, g.stacks, g.last.id = nil, nil, map[string]siteID{}, 0, 0
	g.cells, g.cellIndexes, g.used = nil, map[cellKey]uint32{}, 0
	g.numberer.Reset()
}

func (g *gatherer) add(s *wire.Sample) error {
	group, err := g.events.Add(s)
	if group == nil || err != nil {
		return err
	}
	if generation := g.tables.Generation(); generation != g.generation {
		clear(g.ofSample)
		g.generation, g.last.id = generation, 0
	}
	context, totals, frames := g.contextOf(group, s), spill.TotalsOf(s), g.tables.Stack(s.Stack)
	if len(frames) == 0 || len(g.fields.ofSite) == 0 {
		frames = []wire.FrameID{0}
	}
	g.stacks++
	g.stack = g.numberer.Append(g.stack[:0], frames)
	for _, id := range g.stack {
		site := &g.sites[id]
		if site.lastStack == g.stacks {
			continue
		}
		if site.lastStack = g.stacks; site.context != context {
			if err := g.enter(cellKey{context, id}); err != nil {
				return err
			}
		}
		if err := site.total.Add(totals); err != nil {
			return err
		}
	}
	if err := g.cells[g.sites[g.stack[0]].cell].self.Add(totals); err != nil {
		return err
	}
	if g.used > g.budget || g.stacks == math.MaxUint32 {
		return g.flush()
	}
	return nil
}

// spell joins the cells in g.texts.
func (g *gatherer) spell() []byte {
	sortkey.List(g.key.Start(), &g.texts, sortkey.Text)
	return g.key.Bytes()
}

func (g *gatherer) contextOf(group *cost.Group, s *wire.Sample) contextID {
	key := sampleKey{s.Event, s.Thread, s.Labels, s.CPU}
	if key != g.last.sampleKey || g.last.id == 0 {
		g.last.sampleKey, g.last.id = key, g.ofSample[key]
	}
	if g.last.id != 0 {
		return g.last.id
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

func (g *gatherer) siteOf(s *callpath.Site) siteID {
	g.texts = g.fields.appendSiteCells(g.texts[:0], s)
	spelt := g.spell()
	id, ok := g.siteIDs[string(spelt)]
	if !ok {
		id, g.sites, g.siteCells = siteID(len(g.sites)), append(g.sites, site{}), append(g.siteCells, string(spelt))
		g.siteIDs[g.siteCells[id]] = id
		g.used += 2*keyCost + spill.Bytes(len(spelt))
	}
	return id
}

// settle moves what a site has gathered to its cell.
func (g *gatherer) settle(s *site) error {
	if s.context == 0 {
		return nil
	}
	total := s.total
	s.total = spill.Totals{}
	return g.cells[s.cell].total.Add(total)
}

// enter points a site to its cell in another context.
func (g *gatherer) enter(key cellKey) error {
	if err := g.settle(&g.sites[key.site]); err != nil {
		return err
	}
	index, ok := g.cellIndexes[key]
	if !ok {
		index, g.cells = uint32(len(g.cells)), append(g.cells, cell{cellKey: key})
		g.cellIndexes[key] = index
		g.used += cellCost
	}
	g.sites[key.site].context, g.sites[key.site].cell = key.context, index
	return nil
}

func (g *gatherer) flush() error {
	for i := range g.sites {
		if err := g.settle(&g.sites[i]); err != nil {
			return err
		}
	}
	for i := range g.cells {
		c := &g.cells[i]
		context, site := g.contexts[c.context], g.siteCells[c.site]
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
