package symbolize

import (
	"github.com/profpipe/profpipe/internal/machine/unwind"
	"github.com/profpipe/profpipe/wire"
)

// Rules returns the object's unwinding rules, or nil if its file was not found.
func (o *Object) Rules() *unwind.Table {
	if o.rules.Known {
		return o.rules.Value
	}
	o.rules.Known = true
	if binary := o.build.Binary(); binary != nil {
		o.rules.Value = unwind.NewTable(binary, o.build.Debug)
		o.rules.Value.SymbolAt = o.symbolAt
	}
	return o.rules.Value
}

// symbolAt returns the function that holds an offset.
func (o *Object) symbolAt(offset uint64) unwind.Symbol {
	if symbol, start := o.build.Symbol(offset); symbol != nil {
		return unwind.Symbol{Name: symbol.Name, Entry: start, Size: symbol.Size}
	}
	f := o.FunctionAt(offset)
	return unwind.Symbol{Name: f.Name, Entry: f.Start.Value}
}

// hasFrame reports whether the code at an offset is known to have set the frame pointer.
func (o *Object) hasFrame(offset uint64, f wire.Frame) bool {
	return o.Rules() != nil && o.Rules().LinkageAt(unwind.Frame{Address: offset, Return: f.Return}) == unwind.Framed
}

// NameAt returns the symbol of the function at an offset, or "". It counts nothing towards the summary.
func (o *Object) NameAt(offset uint64) string { return o.symbolAt(offset).Name }

// isStillInDoubt reports whether a frame's caller remains in doubt, now that its code may be at hand.
// A reader that had the code itself has already decided.
func (c *streamCopy) isStillInDoubt(f wire.Frame) bool {
	source := c.in.Source(c.in.Thread(c.thread).Source)
	if source.Traits&wire.ObjectsChecked != 0 && len(f.Lines) > 0 || f.Mode > wire.ModeUser {
		return true
	}
	o := c.objects.Get(f.Mapping)
	if o == nil {
		return true
	}
	offset, ok := o.OffsetOf(f, c.in.Mapping(f.Mapping))
	return !ok || !o.hasFrame(offset, f)
}
