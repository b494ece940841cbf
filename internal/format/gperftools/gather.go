package gperftools

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/machine/addrmap"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// gatherer sums samples by the key of their event's group and their sites, leaf first.
type gatherer struct {
	tables *wire.Tables
	events *cost.Events
	width  *addrmap.Width
	tally  *spill.Tally

	regions     []*region // the first stands for none
	regionIndex map[addrmap.Region]uint32

	groups *wire.Cache[wire.EventID, spill.Token]
	frames *wire.Cache[wire.FrameID, spill.Token]
	path   []spill.Token
}

// site is a frame as this format sees it.
type site struct {
	address  wire.Opt[uint64]
	region   uint32
	isReturn bool
}

// encode returns "" for a site with no address.
func (s site) encode() string {
	if !s.address.Known {
		return ""
	}
	b := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(nil, s.address.Value), s.region)
	if s.isReturn {
		b = append(b, 0)
	}
	return string(b)
}

func decodeSite(text string) site {
	if text == "" {
		return site{}
	}
	b := []byte(text)
	return site{wire.Some(binary.BigEndian.Uint64(b)), binary.BigEndian.Uint32(b[8:]), len(b) > 12}
}

func (s site) instruction() uint64 { return addrmap.Instruction(s.address.Value, s.isReturn) }

func newGatherer(j *render.Job) *gatherer {
	t := j.In.Tables()
	g := &gatherer{
		tables: t, events: cost.NewEvents(j.Query()), width: addrmap.NewWidth(t), tally: spill.NewTally(j.Memory / 2),
		regions: []*region{nil}, regionIndex: map[addrmap.Region]uint32{},
	}
	g.groups = spill.NewCache(g.tally, t, func(id wire.EventID) spill.Token { return g.tally.Token(g.events.Of(id).Key) })
	g.frames = spill.NewCache(g.tally, t, func(id wire.FrameID) spill.Token { return g.tally.Token(g.site(id).encode()) })
	return g
}

func (g *gatherer) site(id wire.FrameID) site {
	frame := g.tables.Frame(id)
	at := addrmap.Locate(g.tables, &frame)
	s := site{address: at.Address, isReturn: frame.Return}
	if at.Object.Path == "" || s.instruction() < at.Start || !at.Open && s.instruction() >= at.Limit || s.instruction() == math.MaxUint64 {
		return s
	}
	if s.region = g.regionIndex[at.Region]; s.region == 0 {
		s.region = uint32(len(g.regions))
		g.regionIndex[at.Region], g.regions = s.region, append(g.regions, &region{Region: at.Region, open: at.Open})
	}
	return s
}

func (g *gatherer) add(s *wire.Sample) error {
	g.width.See(s.Stack)
	if group, err := g.events.Add(s); group == nil || err != nil {
		return err
	}
	g.path = append(g.path[:0], g.groups.Get(s.Event))
	for id := range g.tables.Frames(s.Stack) {
		g.path = append(g.path, g.frames.Get(id))
	}
	return g.tally.Add(spill.TotalsOf(s), g.path)
}

// eachStack visits the stacks of one group, as encoded sites.
func (g *gatherer) eachStack(group *cost.Group, visit func(sites []string, totals spill.Totals) error) error {
	return g.tally.Each(func(path []string, _ int, totals spill.Totals) error {
		if path[0] != group.Key {
			return nil
		}
		return visit(path[1:], totals)
	})
}

// survey marks the parts of the regions that a group uses, and refuses what the format cannot hold.
func (g *gatherer) survey(group *cost.Group) error {
	var hasStack, hasAddress bool
	err := g.eachStack(group, func(sites []string, totals spill.Totals) error {
		if hasStack = true; totals.Weight.Sign() < 0 {
			return errors.New("the input has negative weights, which a gperftools profile cannot hold; use --format pprof")
		}
		for _, text := range sites {
			s := decodeSite(text)
			if hasAddress = hasAddress || s.address.Known; s.region != 0 {
				g.regions[s.region].use(s.instruction())
			}
		}
		return nil
	})
	if err == nil && hasStack && !hasAddress {
		return errors.New("a gperftools profile holds only addresses, and the input has no addresses, as with folded stacks; use --format pprof, which holds names")
	}
	return err
}
