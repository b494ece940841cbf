package pprof

import (
	"encoding/binary"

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

	groups  []*cost.Group // as tails number them
	numbers map[*cost.Group]int

	threads *wire.Cache[wire.ThreadID, spill.Token]
	labels  *wire.Cache[wire.LabelsID, spill.Token]
	frames  *wire.Cache[wire.FrameID, definedFrame]
	stacks  *spill.Stacks[spill.Node]
	tails   *wire.Cache[wire.EventID, [2]spill.Token] // for weights that are not negative, and that are

	// onlySureCalls ends a stack at a frame whose caller may have been skipped. A compiler
	// would take the caller's caller for a call site, and optimize a call that does not exist.
	onlySureCalls bool
	hasCaller     bool
}

type definedFrame struct {
	token   spill.Token
	program uint32 // the position of its mapping in the catalog's list plus one, if that is a program's

	callerInDoubt bool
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
	memory := max(j.Memory-spill.DigestsMemory, j.Memory/4)
	g := &gatherer{
		catalog: newCatalog(t, memory/8), events: cost.NewEvents(j.Query()), tally: spill.NewTally(memory * 3 / 4),
		numbers: map[*cost.Group]int{},
	}
	g.threads = spill.NewCache(g.tally, t, func(id wire.ThreadID) spill.Token {
		return g.labelsToken(appendThreadLabels(nil, t.Thread(id)))
	})
	g.labels = spill.NewCache(g.tally, t, func(id wire.LabelsID) spill.Token { return g.labelsToken(t.Labels(id)) })
	g.frames = spill.NewCache(g.tally, t, g.defineFrame)
	g.stacks = spill.NewStacks(g.tally, t, func(path spill.Node, frame wire.FrameID) spill.Node {
		defined := g.frames.Get(frame)
		if defined.callerInDoubt && g.onlySureCalls {
			path = spill.Root
		}
		return g.tally.Child(path, defined.token)
	})
	g.tails = spill.NewCache(g.tally, t, g.tailsOf)
	return g
}

func (g *gatherer) close() {
	g.tally.Close()
	g.catalog.close()
}

func (g *gatherer) labelsToken(labels []wire.Label) spill.Token {
	var fields []byte
	for _, l := range labels {
		fields = appendLabel(fields, l, g.labelIndexOf)
	}
	return g.tally.TokenBytes(fields)
}

func (g *gatherer) defineFrame(id wire.FrameID) definedFrame {
	location, m := g.location(id)
	var encoded [binary.MaxVarintLen32]byte
	frame := definedFrame{token: g.tally.TokenBytes(binary.AppendUvarint(encoded[:0], uint64(location)))}
	frame.callerInDoubt = g.tables.Frame(id).CallerInDoubt
	if m != nil && m.isProgram {
		frame.program = m.position + 1
	}
	return frame
}

func (g *gatherer) tailsOf(id wire.EventID) [2]spill.Token {
	group := g.events.Of(id)
	number, ok := g.numbers[group]
	if !ok {
		number = len(g.groups)
		g.numbers[group] = number
		g.groups = append(g.groups, group)
	}
	return [2]spill.Token{g.tally.Token(tail{number, false}.String()), g.tally.Token(tail{number, true}.String())}
}

// add takes the rows in stream order, so that the numbering, and with it the
// output, does not depend on where generations end.
func (g *gatherer) add(s *wire.Sample) error {
	if group, err := g.events.Add(s); group == nil || err != nil {
		return err
	}
	if g.isFull() {
		g.forgetDefinitions()
	}
	head := g.tally.Child(spill.Root, g.threads.Get(s.Thread))
	head = g.tally.Child(head, g.labels.Get(s.Labels))
	stack := g.stacks.Under(spill.Root, s.Stack)
	g.credit(s)

	tails := g.tails.Get(s.Event)
	end := tails[0]
	if s.Weight.Sign() < 0 {
		end = tails[1]
	}
	g.fail(g.tally.AddAt(g.tally.Join(head, g.tally.Child(stack, end)), spill.TotalsOf(s)))
	return g.err
}

// credit counts a row for the innermost program in its stack, and notes whether it has a caller.
func (g *gatherer) credit(s *wire.Sample) {
	g.hasCaller = g.hasCaller || s.Stack != 0 && g.tables.Caller(s.Stack) != 0
	for stack := s.Stack; stack != 0; stack = g.tables.Caller(stack) {
		if program := g.frames.Get(g.tables.Leaf(stack)).program; program != 0 {
			g.mappings.list[program-1].samples += max(s.Count.Value, 1)
			return
		}
	}
}

func (g *gatherer) forgetDefinitions() {
	g.forget()
	g.threads.Reset()
	g.labels.Reset()
	g.frames.Reset()
	g.stacks.Reset()
}
