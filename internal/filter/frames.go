package filter

import (
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/wire"
)

// marks tells which of the patterns on frames match.
type marks uint16

const (
	focused marks = 1 << iota
	ignored
	hidden
	shownFrom
	prunedFrom
	renamed
	named   // not a pattern: the frame has a function
	located // nor this: the frame has a source line or inlined functions
	placed  // nor this: the frame has an offset, by which prof-sym could find those

	// As in pprof, these also match a frame's source file and object.
	byPathToo = hidden | shownFrom
)

// frameJudge runs the patterns, once for each function and object.
type frameJudge struct {
	tables    *wire.Tables
	patterns  []framePatterns
	functions *wire.Cache[wire.FunctionID, marks]
	objects   *wire.Cache[wire.ObjectID, marks]
	nameless  *wire.Cache[wire.ObjectID, marks]
	frames    *wire.Cache[wire.FrameID, marks]
	stacks    *wire.StackCache[marks]
	judged    bool  // some frame was
	seen      marks // of all frames
}

type framePatterns struct {
	Patterns
	flag string
	mark marks
}

func newFrameJudge(t *wire.Tables, o *Options) *frameJudge {
	j := &frameJudge{tables: t}
	for _, p := range []framePatterns{
		{o.Focus, "--focus", focused}, {o.Ignore, "--ignore", ignored}, {o.Hide, "--hide", hidden},
		{o.ShowFrom, "--show-from", shownFrom}, {o.PruneFrom, "--prune-from", prunedFrom},
		{o.Renames.from, "--rename", renamed},
	} {
		if p.Patterns != nil {
			j.patterns = append(j.patterns, p)
		}
	}
	j.functions = wire.NewCache(t, func(id wire.FunctionID) marks {
		f := t.Function(id)
		return named | j.match(f.Name, ^marks(0)) | j.match(f.File, byPathToo)
	})
	j.objects = wire.NewCache(t, func(id wire.ObjectID) marks { return j.match(t.Object(id).Path, byPathToo) })
	j.nameless = wire.NewCache(t, func(id wire.ObjectID) marks {
		shown := callpath.Site{Object: t.Object(id)}
		return j.match(shown.Name(), ^renamed)
	})
	j.frames = wire.NewCache(t, func(id wire.FrameID) (all marks) {
		f := t.Frame(id)
		for line := range max(len(f.Lines), 1) {
			all |= j.ofLine(&f, line)
		}
		if len(f.Lines) > 1 || len(f.Lines) == 1 && f.Lines[0].Line != 0 {
			j.seen |= located
		} else if f.Offset.Known {
			j.seen |= placed
		}
		return all
	})
	j.stacks = wire.NewStackCache(t, 0, func(callers marks, frame wire.FrameID) marks {
		return callers | j.frames.Get(frame)
	})
	return j
}

func (j *frameJudge) match(text string, among marks) (found marks) {
	for _, p := range j.patterns {
		if text != "" && p.mark&among != 0 && p.match(text) {
			found |= p.mark
		}
	}
	return found
}

// ofLine judges one function of a frame. A nameless frame has line 0 alone, named as reports show it.
func (j *frameJudge) ofLine(f *wire.Frame, line int) marks {
	object := j.tables.Mapping(f.Mapping).Object
	m := j.objects.Get(object)
	if len(f.Lines) == 0 {
		m |= j.nameless.Get(object)
	} else {
		m |= j.functions.Get(f.Lines[line].Function)
	}
	j.judged, j.seen = true, j.seen|m
	if m&hidden != 0 {
		m &^= shownFrom | prunedFrom // hiding comes first
	}
	return m
}

// ofRow judges a sample's stack, or both ends of a branch or range.
func (j *frameJudge) ofRow(s *wire.Sample) marks {
	if isSummary(s) {
		return j.frames.Get(s.Branches[0].From) | j.frames.Get(s.Branches[0].To)
	}
	if s.Stack == 0 {
		return j.nameless.Get(0) & (focused | ignored) // reports show it as one nameless frame
	}
	return j.stacks.Get(s.Stack)
}

func (j *frameJudge) warnOfIdlePatterns(log *diag.Log) {
	for _, p := range j.patterns {
		if j.judged && j.seen&(named|p.mark) == 0 {
			log.Warnf("%s matches names, and no frame has one; run prof-sym before prof-filter", p.flag)
		} else if j.seen&(placed|located|p.mark) == placed {
			log.Warnf("%s matches no function, and the stream has no inlined ones; "+
				"to match those too, run prof-sym before prof-filter", p.flag)
		}
	}
}
