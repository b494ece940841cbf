// Package addrmap relates frames to address ranges, for the formats that describe
// code by an address and a list of mappings.
package addrmap

import (
	"github.com/profpipe/profpipe/internal/machine/perfpath"
	"github.com/profpipe/profpipe/wire"
)

// Region is a [wire.Mapping] that holds its object, and so outlives generations.
type Region struct {
	Object       wire.Object
	Start, Limit uint64
	Offset       uint64 // in the object, of Start
}

// Bias returns what must be added to an offset in the object to give an address.
func (r *Region) Bias() uint64 { return r.Start - r.Offset }

// ObjectNamed returns the object that a mapping's name stands for.
func ObjectNamed(name string, start uint64) wire.Object {
	o, _ := perfpath.Classify(name, perfpath.IsKernelAddress(start))
	if o.Kind == wire.ObjectJIT {
		o.Kind = wire.ObjectUser // in a list of mappings these are files like any other
	}
	return o
}

// Name is the inverse of [ObjectNamed]. Like perf, it puts the anchor after the kernel's path.
// A file that is not the one at its path is marked as the kernel does, so that no tool takes names from there.
func (r *Region) Name() string {
	if r.Object.Displaced {
		return perfpath.Undeleted(r.Object.Path) + perfpath.Deleted
	}
	return r.Object.Path + r.Object.Anchor
}

// Instruction returns an address within the instruction that a frame stands for.
func Instruction(address uint64, isReturn bool) uint64 {
	if isReturn && address > 0 {
		return address - 1
	}
	return address
}

// Frame returns the frame for an address of the region, whose mapping it adds to w.
func (r *Region) Frame(w *wire.Writer, address uint64, isReturn bool) wire.Frame {
	f := wire.Frame{
		Mapping: w.AddMapping(wire.Mapping{
			Object: w.AddObject(r.Object), Start: r.Start, Limit: r.Limit, Offset: r.Offset,
		}),
		Address: wire.Some(address), Return: isReturn,
	}
	at := Instruction(address, isReturn)
	bias, hasOffset := r.Bias(), r.Object.Path != "" && r.Start <= at && at < r.Limit
	switch r.Object.Kind {
	case wire.ObjectKernel:
		f.Mode, hasOffset = wire.ModeKernel, hasOffset && r.Object.Anchor != ""
		if r.Offset == r.Start { // perf gives the anchor's address in place of an offset
			bias = r.Start
		}
	case wire.ObjectModule:
		f.Mode = wire.ModeKernel
	}
	if hasOffset {
		f.Offset = wire.Some(address - bias)
	}
	return f
}

// Location is where a frame lies.
type Location struct {
	Region
	Address wire.Opt[uint64]
	// Open is set if the stream gave no range, but an offset from which the rest of
	// the Region follows. Its Limit is then 0, for the caller to work out.
	Open bool
}

// Locate returns the location of a frame. One that has only an offset, as after
// merging across processes, is given an address.
func Locate(t *wire.Tables, f *wire.Frame) Location {
	m := t.Mapping(f.Mapping)
	l := Location{Region: Region{t.Object(m.Object), m.Start, m.Limit, m.Offset}, Address: f.Address}
	switch {
	case !f.Offset.Known:
	case m.Limit > m.Start && !f.Address.Known:
		l.Address = wire.Some(f.Offset.Value + l.Bias())
	case m.Limit <= m.Start:
		if !f.Address.Known {
			l.Address = f.Offset
		}
		common := min(l.Address.Value, f.Offset.Value)
		l.Start, l.Limit, l.Offset, l.Open = l.Address.Value-common, 0, f.Offset.Value-common, true
	}
	return l
}
