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
	if binary := o.ELF(); binary != nil {
		o.rules.Value = unwind.NewTable(binary, o.DebugELF)
		o.rules.Value.Function = o.symbolAt
	}
	return o.rules.Value
}

// symbolAt returns the name and the offset of the function that holds an offset, or "".
func (o *Object) symbolAt(offset uint64) (name string, entry uint64) {
	if symbol, start := o.build.Symbol(offset); symbol != nil {
		return symbol.Name, start
	}
	f := o.function(offset)
	return f.Name, f.Start.Value
}

// hasFrame reports whether the code at an offset is known to have set the frame pointer.
func (o *Object) hasFrame(offset uint64, f wire.Frame) bool {
	return o.Rules() != nil && o.Rules().LinkageAt(unwind.Frame{Address: offset, Return: f.Return}) == unwind.Framed
}

// NameAt returns the symbol of the function at an offset, or "". It counts nothing towards the summary.
func (o *Object) NameAt(offset uint64) string {
	name, _ := o.symbolAt(offset)
	return name
}
