package symbolize

import (
	"github.com/profpipe/profpipe/internal/machine/perfpath"
	"github.com/profpipe/profpipe/wire"
)

// In a call chain, perf script prints offsets in files before version 6.4, and addresses since.
// A program that is not position-independent has addresses so low that they look like offsets,
// so text without a version leaves them in doubt. This file settles that by the program itself.

// reading is what the numbers of a text turn out to be.
type reading uint8

const (
	undecided reading = iota
	asOffsets
	asAddresses
)

// settleOffset returns a frame with its true offset. If that cannot be known, ok is false.
func (c *streamCopy) settleOffset(f wire.Frame) (settled wire.Frame, ok bool) {
	source := c.in.Thread(c.thread).Source
	if c.in.Source(source).Traits&wire.OffsetsInDoubt == 0 {
		return f, true
	}
	r := c.readings[source]
	o := c.objectInDoubt(f)
	if o == nil || r == asOffsets {
		return f, true
	}
	if r == undecided && c.examined != c.stack {
		r, c.examined = c.readingOfStack(), c.stack
		c.readings[source] = r
	}
	offset, isAddress := o.build.FixedOffsetOf(f.Offset.Value)
	switch {
	case !isAddress || r == asOffsets:
		return f, true
	case r == asAddresses:
		f.Address, f.Offset = f.Offset, wire.Some(offset)
		return f, true
	}
	if len(f.Lines) == 0 {
		o.markUsed()
		o.unplaced++
	}
	return f, false
}

// objectInDoubt returns the object of a frame whose only number was taken for an offset, or nil.
func (c *streamCopy) objectInDoubt(f wire.Frame) *Object {
	if f.Address.Known || !f.Offset.Known || f.Mode > wire.ModeUser {
		return nil
	}
	return c.objects.Get(f.Mapping)
}

// readingOfStack looks for a frame of the present row that makes sense in only one way.
func (c *streamCopy) readingOfStack() reading {
	for stack := c.stack; stack != 0; stack = c.in.Caller(stack) {
		f := c.in.Frame(c.in.Leaf(stack))
		o := c.objectInDoubt(f)
		if o == nil {
			continue
		}
		var name wire.Function
		if len(f.Lines) > 0 {
			name = c.in.Function(f.Lines[len(f.Lines)-1].Function)
		}
		if r := o.readingOf(f, name); r != undecided {
			return r
		}
	}
	return undecided
}

// readingOf goes by the program's segments, and then by the name that the text gives, if any.
func (o *Object) readingOf(f wire.Frame, name wire.Function) reading {
	number := f.Offset.Value
	if f.Return {
		number--
	}
	if perfpath.IsLibrary(o.recorded.Path) {
		return asOffsets // none is loaded so low
	}
	binary := o.build.Binary()
	if binary == nil {
		return undecided
	}
	linked, inFile := binary.AddressOf(number)
	isOffset := inFile && binary.IsCode(linked)
	offset, isAddress := o.build.FixedOffsetOf(number)
	if isOffset && isAddress && offset != number && name.Name != "" {
		isOffset = o.agrees(number, name, o.FunctionAt(number))
		isAddress = o.agrees(offset, name, o.FunctionAt(offset))
	}
	switch {
	case isOffset && (!isAddress || offset == number):
		return asOffsets
	case isAddress && !isOffset:
		return asAddresses
	}
	return undecided
}
