package aggregate

import (
	"cmp"
	"slices"

	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/spill/sortkey"
	"github.com/profpipe/profpipe/wire"
)

// rowDecoder turns the paths of a Tally back into rows, and writes them.
type rowDecoder struct {
	*Options
	catalog *catalog
	copier  *wire.Copier // for sources and accounts
	out     *wire.Writer
	tally   *spill.Tally

	byNode  []wire.StackID // while the Tally's tree is whole
	pending []spill.Node

	// Frames are found by their tokens or, where those were lost in a spill, by their keys.
	byToken []wire.FrameID // plus one
	byKey   map[string]wire.FrameID
	keySize spill.Bytes // of byKey

	// What the last path came to; the next mostly shares its beginning.
	stale  bool // the IDs below are of an earlier generation
	row    wire.Sample
	flags  wire.BranchFlags
	stacks []wire.StackID // by depth, from the empty one

	frame frameKey
	lines []wire.Line
	err   error
}

// mapEntryCost is the memory of an entry in byKey, beside its text.
const mapEntryCost = 48

func newRowDecoder(r *wire.Reader, w *wire.Writer, o *Options, c *catalog) *rowDecoder {
	d := &rowDecoder{Options: o, catalog: c, copier: wire.NewCopier(r, w), out: w, stacks: []wire.StackID{0}}
	d.forgetFrames()
	w.Tables().OnReset(d.forgetFrames)
	return d
}

func (d *rowDecoder) forgetFrames() {
	d.byToken, d.byKey, d.keySize, d.stale = d.byToken[:0], map[string]wire.FrameID{}, 0, true
	clear(d.byNode)
}

// writeAll writes the sums of a Tally, in order.
func (d *rowDecoder) writeAll(tally *spill.Tally) error {
	d.forgetFrames() // the catalog may have learnt more of their objects
	d.tally = tally
	if tally.Spilled() {
		return tally.EachRecord(d.writePath)
	}
	d.byNode = make([]wire.StackID, tally.Nodes())
	defer func() { d.byNode = nil }()
	return tally.EachJoined(d.writeJoined)
}

// begin sets the fields that come before the frames, and returns how much of the last row's path can be kept.
func (d *rowDecoder) begin(path *spill.Record) (shared int) {
	if !d.stale {
		shared = path.Shared
	}
	d.stale = false
	if shared < firstFrame {
		d.readHead(path.Texts, shared)
	}
	d.row.Count, d.row.Weight = path.Totals.KnownCount(), path.Totals.Weight
	d.row.Stack, d.row.Branches = 0, d.row.Branches[:0]
	return shared
}

func (d *rowDecoder) end() error {
	if d.err != nil {
		return d.err
	}
	return d.out.Queue(&d.row, nil)
}

// writeJoined writes a row whose frames are still in the Tally's tree.
func (d *rowDecoder) writeJoined(head *spill.Record, frames spill.Node) error {
	d.begin(head)
	if d.row.Kind == wire.KindSample {
		d.row.Stack = d.stackOfNode(frames)
		return d.end()
	}
	first, to := d.tally.Split(frames)
	_, from := d.tally.Split(first)
	texts := d.tally.Texts()
	d.setBranch(d.frameOf(from, texts[from]), d.frameOf(to, texts[to]))
	return d.end()
}

func (d *rowDecoder) stackOfNode(node spill.Node) wire.StackID {
	d.pending = d.pending[:0]
	for node != spill.Root && d.byNode[node] == 0 {
		d.pending = append(d.pending, node)
		node, _ = d.tally.Split(node)
	}
	stack, texts := d.byNode[node], d.tally.Texts()
	for _, node := range slices.Backward(d.pending) {
		_, token := d.tally.Split(node)
		stack = d.out.AddCall(stack, d.frameOf(token, texts[token]))
		d.byNode[node] = stack
	}
	return stack
}

// writePath writes a row that has come back from a file.
func (d *rowDecoder) writePath(path *spill.Record) error {
	sharedFrames := max(d.begin(path)-firstFrame, 0)
	frameAt := func(place int) wire.FrameID { return d.frameOf(path.Tokens[place], path.Texts[place]) }
	if d.row.Kind != wire.KindSample {
		d.setBranch(frameAt(firstFrame), frameAt(firstFrame+1))
		return d.end()
	}
	d.stacks = d.stacks[:sharedFrames+1]
	d.row.Stack = d.stacks[sharedFrames]
	for place := firstFrame + sharedFrames; place < len(path.Tokens); place++ {
		d.row.Stack = d.out.AddCall(d.row.Stack, frameAt(place))
		d.stacks = append(d.stacks, d.row.Stack)
	}
	return d.end()
}

func (d *rowDecoder) setBranch(from, to wire.FrameID) {
	d.row.Branches = append(d.row.Branches, wire.Branch{From: from, To: to, Flags: d.flags})
}

// readHead sets the fields of the row that come before its frames, from the given part on.
func (d *rowDecoder) readHead(path []string, from int) {
	row := &d.row
	switch from {
	case windowPart:
		row.Time, row.Duration = wire.Opt[wire.Nanos]{}, wire.Opt[wire.Nanos]{}
		sortkey.Optional(sortkey.Read(path[windowPart]), &row.Time, sortkey.Signed)
		if row.Time.Known {
			row.Duration = wire.Some(d.Window)
		}
		fallthrough
	case eventPart:
		var event eventKey
		event.code(sortkey.Read(path[eventPart]))
		row.Event = d.out.AddEvent(d.catalog.events[event])
		fallthrough
	case classPart:
		var c class
		c.code(sortkey.Read(path[classPart]))
		row.Kind, row.CPU, row.Cut, d.flags = c.kind, c.cpu, c.cut, c.flags
		fallthrough
	case threadPart:
		var thread threadKey
		thread.code(sortkey.Read(path[threadPart]))
		thread.Source = d.copier.Source(d.catalog.sources[thread.source])
		row.Thread = d.out.AddThread(thread.Thread)
		fallthrough
	case labelsPart:
		var labels []wire.Label
		sortkey.List(sortkey.Read(path[labelsPart]), &labels, codeLabel)
		row.Labels = d.out.AddLabels(labels)
		fallthrough
	case fieldsPart:
		row.Fields = nil
		sortkey.List(sortkey.Read(path[fieldsPart]), &row.Fields, codeField)
	}
}

func (d *rowDecoder) frameOf(token spill.Token, key string) wire.FrameID {
	if token == spill.NoToken {
		return d.frameByKey(key)
	}
	if more := int(token) + 1 - len(d.byToken); more > 0 {
		d.byToken = append(d.byToken, make([]wire.FrameID, more)...)
	}
	if d.byToken[token] == 0 {
		d.byToken[token] = d.addFrame(key) + 1
	}
	return d.byToken[token] - 1
}

func (d *rowDecoder) frameByKey(key string) wire.FrameID {
	id, ok := d.byKey[key]
	if ok {
		return id
	}
	d.keySize += mapEntryCost + spill.Bytes(len(key))
	if d.keySize > d.Memory/8 {
		clear(d.byKey)
		d.keySize = 0
	}
	id = d.addFrame(key)
	d.byKey[key] = id
	return id
}

func (d *rowDecoder) addFrame(key string) wire.FrameID {
	f := &d.frame
	*f = frameKey{lines: f.lines[:0]}
	f.code(sortkey.Read(key))
	object, err := d.catalog.objects.get(f.object)
	d.err = cmp.Or(d.err, err)
	object.locate(f)
	f.mapping.Object = d.out.AddObject(object.Object)
	d.lines = d.lines[:0]
	for _, l := range slices.Backward(f.lines) {
		l.line.Function = d.out.AddFunction(l.function)
		d.lines = append(d.lines, l.line)
	}
	return d.out.AddFrame(wire.Frame{
		Mapping: d.out.AddMapping(f.mapping), Address: f.address, Offset: f.offset, Mode: f.mode, Return: f.isReturn,
		Kind: f.kind, CallerInDoubt: f.callerInDoubt, Lines: d.lines,
	})
}
