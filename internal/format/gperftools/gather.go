package gperftools

import (
	"encoding/binary"
	"errors"
	"fmt"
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
	firstOfCode map[addrmap.Region]uint32 // keyed as though it were loaded at 0
	maxRegions  int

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
	b := binary.BigEndian.AppendUint64(nil, s.address.Value)
	b = binary.BigEndian.AppendUint32(b, s.region)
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

const (
	// keptRegions is how many mappings keep their own addresses. After those, code that is
	// known already counts at its first place, so that short processes without end take no memory.
	keptRegions = 1 << 12
	// regionCost is the memory of a mapping, from the gatherer to the layout.
	regionCost = 1 * spill.KiB
)

func newGatherer(j *render.Job) *gatherer {
	t := j.In.Tables()
	g := &gatherer{
		tables: t, events: cost.NewEvents(j.Query()), width: addrmap.NewWidth(t), tally: spill.NewTally(j.Memory / 3),
		regions: []*region{nil}, regionIndex: map[addrmap.Region]uint32{}, firstOfCode: map[addrmap.Region]uint32{},
		maxRegions: keptRegions + int(j.Memory/2/regionCost),
	}
	g.groups = spill.NewCache(g.tally, t, func(id wire.EventID) spill.Token {
		return g.tally.Token(g.events.Of(id).Key)
	})
	g.frames = spill.NewCache(g.tally, t, func(id wire.FrameID) spill.Token {
		return g.tally.Token(g.site(id).encode())
	})
	return g
}

func (g *gatherer) site(id wire.FrameID) site {
	frame := g.tables.Frame(id)
	at := addrmap.Locate(g.tables, &frame)
	s := site{address: at.Address, isReturn: frame.Return}
	isMapped := s.instruction() >= at.Start && (at.Open || s.instruction() < at.Limit)
	if at.Object.Path == "" || !isMapped || s.instruction() == math.MaxUint64 {
		return s
	}
	s.region = g.regionOf(at)
	s.address.Value += g.regions[s.region].Start - at.Start
	return s
}

func (g *gatherer) regionOf(at addrmap.Location) uint32 {
	if index, ok := g.regionIndex[at.Region]; ok {
		return index
	}
	code := addrmap.Region{Object: at.Object, Offset: at.Offset}
	if !at.Open {
		code.Limit = at.Limit - at.Start
	}
	first, known := g.firstOfCode[code]
	if known && len(g.regions) > keptRegions {
		return first
	}
	index := uint32(len(g.regions))
	g.regions = append(g.regions, &region{Region: at.Region, open: at.Open})
	g.regionIndex[at.Region] = index
	if !known {
		g.firstOfCode[code] = index
	}
	return index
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
	if len(g.regions) > g.maxRegions {
		return fmt.Errorf("the samples are in more than %d mappings of different code; "+
			"raise --memory, or use --format pprof", g.maxRegions)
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
		hasStack = true
		if totals.Weight.Sign() < 0 {
			return errors.New("the input has negative weights, which a gperftools profile cannot hold; " +
				"use --format pprof")
		}
		for _, text := range sites {
			s := decodeSite(text)
			hasAddress = hasAddress || s.address.Known
			if s.region != 0 {
				g.regions[s.region].use(s.instruction())
			}
		}
		return nil
	})
	if err == nil && hasStack && !hasAddress {
		return errors.New("a gperftools profile holds only addresses, and the input has no addresses, " +
			"as with folded stacks; use --format pprof, which holds names")
	}
	return err
}
