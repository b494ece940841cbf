package filter

import (
	"slices"

	"github.com/profpipe/profpipe/wire"
)

func (o *Options) rewritesStacks() bool {
	return o.Hide != nil || o.ShowFrom != nil || o.PruneFrom != nil ||
		o.Renames.from != nil || o.CollapseRecursion || o.MaxDepth != 0
}

// rewriter edits stacks on their way through a Copier. It works on calls, not
// frames, so an inlined function is treated like any other.
type rewriter struct {
	*Options
	in     *wire.Tables
	out    *wire.Writer
	copier *wire.Copier
	judge  *frameJudge
	names  *wire.Cache[wire.FunctionID, string]
	// functions adds a function to the output, so only those that are kept may be asked for.
	functions *wire.Cache[wire.FunctionID, wire.FunctionID]
	shown     *wire.Cache[wire.FrameID, wire.Opt[wire.FrameID]]

	calls  []call
	frames []wire.FrameID
	lines  []wire.Line
}

// call is one function of one frame of a stack.
type call struct {
	frame    wire.FrameID
	function wire.FunctionID // 0 if the frame is nameless
	position uint16          // of the frame in the stack
	line     uint16
	marks    marks
}

// hookInto makes c rewrite the stacks that it copies from in to out.
func hookInto(c *wire.Copier, in *wire.Tables, out *wire.Writer, o *Options, judge *frameJudge) {
	r := &rewriter{Options: o, in: in, out: out, copier: c, judge: judge}
	r.names = wire.NewCache(in, func(id wire.FunctionID) string { return o.Renames.apply(in.Function(id).Name) })
	r.functions = wire.NewCacheBetween(in, out.Tables(), func(id wire.FunctionID) wire.FunctionID {
		f := in.Function(id)
		if name := r.names.Get(id); name != f.Name {
			f.Name, f.LinkageName = name, "" // or a later stage would demangle the old name back
		}
		return out.AddFunction(f)
	})
	c.MapStack = r.stack
	if o.ShowFrom == nil && o.PruneFrom == nil && !o.CollapseRecursion && o.MaxDepth == 0 {
		// What becomes of a frame then depends on no other, so each call is rewritten once.
		r.shown = wire.NewCacheBetween(in, out.Tables(), r.shownFrame)
		c.MapStack = wire.NewStackCacheBetween(in, out.Tables(), 0, r.extend).Get
	}
	c.MapFrame = func(id wire.FrameID) wire.FrameID {
		f := in.Frame(id)
		r.lines = append(r.lines[:0], f.Lines...)
		return r.addFrame(f)
	}
}

func (r *rewriter) stack(id wire.StackID) wire.StackID {
	calls := r.shownCalls(id)
	if r.ShowFrom != nil {
		for len(calls) > 0 && calls[len(calls)-1].marks&shownFrom == 0 {
			calls = calls[:len(calls)-1]
		}
	}
	if i := slices.IndexFunc(calls, func(c call) bool { return c.marks&prunedFrom != 0 }); i > 0 {
		calls = calls[i:]
	}
	if r.CollapseRecursion {
		calls = r.collapse(calls)
	}
	if r.MaxDepth != 0 {
		calls = calls[max(len(calls)-r.MaxDepth, 0):]
	}
	r.frames = r.frames[:0]
	for len(calls) > 0 {
		n := 1
		for n < len(calls) && calls[n].position == calls[0].position {
			n++
		}
		r.frames, calls = append(r.frames, r.frameOf(calls[:n])), calls[n:]
	}
	return r.out.AddStack(r.frames)
}

func (r *rewriter) extend(callers wire.StackID, frame wire.FrameID) wire.StackID {
	if shown := r.shown.Get(frame); shown.Known {
		return r.out.AddCall(callers, shown.Value)
	}
	return callers
}

// shownFrame returns the output's frame for what is not hidden of one, if anything is.
func (r *rewriter) shownFrame(id wire.FrameID) wire.Opt[wire.FrameID] {
	r.calls = r.appendShownCalls(r.calls[:0], id, 0)
	if len(r.calls) == 0 {
		return wire.Opt[wire.FrameID]{}
	}
	return wire.Some(r.frameOf(r.calls))
}

// shownCalls lists the calls of a stack that are not hidden, innermost first.
func (r *rewriter) shownCalls(id wire.StackID) []call {
	r.calls = r.calls[:0]
	for position := uint16(0); id != 0; position++ {
		r.calls = r.appendShownCalls(r.calls, r.in.Leaf(id), position)
		id = r.in.Caller(id)
	}
	return r.calls
}

func (r *rewriter) appendShownCalls(calls []call, frame wire.FrameID, position uint16) []call {
	f := r.in.Frame(frame)
	for line := range max(len(f.Lines), 1) {
		c := call{frame: frame, position: position, line: uint16(line), marks: r.judge.ofLine(&f, line)}
		if len(f.Lines) > 0 {
			c.function = f.Lines[line].Function
		}
		if c.marks&hidden == 0 {
			calls = append(calls, c)
		}
	}
	return calls
}

// collapse keeps the innermost of each run of calls to one function, which has the sampled line.
func (r *rewriter) collapse(calls []call) []call {
	return slices.CompactFunc(calls, func(a, b call) bool {
		if a.function == 0 || b.function == 0 {
			return a.frame == b.frame
		}
		return r.names.Get(a.function) == r.names.Get(b.function) && r.objectOf(a) == r.objectOf(b)
	})
}

func (r *rewriter) objectOf(c call) wire.ObjectID {
	return r.in.Mapping(r.in.Frame(c.frame).Mapping).Object
}

// frameOf returns the output's frame for what is left of the calls of one frame.
func (r *rewriter) frameOf(calls []call) wire.FrameID {
	f := r.in.Frame(calls[0].frame)
	if len(calls) >= len(f.Lines) {
		return r.copier.Frame(calls[0].frame)
	}
	r.lines = r.lines[:0]
	for _, c := range calls {
		r.lines = append(r.lines, f.Lines[c.line])
	}
	return r.addFrame(f)
}

// addFrame adds f to the output, with r.lines in place of its own.
func (r *rewriter) addFrame(f wire.Frame) wire.FrameID {
	for i := range r.lines {
		r.lines[i].Function = r.functions.Get(r.lines[i].Function)
	}
	f.Mapping, f.Lines = r.copier.Mapping(f.Mapping), r.lines
	return r.out.AddFrame(f)
}
