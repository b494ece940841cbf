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
}

func (d *rowDecoder) write(path *spill.Record) error {
	shared, row := path.Shared, &d.row
	if d.stale {
		shared, d.stale = 0, false
	}
	if shared < firstFrame {
		d.readHead(path.Texts, shared)
	}
	row.Count, row.Weight = path.Totals.KnownCount(), path.Totals.Weight
	row.Stack, row.Branches = 0, row.Branches[:0]
	if row.Kind == wire.KindSample {
		row.Stack = d.stackOf(path, max(shared-firstFrame, 0))
	} else {
		from, to := d.frameAt(path, firstFrame), d.frameAt(path, firstFrame+1)
		row.Branches = append(row.Branches, wire.Branch{From: from, To: to, Flags: d.flags})
	}
	if d.err != nil {
		return d.err
	}
	return d.out.Queue(row, nil)
}

func (d *rowDecoder) stackOf(path *spill.Record, sharedFrames int) wire.StackID {
	d.stacks = d.stacks[:sharedFrames+1]
	stack := d.stacks[sharedFrames]
	for place := firstFrame + sharedFrames; place < len(path.Tokens); place++ {
		stack = d.out.AddCall(stack, d.frameAt(path, place))
		d.stacks = append(d.stacks, stack)
	}
	return stack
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
	}
}

func (d *rowDecoder) frameAt(path *spill.Record, place int) wire.FrameID {
	token := path.Tokens[place]
	if token == spill.NoToken {
		return d.frameByKey(path.Texts[place])
	}
	if more := int(token) + 1 - len(d.byToken); more > 0 {
		d.byToken = append(d.byToken, make([]wire.FrameID, more)...)
	}
	if d.byToken[token] == 0 {
		d.byToken[token] = d.addFrame(path.Texts[place]) + 1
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
