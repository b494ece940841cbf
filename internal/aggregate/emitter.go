package aggregate

import (
	"slices"

	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/spill/sortkey"
	"github.com/profpipe/profpipe/wire"
)

// emitter turns the paths of a Tally back into rows.
type emitter struct {
	*Options
	catalog *catalog
	copier  *wire.Copier // for sources and accounts
	out     *wire.Writer

	generation  uint64
	frames      map[string]wire.FrameID
	framesBytes spill.Bytes
	budget      spill.Bytes // for frames

	// What the last path came to; the next mostly shares its beginning.
	row       wire.Sample
	flags     wire.BranchFlags
	rootFirst []wire.FrameID

	leafFirst []wire.FrameID
	frame     frameKey
	lines     []wire.Line
}

// mapEntryCost is the memory of an entry in frames, beside its text.
const mapEntryCost = 48

func (e *emitter) emit(path []string, shared int, totals spill.Totals) error {
	if g := e.out.Tables().Generation(); g != e.generation || e.framesBytes > e.budget {
		e.forgetFrames()
		e.generation, shared = g, 0
	}
	if shared < firstFrame {
		e.readHead(path, shared)
	}
	e.rootFirst = e.rootFirst[:max(shared-firstFrame, 0)]
	for _, part := range path[firstFrame+len(e.rootFirst):] {
		e.rootFirst = append(e.rootFirst, e.frameID(part))
	}
	row := &e.row
	row.Count, row.Weight, row.Stack, row.Branches = totals.KnownCount(), totals.Weight, 0, row.Branches[:0]
	if row.Kind == wire.KindSample {
		e.leafFirst = append(e.leafFirst[:0], e.rootFirst...)
		slices.Reverse(e.leafFirst)
		row.Stack = e.out.AddStack(e.leafFirst)
	} else {
		row.Branches = append(row.Branches, wire.Branch{From: e.rootFirst[0], To: e.rootFirst[1], Flags: e.flags})
	}
	return e.out.Write(row)
}

func (e *emitter) forgetFrames() {
	clear(e.frames)
	e.framesBytes = 0
}

// readHead sets the fields of the row that come before its frames, from the given part on.
func (e *emitter) readHead(path []string, from int) {
	row := &e.row
	switch from {
	case windowPart:
		row.Time, row.Duration = wire.Opt[wire.Nanos]{}, wire.Opt[wire.Nanos]{}
		if sortkey.Optional(sortkey.Read(path[windowPart]), &row.Time, sortkey.Signed); row.Time.Known {
			row.Duration = wire.Some(e.Window)
		}
		fallthrough
	case eventPart:
		var event eventKey
		event.code(sortkey.Read(path[eventPart]))
		row.Event = e.out.AddEvent(e.catalog.events[event])
		fallthrough
	case classPart:
		var c class
		c.code(sortkey.Read(path[classPart]))
		row.Kind, row.CPU, e.flags = c.kind, c.cpu, c.flags
		fallthrough
	case threadPart:
		var thread threadKey
		thread.code(sortkey.Read(path[threadPart]))
		thread.Source = e.copier.Source(e.catalog.sources[thread.source])
		row.Thread = e.out.AddThread(thread.Thread)
		fallthrough
	case labelsPart:
		var labels []wire.Label
		sortkey.List(sortkey.Read(path[labelsPart]), &labels, codeLabel)
		row.Labels = e.out.AddLabels(labels)
	}
}

func (e *emitter) frameID(part string) wire.FrameID {
	if id, ok := e.frames[part]; ok {
		return id
	}
	f := &e.frame
	*f = frameKey{lines: f.lines[:0]}
	f.code(sortkey.Read(part))
	object := e.catalog.objects[f.object]
	object.locate(f)
	f.mapping.Object = e.out.AddObject(object.Object)
	e.lines = e.lines[:0]
	for _, l := range slices.Backward(f.lines) {
		l.line.Function = e.out.AddFunction(l.function)
		e.lines = append(e.lines, l.line)
	}
	id := e.out.AddFrame(wire.Frame{
		Mapping: e.out.AddMapping(f.mapping), Address: f.address, Offset: f.offset, Mode: f.mode, Return: f.isReturn, Lines: e.lines,
		Kind: f.kind, CallerInDoubt: f.callerInDoubt,
	})
	e.frames[part] = id
	e.framesBytes += mapEntryCost + spill.Bytes(len(part))
	return id
}
