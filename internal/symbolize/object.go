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
	nameless   uint64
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
	if isReturn {
		offset--
	}
	s := o.symbolizer
	name, start := o.build.Symbol(offset)
	if name == "" {
		o.nameless++
		return nil
	}
	f := s.function(name)
	f.Start = wire.Some(start)
	s.lines = append(s.lines[:0], wire.Line{Function: w.AddFunction(f)})
	return s.lines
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
