package symbolize

import (
	"github.com/profpipe/profpipe/internal/machine/cache"
	"github.com/profpipe/profpipe/internal/machine/debuginfo"
	"github.com/profpipe/profpipe/internal/machine/object"
	"github.com/profpipe/profpipe/internal/machine/unwind"
	"github.com/profpipe/profpipe/wire"
)

// Object names the code of one object of a recording. It opens its files when they are first needed.
type Object struct {
	symbolizer  *Symbolizer
	recorded    wire.Object
	build       *object.Build
	number      uint64       // tells it from the Symbolizer's other objects without keeping it alive
	dwarfFile   *object.File // the file whose DWARF was asked for, if any
	dwarfTables *debuginfo.DWARF
	goTables    wire.Opt[*debuginfo.GoTable]
	rules       wire.Opt[*unwind.Table]
	stripped    wire.Opt[bool]

	unsettled bool // it is in the Symbolizer's list
	warned    bool // of its debug information

	// These count frames, for the summary.
	nameless     uint64
	unplaced     uint64 // nameless, for want of an offset
	lineless     uint64 // named by the recording, and given no line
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
// call it once per distinct frame. A call costs two table lookups.
func (o *Object) Lines(w *wire.Writer, offset uint64, isReturn bool) []wire.Line {
	s := o.symbolizer
	o.markUsed()
	offset = o.instruction(offset, isReturn)
	added, key := s.addedTo(w), addedKey{o.number, o.build.SymbolAt(offset)}
	id := added[key]
	if id == 0 {
		f := o.FunctionAt(offset)
		if f.Name == "" {
			o.nameless++
			return nil
		}
		id = w.AddFunction(f)
		if key.symbol != nil {
			s.addedTo(w)[key] = id
		}
	}
	s.lines = append(s.lines[:0], wire.Line{Function: id})
	return s.lines
}

// addedKey is a symbol of an object.
type addedKey struct {
	object uint64
	symbol *object.Symbol
}

// addedTo returns the functions that Lines has given to a writer of late.
func (s *Symbolizer) addedTo(w *wire.Writer) map[addedKey]wire.FunctionID {
	const entrySize = 256 // with the symbol, which it keeps alive
	if s.writer != w || len(s.added.Map()) >= s.maxAdded {
		s.writer, s.added = w, wire.NewMemo[addedKey, wire.FunctionID](w.Tables(), nil)
		s.maxAdded = int(cache.Details.Budget() / entrySize)
	}
	return s.added.Map()
}

// instruction returns an offset within the instruction that a frame stands for: for a return address, the call.
// But a signal handler "returns" to the first byte of a trampoline, before which there is only padding.
func (o *Object) instruction(offset uint64, isReturn bool) uint64 {
	if !isReturn {
		return offset
	}
	followsPadding := o.recorded.Kind == wire.ObjectUser && o.build.SymbolAt(offset-1) == nil
	if followsPadding && o.build.SymbolAt(offset) != nil && !o.lacksSymbols() {
		return offset
	}
	return offset - 1
}

// FunctionAt returns the function that was compiled to the code at an offset, or one with no name.
func (o *Object) FunctionAt(offset uint64) wire.Function {
	var name string
	symbol, start := o.build.Symbol(offset)
	if symbol != nil {
		name = symbol.Name
	}
	if symbol == nil && o.lacksSymbols() || mayBeRespelledGo(name) {
		goName, goStart := o.goFunctionAt(offset)
		if goName != "" && (symbol == nil || goStart == start) {
			name, start = goName, goStart
		}
	}
	if name == "" {
		return wire.Function{}
	}
	f := o.symbolizer.Function(name)
	f.Start = wire.Some(start)
	return f
}

// goFunctionAt returns the name, or "", and the offset that Go's own table has for the function at an offset.
func (o *Object) goFunctionAt(offset uint64) (name string, start uint64) {
	address, ok := o.build.AddressOf(offset)
	if !ok {
		return "", 0
	}
	name, entry := o.goTable().Function(address)
	return name, offset - (address - entry)
}

// Build returns the object's files.
func (o *Object) Build() *object.Build { return o.build }

// lacksSymbols reports whether there may be functions that no symbol table has.
// Only then is Go's own table worth searching for.
func (o *Object) lacksSymbols() bool {
	if !o.stripped.Known {
		o.stripped = wire.Some(o.build.Problem().Cause != "")
	}
	return o.stripped.Value
}
