package perfscript

import (
	"bytes"

	"github.com/profpipe/profpipe/internal/machine/perfpath"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// definer turns sites into frames of the stream.
type definer struct {
	out   *wire.Writer
	cache siteCache
	// escapes is set once Write's text has said that names hold \xHH.
	escapes bool
	// addresses is set once call chains have proved to hold addresses, not offsets.
	addresses bool

	functions []knownFunction // by their names' fingerprints
	object    lastObject
	files     map[string]string // so that a source line allocates nothing
	lines     []wire.Line
}

const recentFunctions = 1 << 14

type knownFunction struct {
	name  fingerprint
	id    wire.FunctionID
	start wire.Opt[uint64]
}

// lastObject saves classifying an object again for each of a run of its frames.
type lastObject struct {
	text          []byte
	kernelAddress bool
	valid         bool

	wire.Object
	mode    wire.Mode
	mapping wire.MappingID
}

func newDefiner(out *wire.Writer, budget spill.Bytes) definer {
	return definer{
		out: out, cache: newSiteCache(budget), functions: make([]knownFunction, recentFunctions),
		files: map[string]string{},
	}
}

// forget drops all that holds IDs, or that depends on how text is read.
func (d *definer) forget() {
	d.cache.reset()
	d.object.valid = false
	clear(d.functions)
	clear(d.files)
}

func (d *definer) text(b []byte) string {
	if d.escapes {
		return unescape(b)
	}
	return string(b)
}

func (d *definer) objectOf(s *site) *lastObject {
	o, kernelAddress := &d.object, perfpath.IsKernelAddress(s.number.Value)
	if !o.valid || o.kernelAddress != kernelAddress || !bytes.Equal(o.text, s.object) {
		o.text, o.kernelAddress, o.valid = append(o.text[:0], s.object...), kernelAddress, true
		o.Object, o.mode = classifyObject(d.text(s.object), kernelAddress)
		o.mapping = d.out.AddMapping(wire.Mapping{Object: d.out.AddObject(o.Object)})
	}
	return o
}

// levelOf tells on which side of the system call a site is.
func (d *definer) levelOf(s *site) level {
	if mode := d.objectOf(s).mode; mode == wire.ModeKernel || mode == wire.ModeGuestKernel {
		return kernelLevel
	}
	return userLevel
}

// frame returns the frame of a site, which is good until the next call.
func (d *definer) frame(s *site, p place, isReturn bool) wire.Frame {
	o := d.objectOf(s)
	f := wire.Frame{Mapping: o.mapping, Mode: o.mode, Address: s.number, Return: isReturn}
	switch n := s.number.Value; {
	case s.inObject.Known && perfpath.HasFileOffsets(o.Object):
		f.Offset = s.inObject
		if f.Address == f.Offset && !s.isAddress {
			f.Address = wire.Opt[uint64]{}
		}
	case s.isAddress || !s.number.Known:
	case p == inChain && !d.addresses && couldBeOffset(o.Object, n),
		p == inBranch && perfpath.IsLibrary(o.Path) && couldBeOffset(o.Object, n): // brstackoff
		f.Address, f.Offset = wire.Opt[uint64]{}, s.number
	}
	// Code may have been stopped before it had a frame. Only the object's file can tell, so prof-sym does.
	f.CallerInDoubt = p == inChain && !isReturn && f.Offset.Known && o.mode == wire.ModeUser
	if len(s.name) > 0 {
		var start wire.Opt[uint64]
		if f.Offset.Known && s.inFunction.Known && s.inFunction.Value <= f.Offset.Value {
			start = wire.Some(f.Offset.Value - s.inFunction.Value)
		}
		d.lines = append(d.lines[:0], wire.Line{Function: d.function(s.name, start)})
		f.Lines = d.lines
	}
	return f
}

// function defines a function. Each has many sites, and this spares most of them the Writer's larger index.
func (d *definer) function(name []byte, start wire.Opt[uint64]) wire.FunctionID {
	key := d.cache.hasher.of(name, inChain)
	known := &d.functions[key.low%recentFunctions]
	if known.name != key || known.start != start {
		*known = knownFunction{key, d.out.AddFunction(wire.Function{Name: d.text(name), Start: start}), start}
	}
	return known.id
}

// branchEnd returns the frame of one end of a branch.
func (d *definer) branchEnd(text []byte) wire.FrameID {
	key := d.cache.hasher.of(text, inBranch)
	if known := d.cache.find(key); known.key == key {
		return known.frames[0]
	}
	s := parseBranchEnd(text)
	frame := d.out.AddFrame(d.frame(&s, inBranch, false))
	d.cache.store(knownSite{key: key, frames: [2]wire.FrameID{frame}})
	return frame
}

// asAddress returns a frame with what was taken for its offset as its address.
func (d *definer) asAddress(id wire.FrameID) wire.FrameID {
	t := d.out.Tables()
	f := t.Frame(id)
	if f.Address.Known || !f.Offset.Known {
		return id
	}
	f.Address, f.Offset = f.Offset, wire.Opt[uint64]{}
	d.lines = append(d.lines[:0], f.Lines...)
	for i, l := range d.lines {
		function := t.Function(l.Function)
		function.Start = wire.Opt[uint64]{}
		d.lines[i].Function = d.out.AddFunction(function)
	}
	f.Lines = d.lines
	return d.out.AddFrame(f)
}

// withSource returns a line with its place in the source code.
func (d *definer) withSource(l wire.Line, source sourceLine) wire.Line {
	function := d.out.Tables().Function(l.Function)
	file, known := d.files[string(source.file)]
	if !known {
		file = d.text(source.file)
	}
	function.File = file
	l = wire.Line{Function: d.out.AddFunction(function), Line: source.line, Discriminator: source.discriminator}
	file = d.out.Tables().Function(l.Function).File
	if !known && file == string(source.file) {
		d.files[file] = file
	}
	return l
}
