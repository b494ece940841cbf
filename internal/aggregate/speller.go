package aggregate

import (
	"slices"

	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/spill/sortkey"
	"github.com/profpipe/profpipe/wire"
)

// speller adds rows to a Tally, as paths that leave out what the options drop.
type speller struct {
	*Options
	tables  *wire.Tables
	catalog *catalog
	tally   *spill.Tally
	// window is that of the rows being added.
	window wire.Opt[wire.Nanos]

	objects *wire.Cache[wire.ObjectID, digest]
	sources *wire.Cache[wire.SourceID, digest]

	events      *wire.Cache[wire.EventID, spill.Token]
	threads     *wire.Cache[wire.ThreadID, spill.Token]
	labels      *wire.Cache[wire.LabelsID, spill.Token]
	frames      *wire.Cache[wire.FrameID, spill.Token]
	branchEnds  *wire.Cache[wire.FrameID, spill.Token]
	classes     map[class]spill.Token
	windows     map[wire.Opt[wire.Nanos]]spill.Token
	key         sortkey.Key
	lines       []lineKey
	path        []spill.Token
	seen        map[rowkey.Field]bool // the fields that some row had
	namedFrames bool
}

func newSpeller(t *wire.Tables, o *Options, c *catalog, tally *spill.Tally) *speller {
	p := &speller{
		Options: o, tables: t, catalog: c, tally: tally, seen: map[rowkey.Field]bool{},
		classes: map[class]spill.Token{}, windows: map[wire.Opt[wire.Nanos]]spill.Token{},
	}
	p.objects = wire.NewCache(t, func(id wire.ObjectID) digest { return c.addObject(t.Object(id), !o.perProcess()) })
	p.sources = wire.NewCache(t, func(id wire.SourceID) digest { return c.addSource(id, t.Source(id)) })
	p.events = wire.NewCache(t, func(id wire.EventID) spill.Token {
		e := c.addEvent(t.Event(id))
		return p.token(e.code)
	})
	p.threads = wire.NewCache(t, p.threadToken)
	p.labels = wire.NewCache(t, p.labelsToken)
	p.frames = wire.NewCache(t, func(id wire.FrameID) spill.Token { return p.frameToken(id, o.Frames) })
	// Branch counts are of no use without their addresses.
	p.branchEnds = wire.NewCache(t, func(id wire.FrameID) spill.Token { return p.frameToken(id, ByAddress) })
	tally.OnSpill = func() {
		p.events.Reset()
		p.threads.Reset()
		p.labels.Reset()
		p.frames.Reset()
		p.branchEnds.Reset()
		clear(p.classes)
		clear(p.windows)
	}
	return p
}

func (p *speller) token(code func(*sortkey.Key)) spill.Token {
	code(p.key.Start())
	return p.tally.TokenBytes(p.key.Bytes())
}

// add takes a row as a summer gives it.
func (p *speller) add(s *wire.Sample) error {
	c := class{kind: s.Kind, counted: s.Count.Known, cpu: s.CPU}
	if s.Kind != wire.KindSample {
		c.flags = s.Branches[0].Flags
	}
	path := append(p.path[:0], p.windowToken(), p.events.Get(s.Event), p.classToken(c), p.threads.Get(s.Thread), p.labels.Get(s.Labels))
	frames := p.tables.Stack(s.Stack)
	if p.Leaf {
		frames = frames[:min(len(frames), 1)]
	}
	for _, id := range slices.Backward(frames) {
		path = append(path, p.frames.Get(id))
	}
	for _, b := range s.Branches {
		path = append(path, p.branchEnds.Get(b.From), p.branchEnds.Get(b.To))
	}
	p.path = path
	return p.tally.Add(spill.TotalsOf(s), path)
}

func (p *speller) addBranch(sum *cost.BranchSum) error {
	row := sum.Row()
	row.Kind, row.Branches, row.Count, row.Weight = sum.Kind, []wire.Branch{sum.Branch}, wire.Some(sum.Count), wire.WeightOf(sum.Count)
	return p.add(&row)
}

func (p *speller) windowToken() spill.Token {
	token, ok := p.windows[p.window]
	if !ok {
		token = p.token(func(k *sortkey.Key) { sortkey.Optional(k, &p.window, sortkey.Signed) })
		p.windows[p.window] = token
	}
	return token
}

func (p *speller) classToken(c class) spill.Token {
	token, ok := p.classes[c]
	if !ok {
		spelt := c // so that c need not be on the heap
		token = p.token(spelt.code)
		p.classes[c] = token
		p.note(rowkey.CPU, c.cpu.Known)
	}
	return token
}

// note records that a row has a field, if it does, and reports whether to keep it.
func (p *speller) note(f rowkey.Field, present bool) bool {
	if present {
		p.seen[f] = true
	}
	return present && p.keeps(f)
}

func (p *speller) threadToken(id wire.ThreadID) spill.Token {
	t, kept := p.tables.Thread(id), threadKey{}
	if p.note(rowkey.Comm, t.Comm.Known) {
		kept.Comm = t.Comm
	}
	if p.note(rowkey.PID, t.PID.Known) {
		kept.PID, kept.Ancestors = t.PID, t.Ancestors
	}
	if p.note(rowkey.TID, t.TID.Known) {
		kept.TID = t.TID
	}
	if kept.PID.Known || kept.TID.Known {
		kept.StartTime = t.StartTime
	}
	// IDs and times mean something only within their recording.
	if kept.PID.Known || kept.TID.Known || p.Window != 0 {
		kept.source = p.sources.Get(t.Source)
	}
	return p.token(kept.code)
}

func (p *speller) labelsToken(id wire.LabelsID) spill.Token {
	var kept []wire.Label
	for _, l := range p.tables.Labels(id) {
		f := rowkey.Label(l.Key)
		// Without the base's label, a difference would lose what its shares are of.
		if len(p.By) == 0 || p.keeps(f) && p.note(f, true) || l.Key == cost.BaseLabel {
			kept = append(kept, l)
		}
	}
	return p.token(func(k *sortkey.Key) { sortkey.List(k, &kept, codeLabel) })
}

func (p *speller) frameToken(id wire.FrameID, detail Detail) spill.Token {
	f := p.tables.Frame(id)
	m := p.tables.Mapping(f.Mapping)
	kept := frameKey{lines: p.lines[:0], object: p.objects.Get(m.Object), mode: f.Mode, kind: f.Kind, callerInDoubt: f.CallerInDoubt}
	for _, l := range slices.Backward(f.Lines) {
		line := lineKey{function: p.tables.Function(l.Function)}
		switch detail {
		case ByAddress:
			line.line = wire.Line{Line: l.Line, Column: l.Column, Discriminator: l.Discriminator}
		case ByLine:
			p.namedFrames = true
			p.note(rowkey.Line, l.Line != 0)
			line.line.Line = l.Line
		case ByObject:
			continue
		}
		kept.lines = append(kept.lines, line)
	}
	// A nameless frame keeps its place, so that prof-sym can still name it.
	if detail == ByAddress || detail != ByObject && len(f.Lines) == 0 {
		kept.offset, kept.isReturn = f.Offset, f.Return
		if f.Offset.Known && !p.perProcess() {
			p.catalog.objects[kept.object].observe(&f, m)
		} else {
			kept.address, kept.mapping = f.Address, m
		}
	}
	p.lines = kept.lines
	kept.code(p.key.Start())
	return p.tally.TokenBytes(p.key.Bytes())
}
