package branch

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/wire"
)

// Evidence is what a profile can be made from.
type Evidence uint8

// The kinds of evidence.
const (
	StacksOnly      Evidence = iota // branch stacks
	StacksOrSamples                 // failing those, the sampled instructions
)

// Below these counts, much code that is in regular use was never seen, and will be taken for cold.
const (
	thinJumps = 10_000
	thinHits  = 1_000
)

// ErrNoSamples reports an empty recording, or one of which a filter passed nothing.
var ErrNoSamples = errors.New("the input has no samples; check the recording, and any prof-filter before this command")

// ErrNoBranchStacks reports input that was recorded without them.
var ErrNoBranchStacks = errors.New("the input has no branch stacks; record with perf record -b, " +
	"on a processor that keeps them")

// tally is the counts of one group of events.
type tally struct {
	jumps  map[Pair]Jump
	ranges map[Pair]uint64
	hits   map[Address]uint64

	jumpTotal, hitTotal, total uint64
}

type collector struct {
	*Locator
	events   *cost.Events
	tallies  map[*cost.Group]*tally
	leaves   *wire.Cache[wire.StackID, Address]
	filtered bool // some branch stack left kinds of branch out

	anyJumps, anySamples bool // in any object
}

// Collect reads the query's input and returns the counts of the binary, or an error if there are none.
func Collect(q cost.Query, b *Binary, evidence Evidence) (*Counts, error) {
	c := collector{Locator: NewLocator(b, q.In.Tables()), events: cost.NewEvents(q), tallies: map[*cost.Group]*tally{}}
	c.leaves = wire.NewCache(c.tables, c.leaf)
	if err := cost.EachBranchSum(q.In, c.addSum, c.addSample); err != nil {
		return nil, err
	}
	if err := c.events.Unmatched(); err != nil {
		return nil, err
	}
	jumps, hits := map[*cost.Group]uint64{}, map[*cost.Group]uint64{}
	for group, t := range c.tallies {
		jumps[group], hits[group] = t.jumpTotal, t.hitTotal
	}
	group := Largest(jumps, "branch", q.Log)
	if group == nil && evidence == StacksOrSamples {
		group = Largest(hits, "sample", q.Log)
	}
	switch {
	case group != nil:
	case !c.anyJumps && !c.anySamples:
		return nil, ErrNoSamples
	case evidence == StacksOnly && !c.anyJumps:
		return nil, fmt.Errorf("%w; plain samples serve only --format bolt", ErrNoBranchStacks)
	case len(c.tallies) > 0:
		return nil, fmt.Errorf("%s was sampled, but no recorded branch lies in it; record with perf record -b, "+
			"which keeps all branches", b.Path)
	default:
		return nil, c.Absence()
	}
	c.WarnOfDoubts(q.Log)
	if c.filtered {
		q.Log.Warnf("only some kinds of branch were recorded, which does not show what code ran between them; " +
			"record with perf record -b")
	}
	t := c.tallies[group]
	const thin = "the profile is thin, with only %s in %s, so code that matters may be taken for cold; " +
		"record for longer, or add more recordings"
	if t.jumpTotal > 0 && t.jumpTotal < thinJumps {
		q.Log.Warnf(thin, diag.Count(t.jumpTotal, "branch"), b.Path)
	} else if t.jumpTotal == 0 && t.hitTotal < thinHits {
		q.Log.Warnf(thin, diag.Count(t.hitTotal, "sample"), b.Path)
	}
	return t.counts(group.Event.Name), nil
}

// Largest returns the group of events with the greatest count of something, and
// names the others on stderr. It returns nil if no group has any.
func Largest(counts map[*cost.Group]uint64, noun string, log *diag.Log) *cost.Group {
	groups := slices.SortedFunc(maps.Keys(counts), func(a, b *cost.Group) int {
		return cmp.Or(cmp.Compare(counts[b], counts[a]), cost.Preference(a, b))
	})
	var names []string
	for _, g := range groups {
		if counts[g] > 0 {
			names = append(names, fmt.Sprintf("%s (%s)", g.Event.Name, diag.Count(counts[g], noun)))
		}
	}
	if len(names) == 0 {
		return nil
	}
	if len(names) > 1 {
		log.Notef("this format holds one event: using %s and leaving out %s; choose with --event", names[0],
			diag.List(names[1:], 20))
	}
	return groups[0]
}

// tally returns the tally of a group, with count added to its total.
func (c *collector) tally(group *cost.Group, count uint64) (*tally, error) {
	t := c.tallies[group]
	if t == nil {
		t = &tally{jumps: map[Pair]Jump{}, ranges: map[Pair]uint64{}, hits: map[Address]uint64{}}
		c.tallies[group] = t
	}
	t.total += count
	if t.total < count {
		return nil, wire.ErrOverflow
	}
	return t, nil
}

func (c *collector) addSum(s *cost.BranchSum) error {
	group := c.events.Of(s.Event)
	if group == nil {
		return nil
	}
	c.anyJumps = true
	c.filtered = c.filtered || s.Flags&wire.BranchFiltered != 0
	p := Pair{c.Address(s.From), c.Address(s.To)}
	if p == (Pair{Outside, Outside}) || s.Kind == wire.KindRange && (p.From > p.To || p.To == Outside) {
		return nil
	}
	t, err := c.tally(group, s.Count)
	if err != nil {
		return err
	}
	if s.Kind == wire.KindRange {
		t.ranges[p] += s.Count
		return nil
	}
	jump := t.jumps[p]
	jump.Pair, jump.Count = p, jump.Count+s.Count
	if s.Flags&wire.BranchMispredicted != 0 {
		jump.Mispredicted += s.Count
	}
	t.jumps[p] = jump
	t.jumpTotal += s.Count
	return nil
}

func (c *collector) leaf(id wire.StackID) Address {
	// A filter may have left a caller on top, which is not where the sample fell.
	if leaf := c.tables.Leaf(id); id != 0 && !c.tables.Frame(leaf).Return {
		return c.Address(leaf)
	}
	return Outside
}

func (c *collector) addSample(s *wire.Sample) error {
	group := c.events.Of(s.Event)
	if group == nil {
		return nil
	}
	c.anySamples = true
	count := s.Count.Value
	if !s.Count.Known {
		count, _ = s.Weight.Uint64()
	}
	leaf := c.leaves.Get(s.Stack)
	if leaf == Outside || count == 0 {
		return nil
	}
	t, err := c.tally(group, count)
	if err == nil {
		t.hits[leaf] += count
		t.hitTotal += count
	}
	return err
}

func (t *tally) counts(event string) *Counts {
	c := &Counts{Event: event}
	if len(t.jumps) == 0 {
		for _, address := range slices.Sorted(maps.Keys(t.hits)) {
			c.Hits = append(c.Hits, Hit{address, t.hits[address]})
		}
		return c
	}
	c.Jumps = slices.SortedFunc(maps.Values(t.jumps), func(a, b Jump) int { return a.compare(b.Pair) })
	for _, p := range slices.SortedFunc(maps.Keys(t.ranges), Pair.compare) {
		c.Ranges = append(c.Ranges, Range{p, t.ranges[p]})
	}
	return c
}

// WarnOfMisfits warns if more of the ranges are impossible than faults of the hardware explain.
func (b *Binary) WarnOfMisfits(log *diag.Log, impossible, all uint64) {
	if impossible > all/10 {
		log.Warnf("%.0f%% of the recorded ranges cannot have run in %s, and are left out; "+
			"check that it is the build that was recorded, and that perf record -b kept all branches",
			100*float64(impossible)/float64(all), b.Path)
	}
}
