package symbolize

import (
	"github.com/profpipe/profpipe/internal/machine/mangled"
	"github.com/profpipe/profpipe/internal/machine/object"
	"github.com/profpipe/profpipe/internal/machine/perfpath"
	"github.com/profpipe/profpipe/wire"
)

// Copy passes a stream on. It names the frames that have no name, and adds
// files, lines and inlined frames to those that have only a name.
func (s *Symbolizer) Copy(r *wire.Reader, w *wire.Writer) error {
	r.PassUnknown = true
	c := &streamCopy{Symbolizer: s, in: r.Tables(), out: w, copier: wire.NewCopier(r, w)}
	s.Pipeline.Earlier = c.in
	c.readings = map[wire.SourceID]reading{}
	c.copier.MapFrame = c.frame
	c.objects = wire.NewMemo(c.in, func(id wire.MappingID) *Object { return s.ObjectOf(c.in, id, c.thread) })
	c.functions = wire.NewCacheBetween(c.in, w.Tables(), func(id wire.FunctionID) wire.FunctionID {
		return w.AddFunction(s.restyled(c.in.Function(id)))
	})
	err := r.Each(func(row *wire.Sample) error {
		c.thread, c.stack, c.examined = row.Thread, row.Stack, 0
		return c.copier.Copy(row)
	})
	if err != nil {
		return err
	}
	c.copier.Finish()
	return s.Err()
}

type streamCopy struct {
	*Symbolizer
	in        *wire.Tables
	out       *wire.Writer
	copier    *wire.Copier
	objects   *wire.Memo[wire.MappingID, *Object]
	functions *wire.Cache[wire.FunctionID, wire.FunctionID]
	thread    wire.ThreadID // of the row being copied
	kept      []wire.Line

	stack, examined wire.StackID // that of the row, and the same once it has been searched for a reading
	readings        map[wire.SourceID]reading
}

// maxIdentified bounds the paths whose build IDs are remembered.
const maxIdentified = 1 << 13

type pathInSource struct {
	source wire.SourceID
	path   string
}

// ObjectOf returns the namer of a stream's mapping, going by a thread that uses it, or nil for JIT code.
func (s *Symbolizer) ObjectOf(t *wire.Tables, id wire.MappingID, user wire.ThreadID) *Object {
	recorded := t.MappedObject(id)
	if recorded.Kind == wire.ObjectJIT {
		return nil
	}
	thread := t.Thread(user)
	source := t.Source(thread.Source)
	origin := object.Origin{PID: thread.PID.Value, Arch: source.Arch, Release: source.Kernel, Host: source.Host}
	origin.Vetted = source.Traits&wire.ObjectsChecked != 0
	if m := t.Mapping(id); m.Start != 0 && !perfpath.IsFile(recorded.Path) {
		origin.Base, origin.Size = m.Start-m.Offset, m.Limit-m.Start
	}
	place := pathInSource{thread.Source, recorded.Path}
	if recorded.Displaced {
		origin.Rival = s.identified[place]
	} else if origin.Vetted && recorded.BuildID != "" && len(s.identified) < maxIdentified {
		s.identified[place] = recorded.BuildID
	}
	return s.Object(recorded, origin)
}

func (c *streamCopy) frame(id wire.FrameID) wire.FrameID {
	const maxMappings = 256 // each keeps its object alive, and a generation may have tens of thousands
	if len(c.objects.Map()) > maxMappings {
		c.objects.Reset()
	}
	recorded := c.in.Frame(id)
	f, settled := c.settleOffset(recorded)
	var lines []wire.Line
	if settled {
		lines = c.better(f, f.Offset != recorded.Offset)
		f.CallerInDoubt = f.CallerInDoubt && c.isStillInDoubt(f)
	}
	if len(lines) == 0 {
		c.kept = c.kept[:0]
		for _, l := range f.Lines {
			l.Function = c.functions.Get(l.Function)
			c.kept = append(c.kept, l)
		}
		lines = c.kept
	}
	f.Mapping, f.Lines = c.copier.Mapping(f.Mapping), lines
	return c.out.AddFrame(f)
}

// better returns new lines for a frame, or nothing if it is to keep its own.
// moved says that its offset was corrected, so the start of its function is wrong too.
func (c *streamCopy) better(f wire.Frame, moved bool) []wire.Line {
	var known wire.Function
	if len(f.Lines) > 0 {
		known = c.in.Function(f.Lines[0].Function)
		if len(f.Lines) > 1 || f.Lines[0].Line != 0 {
			return nil
		}
	}
	if moved {
		known.Start = wire.Opt[uint64]{}
	}
	if !f.Offset.Known && !f.Address.Known || f.Mode > wire.ModeKernel { // a guest's files and kernel are not ours
		return nil
	}
	o := c.objects.Get(f.Mapping)
	if o == nil {
		return nil
	}
	o.markUsed()
	offset, ok := o.OffsetOf(f, c.in.Mapping(f.Mapping))
	if !ok {
		switch {
		case known.Name != "" || !perfpath.IsFile(o.recorded.Path):
		case o.build.Binary() == nil:
			o.nameless++
		default:
			o.unplaced++
		}
		return nil
	}
	return o.sourceLines(c.out, o.instruction(offset, f.Return), c.restyled(known))
}

// OffsetOf returns the offset in the object of a frame of one of its mappings, if that can be known.
func (o *Object) OffsetOf(f wire.Frame, m wire.Mapping) (uint64, bool) {
	switch address := f.Address.Value; {
	case f.Offset.Known:
		return f.Offset.Value, true
	case o.recorded.Kind == wire.ObjectKernel && o.recorded.Anchor == "":
		return address, true
	case m.Start < m.Limit:
		return address - m.Start + m.Offset, m.Start <= address && address <= m.Limit
	default:
		return o.build.FixedOffsetOf(address)
	}
}

// restyled returns f with its name demangled as the options ask.
func (s *Symbolizer) restyled(f wire.Function) wire.Function {
	symbol := symbolOf(f)
	if !mangled.Is(symbol) {
		return f
	}
	// Another tool's reading of a symbol that cannot be demangled here is better than none.
	if styled := s.Function(symbol); styled.Name != symbol || s.options.Demangle == mangled.None {
		f.Name, f.LinkageName = styled.Name, styled.LinkageName
	}
	return f
}
