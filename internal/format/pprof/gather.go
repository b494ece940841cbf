package pprof

import (
	"encoding/binary"
	"slices"

	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// gatherer sums the rows of a stream. A path in its tally is made of pieces of
// the output: the labels of the thread and of the row, as encoded fields; the
// location IDs from the root, as varints; and last a tail.
type gatherer struct {
	*catalog
	events *cost.Events
	tally  *spill.Tally
	groups []*cost.Group // as tails number them
	uses   []uint64      // of each location

	// The strings of labels, numbered from 0 until it is known how many come before them.
	strings     []string
	stringIndex map[string]uint64

	threads   *wire.Cache[wire.ThreadID, spill.Token]
	labels    *wire.Cache[wire.LabelsID, spill.Token]
	frames    *wire.Cache[wire.FrameID, frameToken]
	tails     *wire.Cache[wire.EventID, [2]spill.Token] // for weights that are not negative, and that are
	path      []spill.Token
	hasCaller bool
}

type frameToken struct {
	token    spill.Token
	location uint32 // its position in the profile
}

// firstFrame is the position of the root in a path.
const firstFrame = 2

// tail ends a path with its event and sign. No location begins with a zero byte,
// so the events of one stack come out of the tally together.
type tail struct {
	group    int
	negative bool
}

func (t tail) String() string {
	sign := byte('+')
	if t.negative {
		sign = '-'
	}
	return string(binary.BigEndian.AppendUint32([]byte{0, sign}, uint32(t.group)))
}

func parseTail(s string) tail { return tail{int(binary.BigEndian.Uint32([]byte(s[2:]))), s[1] == '-'} }

func newGatherer(j *render.Job) *gatherer {
	t := j.In.Tables()
	g := &gatherer{
		catalog: newCatalog(t), events: cost.NewEvents(j.Query()), tally: spill.NewTally(j.Memory / 2),
		stringIndex: map[string]uint64{},
	}
	g.threads = spill.NewCache(g.tally, t, func(id wire.ThreadID) spill.Token { return g.labelsToken(appendThreadLabels(nil, t.Thread(id))) })
	g.labels = spill.NewCache(g.tally, t, func(id wire.LabelsID) spill.Token { return g.labelsToken(t.Labels(id)) })
	g.frames = spill.NewCache(g.tally, t, func(id wire.FrameID) frameToken {
		location := g.location(id).ID
		if int(location) > len(g.uses) {
			g.uses = append(g.uses, 0)
		}
		return frameToken{g.tally.TokenBytes(binary.AppendUvarint(nil, location)), uint32(location - 1)}
	})
	g.tails = spill.NewCache(g.tally, t, func(id wire.EventID) [2]spill.Token {
		group := slices.Index(g.groups, g.events.Of(id))
		if group < 0 {
			group, g.groups = len(g.groups), append(g.groups, g.events.Of(id))
		}
		return [2]spill.Token{g.tally.Token(tail{group, false}.String()), g.tally.Token(tail{group, true}.String())}
	})
	return g
}

func (g *gatherer) labelsToken(labels []wire.Label) spill.Token {
	var fields []byte
	for _, l := range labels {
		fields = appendLabel(fields, l, g.indexOf)
	}
	return g.tally.TokenBytes(fields)
}

func (g *gatherer) indexOf(text string) uint64 {
	i, ok := g.stringIndex[text]
	if !ok {
		i = uint64(len(g.strings))
		g.strings, g.stringIndex[text] = append(g.strings, text), i
	}
	return i
}

// add takes the rows in stream order, so that the numbering, and with it the
// output, does not depend on where generations end.
func (g *gatherer) add(s *wire.Sample) error {
	if group, err := g.events.Add(s); group == nil || err != nil {
		return err
	}
	path := append(g.path[:0], g.threads.Get(s.Thread), g.labels.Get(s.Labels))
	for id := range g.tables.Frames(s.Stack) {
		f := g.frames.Get(id)
		g.uses[f.location] += max(s.Count.Value, 1)
		path = append(path, f.token)
	}
	slices.Reverse(path[firstFrame:])
	g.hasCaller = g.hasCaller || len(path) > firstFrame+1
	tails := g.tails.Get(s.Event)
	if s.Weight.Sign() < 0 {
		tails[0] = tails[1]
	}
	g.path = append(path, tails[0])
	return g.tally.Add(spill.TotalsOf(s), g.path)
}
