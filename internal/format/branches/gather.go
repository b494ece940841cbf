package branches

import (
	"fmt"
	"path"

	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/branch"
	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/spill/sortkey"
	"github.com/profpipe/profpipe/wire"
)

// end is the source or the target of a branch.
type end struct {
	object   string
	position uint64 // keeps apart functions that share a name
	label    string
}

func (e *end) code(k *sortkey.Key) {
	sortkey.Text(k, &e.object)
	sortkey.Number(k, &e.position)
	sortkey.Text(k, &e.label)
}

// describe names a frame as "function+0x1a (file.c:12)", with the parts that are known.
func describe(t *wire.Tables, id wire.FrameID) end {
	sites := callpath.AppendSites(nil, t, id)
	inner, outer := &sites[0], &sites[len(sites)-1]
	e := end{object: outer.ObjectName(), position: outer.Offset.Value, label: outer.Function.Name}
	if !outer.Offset.Known {
		e.position = outer.Address.Value
	}
	switch start := outer.Function.Start; {
	case e.label == "":
		e.label = fmt.Sprintf("%#x", e.position)
	case !start.Known || !outer.Offset.Known || start.Value > e.position:
		e.label += fmt.Sprintf(" at %#x", e.position)
	case start.Value < e.position:
		e.label += fmt.Sprintf("+%#x", e.position-start.Value)
	}
	if inner.Function.File != "" && inner.Line != 0 {
		e.label += fmt.Sprintf(" (%s:%d)", path.Base(inner.Function.File), inner.Line)
	}
	return e
}

// The last string of a path: what the processor said of its prediction.
const (
	unjudged = ""
	missed   = "m"
	foreseen = "p"
)

// gatherer sums branches by the path (event group, source, target, prediction).
type gatherer struct {
	sums    *spill.Tally
	totals  map[*cost.Group]uint64
	events  *cost.Events
	ends    *wire.Cache[wire.FrameID, spill.Token]
	locator *branch.Locator // nil without --binary
	seen    bool            // any branch at all
}

// newGatherer returns a gatherer whose sums the caller closes.
func newGatherer(j *render.Job) *gatherer {
	g := &gatherer{sums: spill.NewTally(j.Memory / 2), totals: map[*cost.Group]uint64{}}
	g.events = cost.NewEvents(j.Query())
	var key sortkey.Key
	g.ends = spill.NewCache(g.sums, j.In.Tables(), func(id wire.FrameID) spill.Token {
		e := describe(j.In.Tables(), id)
		e.code(key.Start())
		return g.sums.TokenBytes(key.Bytes())
	})
	return g
}

func (g *gatherer) add(s *cost.BranchSum) error {
	group := g.events.Of(s.Event)
	if group == nil || s.Kind != wire.KindBranch {
		return nil
	}
	g.seen = true
	if g.locator != nil && g.locator.Address(s.From) == branch.Outside && g.locator.Address(s.To) == branch.Outside {
		return nil
	}
	g.totals[group] += s.Count
	if g.totals[group] < s.Count {
		return wire.ErrOverflow
	}
	prediction := unjudged
	if s.Flags&wire.BranchMispredicted != 0 {
		prediction = missed
	} else if s.Flags&wire.BranchPredicted != 0 {
		prediction = foreseen
	}
	return g.sums.Add(spill.Totals{Count: s.Count},
		[]spill.Token{g.sums.Token(group.Key), g.ends.Get(s.From), g.ends.Get(s.To), g.sums.Token(prediction)})
}
