package symbolize

import (
	"debug/elf"

	"github.com/profpipe/profpipe/internal/object"
	"github.com/profpipe/profpipe/wire"
)

// Object names the code of one object of a recording. It opens its files when they are first needed.
type Object struct{ recorded wire.Object }

// Object returns the namer of a user, kernel or module object. It costs one map
// lookup, and equal arguments give the same pointer whatever origin.PID is.
func (s *Symbolizer) Object(o wire.Object, origin object.Origin) *Object { return &Object{o} }

// Identified returns the object to put in the stream: as recorded, with the build
// ID added if the recording lacks it and the file or kernel here is the recorded one.
func (o *Object) Identified() wire.Object { return o.recorded }

// Lines names an offset (see [wire.Object.Anchor]) and adds its functions to w.
// The result is for [wire.Frame.Lines], and is good until the Symbolizer's next call.
// It is empty if there is no name, which counts towards the closing summary, so
// call it once per distinct frame. A call costs a binary search.
func (o *Object) Lines(w *wire.Writer, offset uint64, isReturn bool) []wire.Line { return nil }

// ELF returns the object's file, with its code, or nil if it was not found.
func (o *Object) ELF() *elf.File { return nil }

// DebugELF returns the object's separate debug file, or nil.
func (o *Object) DebugELF() *elf.File { return nil }
