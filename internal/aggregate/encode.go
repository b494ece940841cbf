package aggregate

import (
	"cmp"
	"slices"

	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/spill/sortkey"
	"github.com/profpipe/profpipe/wire"
)

// rowEncoder turns each row into a path, and adds the row's weight under that path.
// The path omits the fields that --by does not name, so rows that differ only there merge.
type rowEncoder struct {
	*Options
	tables  *wire.Tables
	catalog *catalog
	tally   *spill.Tally
	// window is that of the rows being added.
	window wire.Opt[wire.Nanos]

	objects *wire.Cache[wire.ObjectID, digest]
	sources *wire.Memo[wire.SourceID, digest]

	heads      *wire.Memo[head, spill.Node]
	events     *wire.Cache[wire.EventID, spill.Token]
	labels     *wire.Cache[wire.LabelsID, spill.Token]
	frames     *wire.Cache[wire.FrameID, spill.Token]
	branchEnds *wire.Cache[wire.FrameID, spill.Token]
	stacks     *spill.Stacks[spill.Node]

	keptFields []rowkey.Field // in the order of their names
	fields     []wire.Field
	fieldNames *rowkey.FieldNames

	key         sortkey.Key
	lines       []lineKey
	seen        map[rowkey.Field]bool // the fields that some row had
	namedFrames bool
}

// head is the part of a row that comes before its frames.
type head struct {
	event  wire.EventID
	thread wire.ThreadID
	labels wire.LabelsID
	class  class
	fields spill.Token
}

// maxHeads bounds their map, which only saves work.
const maxHeads = 1 << 14

func newRowEncoder(t *wire.Tables, o *Options, c *catalog, tally *spill.Tally) *rowEncoder {
	e := &rowEncoder{Options: o, tables: t, catalog: c, tally: tally, seen: map[rowkey.Field]bool{}}
	e.fieldNames = rowkey.NewFieldNames(t)
	e.keptFields = slices.DeleteFunc(slices.Sorted(slices.Values(o.By)), func(f rowkey.Field) bool {
		_, isField := f.FieldName()
		return !isField
	})
	e.objects = wire.NewCache(t, func(id wire.ObjectID) digest { return c.objects.add(t.Object(id), !o.perProcess()) })
	e.sources = wire.NewMemo(t, func(id wire.SourceID) digest { return c.addSource(id, t.Source(id)) })
	e.heads = spill.NewMemo(tally, t, e.headNode)
	e.events = spill.NewCache(tally, t, func(id wire.EventID) spill.Token {
		event := c.addEvent(t.Event(id))
		return e.token(event.code)
	})
	e.labels = spill.NewCache(tally, t, e.labelsToken)
	e.frames = spill.NewCache(tally, t, func(id wire.FrameID) spill.Token { return e.frameToken(id, o.Frames) })
	// Branch counts are of no use without their addresses.
	e.branchEnds = spill.NewCache(tally, t, func(id wire.FrameID) spill.Token { return e.frameToken(id, ByAddress) })
	e.stacks = spill.NewStacks(tally, t, func(callers spill.Node, frame wire.FrameID) spill.Node {
		return tally.Child(callers, e.frames.Get(frame))
	})
	return e
}

func (e *rowEncoder) token(code func(*sortkey.Key)) spill.Token {
	code(e.key.Start())
	return e.tally.TokenBytes(e.key.Bytes())
}

func (e *rowEncoder) setWindow(start wire.Opt[wire.Nanos]) {
	e.window = start
	e.heads.Reset()
}

// add takes a sample as a [cost.RowCache] gives it.
func (e *rowEncoder) add(s *wire.Sample) error {
	var frames spill.Node
	if e.Leaf && s.Stack != 0 {
		frames = e.tally.Child(spill.Root, e.frames.Get(e.tables.Leaf(s.Stack)))
	} else {
		frames = e.stacks.Under(spill.Root, s.Stack)
	}
	h := head{event: s.Event, thread: s.Thread, labels: s.Labels, fields: e.fieldsToken(s)}
	h.class = class{counted: s.Count.Known, cpu: s.CPU, cut: s.Cut && !e.Leaf}
	return e.addUnder(h, frames, spill.TotalsOf(s))
}

func (e *rowEncoder) addBranch(sum *cost.BranchSum) error {
	row := sum.Row()
	h := head{event: row.Event, thread: row.Thread, labels: row.Labels, fields: e.fieldsToken(&row)}
	h.class = class{kind: sum.Kind, counted: true, cpu: row.CPU, flags: sum.Flags}
	from := e.tally.Child(spill.Root, e.branchEnds.Get(sum.From))
	ends := e.tally.Child(from, e.branchEnds.Get(sum.To))
	return e.addUnder(h, ends, spill.Totals{Weight: wire.WeightOf(sum.Count), Count: sum.Count})
}

func (e *rowEncoder) addUnder(h head, frames spill.Node, totals spill.Totals) error {
	if len(e.heads.Map()) == maxHeads {
		e.heads.Reset()
	}
	return cmp.Or(e.tally.AddAt(e.tally.Join(e.heads.Get(h), frames), totals), e.catalog.objects.trim())
}

func (e *rowEncoder) headNode(h head) spill.Node {
	e.note(rowkey.CPU, h.class.cpu.Known)
	if h.fields == noFields {
		h.fields = e.token(func(k *sortkey.Key) { sortkey.List(k, new([]wire.Field), codeField) })
	}
	node := spill.Root
	for _, token := range [firstFrame]spill.Token{
		windowPart: e.token(func(k *sortkey.Key) { sortkey.Optional(k, &e.window, sortkey.Signed) }),
		eventPart:  e.events.Get(h.event),
		classPart:  e.token(h.class.code),
		threadPart: e.threadToken(h.thread),
		labelsPart: e.labels.Get(h.labels),
		fieldsPart: h.fields,
	} {
		node = e.tally.Child(node, token)
	}
	return node
}

// fieldsToken returns the token of the fields that --by names. With none, it is noFields.
func (e *rowEncoder) fieldsToken(s *wire.Sample) spill.Token {
	if len(s.Fields) == 0 {
		return noFields
	}
	e.fieldNames.See(s)
	e.fields = e.fields[:0]
	for _, f := range e.keptFields {
		name, _ := f.FieldName()
		if field := s.Field(name); field != nil {
			e.seen[f] = true
			e.fields = append(e.fields, *field)
		}
	}
	sortkey.List(e.key.Start(), &e.fields, codeField)
	return e.tally.TokenBytes(e.key.Bytes())
}

// noFields spares most rows the lookup of a token.
const noFields = spill.NoToken

// note records that a row has a field, if it does, and reports whether to keep it.
func (e *rowEncoder) note(f rowkey.Field, present bool) bool {
	if present {
		e.seen[f] = true
	}
	return present && e.keeps(f)
}

func (e *rowEncoder) threadToken(id wire.ThreadID) spill.Token {
	t, kept := e.tables.Thread(id), threadKey{}
	if e.note(rowkey.Comm, t.Comm.Known) {
		kept.Comm = t.Comm
	}
	if e.note(rowkey.PID, t.PID.Known) {
		kept.PID, kept.Ancestors = t.PID, t.Ancestors
	}
	if e.note(rowkey.TID, t.TID.Known) {
		kept.TID = t.TID
	}
	if kept.PID.Known || kept.TID.Known {
		kept.StartTime = t.StartTime
	}
	// IDs and times mean something only within their recording.
	if kept.PID.Known || kept.TID.Known || e.Window != 0 {
		kept.source = e.sources.Get(t.Source)
	}
	return e.token(kept.code)
}

func (e *rowEncoder) labelsToken(id wire.LabelsID) spill.Token {
	var kept []wire.Label
	for _, l := range e.tables.Labels(id) {
		f := rowkey.Label(l.Key)
		// Without the base's label, a difference would lose what its shares are of.
		if len(e.By) == 0 || e.keeps(f) && e.note(f, true) || l.Key == cost.BaseLabel {
			kept = append(kept, l)
		}
	}
	return e.token(func(k *sortkey.Key) { sortkey.List(k, &kept, codeLabel) })
}

func (e *rowEncoder) frameToken(id wire.FrameID, detail Detail) spill.Token {
	f := e.tables.Frame(id)
	m := e.tables.Mapping(f.Mapping)
	kept := frameKey{lines: e.lines[:0], mode: f.Mode, kind: f.Kind, callerInDoubt: f.CallerInDoubt}
	// Each process has its own file of JIT names, and its own addresses for one function.
	isNameless := func(l wire.Line) bool { return e.tables.Function(l.Function).Name == "" }
	named := len(f.Lines) > 0 && detail != ByObject && !slices.ContainsFunc(f.Lines, isNameless)
	sharedJIT := named && !e.perProcess() && callpath.InJITObject(e.tables.Object(m.Object))
	if sharedJIT {
		kept.object = e.catalog.objects.add(wire.Object{Path: callpath.JITObject, Kind: wire.ObjectJIT}, false)
	} else {
		kept.object = e.objects.Get(m.Object)
	}
	if detail != ByObject {
		for _, l := range slices.Backward(f.Lines) {
			kept.lines = append(kept.lines, e.lineKey(l, detail, sharedJIT))
		}
	}
	// A nameless frame keeps its place, so that prof-sym can still name it.
	if detail == ByAddress && !sharedJIT || detail != ByObject && len(f.Lines) == 0 {
		kept.offset, kept.isReturn = f.Offset, f.Return
		if f.Offset.Known && !e.perProcess() {
			e.catalog.objects.observe(kept.object, &f, m)
		} else {
			kept.address, kept.mapping = f.Address, m
		}
	}
	e.lines = kept.lines
	kept.code(e.key.Start())
	return e.tally.TokenBytes(e.key.Bytes())
}

func (e *rowEncoder) lineKey(l wire.Line, detail Detail, sharedJIT bool) lineKey {
	key := lineKey{function: e.tables.Function(l.Function)}
	if sharedJIT {
		key.function.Start = wire.Opt[uint64]{}
	}
	switch detail {
	case ByAddress:
		key.line = wire.Line{Line: l.Line, Column: l.Column, Discriminator: l.Discriminator}
	case ByLine:
		e.namedFrames = true
		e.note(rowkey.Line, l.Line != 0)
		key.line.Line = l.Line
	default:
		key.function.Suffix = "" // it may hold a line or an offset
	}
	return key
}
