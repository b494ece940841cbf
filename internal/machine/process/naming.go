package process

import (
	"cmp"

	"github.com/profpipe/profpipe/internal/machine/jit"
	"github.com/profpipe/profpipe/internal/machine/object"
	"github.com/profpipe/profpipe/internal/machine/perfpath"
	"github.com/profpipe/profpipe/internal/machine/symbolize"
	"github.com/profpipe/profpipe/wire"
)

// symbolsOf returns what names the code of a mapping, or nil. It is decided at the mapping's first sample.
func (v *View) symbolsOf(f *file) *symbolize.Object {
	if f.located {
		return f.symbols
	}
	symbols := v.locate(f)
	// perf inject maps a file for each compiled function. Those are too many to keep, and are found again if need be.
	if !perfpath.IsInjected(f.Path) {
		f.located, f.symbols = true, symbols
	}
	return symbols
}

// locate finds out which file a mapping holds, and where that has its symbols.
func (v *View) locate(f *file) *symbolize.Object {
	if f.nature != onDisk && f.nature != maybeJIT {
		return nil
	}
	if v.Symbols == nil {
		if listed := v.Recording.BuildIDs(f.Path); f.BuildID == "" && len(listed) == 1 {
			identified := *f.Object
			identified.BuildID = listed[0]
			f.Object = v.machine.share(identified)
		}
		return nil
	}
	if v.identifier == nil {
		v.identifier = v.Symbols.NewIdentifier(v.Recording)
	}
	source := v.tables.Source(v.Source)
	origin := object.Origin{
		PID: v.process.pid, Arch: source.Arch, Release: source.Kernel, Host: source.Host, Base: f.base,
	}
	o := *f.Object
	if o.Kind != wire.ObjectUser {
		origin.Kallsyms, origin.KernelBase, origin.Size = v.Kallsyms, v.machine.host.base, v.machine.host.sizeAt(f.base)
	}
	if f.base == lowVDSO && o.Kind == wire.ObjectUser {
		o.BuildID = cmp.Or(o.BuildID, v.lowVDSOBuildID())
	} else {
		o = v.identifier.Identify(o, cmp.Or(f.mappedAt, v.now), &origin)
	}
	return v.Symbols.Object(o, origin)
}

// lowVDSOBuildID returns what the header lists for a 32-bit vdso. On a 64-bit machine, [vdso] is another.
func (v *View) lowVDSOBuildID() string {
	names := []string{"[vdso32]", "[vdsox32]"}
	if !perfpath.IsKernelAddress(v.machine.host.base) {
		names = append(names, perfpath.VDSO)
	}
	for _, name := range names {
		if listed := v.Recording.BuildIDs(name); len(listed) == 1 {
			return listed[0]
		}
	}
	return ""
}

// identified returns the object that stands for a region in the stream.
func (v *View) identified(r *region) wire.Object {
	f, symbols := r.file, v.symbolsOf(r.file)
	if symbols == nil {
		return *f.Object
	}
	// Runtimes also keep compiled code in shared memory, in temporary files and in a program's own data.
	if f.executable && perfpath.IsFile(f.Path) && !symbols.HoldsCode(r.offset, r.limit-r.start) {
		f.foreignCode = true
	}
	return symbols.Identified()
}

// define adds a frame of a region, which may be nil, to the stream.
func (v *View) define(r *region, frame wire.Frame) wire.FrameID {
	if r == nil {
		return v.Writer.AppendFrame(frame)
	}
	if r.belowAnchor {
		frame.Mapping = r.mapping
		return v.Writer.AppendFrame(frame)
	}
	instruction := frame.Address.Value
	if frame.Return {
		instruction--
	}
	mayBeCompiled := r.file.mayBeCompiled()
	compiled, isCompiled := v.compiledSymbol(r.file, instruction)
	if isCompiled && r.file.cover != nil {
		r = r.file.cover
	}
	bias := r.start - r.offset
	frame.Mapping, frame.Offset = v.mapping(r), wire.Some(frame.Address.Value-bias)
	if isCompiled {
		function := v.Symbols.Function(compiled.Name)
		function.File, function.Start = compiled.File, wire.Some(compiled.Start-bias)
		frame.Lines = v.oneLine(function, compiled.Line)
	} else {
		frame.Lines = v.lines(r, &frame, instruction)
	}
	if mayBeCompiled {
		return v.Writer.AddFrame(frame) // it comes again with each change to the compiled code
	}
	return v.Writer.AppendFrame(frame)
}

// compiledSymbol returns what the JIT files of the process say of an address.
func (v *View) compiledSymbol(f *file, address uint64) (jit.Symbol, bool) {
	if !f.mayBeCompiled() {
		return jit.Symbol{}, false
	}
	// A lack of JIT files is worth a warning only where no binary is likely to hold the code.
	expected := f.nature == anonymous || f.nature == maybeJIT && f.foreignCode && f.Object != v.process.program
	return v.process.jit.lookup(&v.JIT, v.process, f.owner, address, expected)
}

// lines names a frame that is not compiled code.
func (v *View) lines(r *region, frame *wire.Frame, instruction uint64) []wire.Line {
	f := r.file
	if f.nature == selfNamed {
		return v.oneLine(wire.Function{Name: f.Path, Start: wire.Some[uint64](0)}, 0)
	}
	symbols := v.symbolsOf(f)
	if symbols == nil {
		return nil
	}
	if v.StoredSymbol != nil {
		if symbol, start := v.StoredSymbol(f.Path, instruction, r.start, r.offset); symbol != "" {
			function := v.Symbols.Function(symbol)
			function.Start = wire.Some(start - r.start + r.offset)
			return v.oneLine(function, 0)
		}
	}
	if v.NoSymbols {
		return nil
	}
	return symbols.Lines(v.Writer, frame.Offset.Value, frame.Return)
}

func (v *View) oneLine(function wire.Function, line uint32) []wire.Line {
	v.line[0] = wire.Line{Function: v.Writer.AddFunction(function), Line: line}
	return v.line[:]
}
