package v8

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/wire"
)

// V8 keeps this many frames from the leaf, and hangs a deeper stack from the root without saying so.
const (
	cpuDepthLimit  = 255
	heapDepthLimit = 128
)

// rowWriter writes rows whose stacks are nodes.
type rowWriter struct {
	job        *ingest.Job
	table      *nodeTable
	depthLimit int
	frameIDs   *wire.Cache[frameIndex, wire.FrameID]
	stacks     *wire.Cache[nodeIndex, stack]
	atLines    *wire.Memo[nodeLine, stack]
	frames     []wire.FrameID

	event  wire.Event
	thread wire.Thread
	blank  *wire.Cache[uint32, wire.Sample] // has one entry: a row with the IDs of event and thread
	row    wire.Sample
}

type nodeLine struct {
	node nodeIndex
	line uint32
}

type stack struct {
	id    wire.StackID
	depth int32
	whole bool // the file has all of its frames
}

func newRowWriter(j *ingest.Job, table *nodeTable, depthLimit int) *rowWriter {
	w := &rowWriter{job: j, table: table, depthLimit: depthLimit}
	tables := j.Out.Tables()
	w.frameIDs = wire.NewCache(tables, func(i frameIndex) wire.FrameID {
		return table.frames[i].define(j.Out, 0)
	})
	w.stacks = wire.NewCache(tables, func(i nodeIndex) stack { return w.stack(i, 0) })
	w.atLines = wire.NewMemo(tables, func(at nodeLine) stack { return w.stack(at.node, at.line) })
	w.blank = wire.NewCache(tables, func(uint32) wire.Sample {
		return wire.Sample{Event: j.Out.AddEvent(w.event), Thread: j.Out.AddThread(w.thread)}
	})
	return w
}

// start sets the event and the thread of the rows that follow.
func (w *rowWriter) start(event wire.Event, thread wire.Thread) {
	w.event, w.thread = event, thread
	w.blank.Reset()
}

// row is a sample, or all that a node has.
type row struct {
	node   nodeIndex
	line   uint32 // at which the leaf was, or 0
	time   wire.Opt[wire.Nanos]
	count  wire.Opt[uint64]
	weight int64
}

func (w *rowWriter) write(r row) error {
	s := w.stacks.Get(r.node)
	switch {
	case s.depth > wire.MaxStackDepth:
		return fmt.Errorf("node %d is its own caller, or deeper than the limit of %d frames",
			w.table.nodes[r.node].id, wire.MaxStackDepth)
	case !s.whole:
		w.job.Account.Skipped += max(r.count.Value, 1)
		return nil
	case r.line != 0:
		s = w.atLines.Get(nodeLine{r.node, r.line})
	}
	w.row = w.blank.Get(0)
	w.row.Stack, w.row.Cut = s.id, int(s.depth) == w.depthLimit
	w.row.Time, w.row.Count, w.row.Weight = r.time, r.count, wire.WeightOfInt(r.weight)
	if w.row.Cut {
		w.job.Account.CutStacks += max(r.count.Value, 1)
	}
	return w.job.Write(&w.row)
}

func (w *rowWriter) stack(leaf nodeIndex, leafLine uint32) stack {
	nodes, frames := w.table.nodes, w.table.frames
	w.frames = w.frames[:0]
	for i := leaf; i != 0; i = nodes[i].parent {
		n := &nodes[i]
		switch {
		case n.frame == 0:
			return stack{}
		case len(w.frames) == wire.MaxStackDepth:
			return stack{depth: wire.MaxStackDepth + 1}
		case n.parent == 0 && frames[n.frame].name == "(root)":
		case i == leaf && leafLine != 0:
			w.frames = append(w.frames, frames[n.frame].define(w.job.Out, leafLine))
		default:
			w.frames = append(w.frames, w.frameIDs.Get(n.frame))
		}
	}
	return stack{id: w.job.Out.AddStack(w.frames), depth: int32(len(w.frames)), whole: leaf != 0}
}

// define adds a frame at a line of the function or, if that is 0, at its start.
func (f *callFrame) define(out *wire.Writer, line uint32) wire.FrameID {
	file := pathOf(f.url)
	function := out.AddFunction(wire.Function{Name: cmp.Or(f.name, "(anonymous)"), File: file, StartLine: f.line})
	place := wire.Line{Function: function, Line: line}
	if line == 0 {
		place.Line, place.Column = f.line, f.column
	}
	// A script is the object of its functions, which keeps apart those of one name in several files.
	script := out.AddMapping(wire.Mapping{Object: out.AddObject(wire.Object{Path: file})})
	return out.AddFrame(wire.Frame{Mapping: script, Kind: f.kind(), Mode: wire.ModeUser, Lines: []wire.Line{place}})
}

func (f *callFrame) kind() wire.FrameKind {
	switch {
	case f.url != "":
		return wire.FrameJIT // the file does not tell the tiers apart
	case strings.EqualFold(f.name, "(idle)"):
		return wire.FrameIdle
	case strings.HasPrefix(f.name, "(") && strings.HasSuffix(f.name, ")") && !strings.HasPrefix(f.name, "(anonymous"):
		return wire.FrameRuntime // such as (program) and (garbage collector)
	}
	return wire.FrameNative
}

// pathOf turns a file: URL into a path, as Node gives one script in both ways. It leaves others as they are.
func pathOf(address string) string {
	escaped, isFile := strings.CutPrefix(address, "file://")
	path, err := url.PathUnescape(escaped)
	if !isFile || err != nil {
		return address
	}
	return path
}
