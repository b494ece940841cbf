package symbolize

import (
	"debug/elf"

	"github.com/profpipe/profpipe/internal/object"
	"github.com/profpipe/profpipe/wire"
)

// Object names the code of one object of a recording. It opens its files when they are first needed.
type Object struct {
	symbolizer *Symbolizer
	recorded   wire.Object
	build      *object.Build
	dwarfFile  *object.File // the file whose DWARF was asked for, if any

	// These count frames, for the summary.
	nameless     uint64
	unplaced     uint64 // nameless, for want of an offset
	contradicted uint64 // named otherwise by the recording than by the file
}

// Identified returns the object to put in the stream: as recorded, with the build
// ID added if the recording lacks it and the file or kernel here is the recorded one.
func (o *Object) Identified() wire.Object {
	if o.recorded.BuildID == "" {
		o.recorded.BuildID = o.build.BuildID()
	}
	return o.recorded
}

// Lines names an offset (see [wire.Object.Anchor]) and adds its functions to w.
// The result is for [wire.Frame.Lines], and is good until the Symbolizer's next call.
// It is empty if there is no name, which counts towards the closing summary, so
// call it once per distinct frame. A call costs a binary search.
func (o *Object) Lines(w *wire.Writer, offset uint64, isReturn bool) []wire.Line {
	s := o.symbolizer
	f := o.function(instruction(offset, isReturn))
	if f.Name == "" {
		o.nameless++
		return nil
	}
	s.lines = append(s.lines[:0], wire.Line{Function: w.AddFunction(f)})
	return s.lines
}

// instruction returns an offset within the instruction that a frame stands for: for a return address, the call.
func instruction(offset uint64, isReturn bool) uint64 {
	if isReturn {
		return offset - 1
	}
	return offset
}

// function returns the function that was compiled to the code at an offset, or one with no name.
func (o *Object) function(offset uint64) wire.Function {
	name, start := o.build.Symbol(offset)
	if name == "" {
		address, ok := o.build.AddressOf(offset)
		if !ok {
			return wire.Function{}
		}
		var entry uint64
		if name, entry = o.goTable().Function(address); name == "" {
			return wire.Function{}
		}
		start = offset - (address - entry)
	}
	f := o.symbolizer.function(name)
	f.Start = wire.Some(start)
	return f
}

// ELF returns the object's file, with its code, or nil if it was not found.
func (o *Object) ELF() *elf.File { return parsed(o.build.Binary()) }

// DebugELF returns the object's separate debug file, or nil.
func (o *Object) DebugELF() *elf.File { return parsed(o.build.Debug()) }

func parsed(f *object.File) *elf.File {
	if f == nil {
		return nil
	}
	return f.ELF
}
