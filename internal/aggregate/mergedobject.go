package aggregate

import (
	"github.com/profpipe/profpipe/internal/spill/sortkey"
	"github.com/profpipe/profpipe/wire"
)

// mergedObject is what is known of one piece of code, wherever it was installed and loaded.
// Parts of that knowledge merge to the same result in any order.
type mergedObject struct {
	wire.Object                  // with the least path
	described   bool             // Object is set
	bias        wire.Opt[uint64] // address minus offset, unless scattered
	scattered   bool
	low, high   uint64 // the offsets between which it was mapped
}

// observation returns what a frame that has an offset shows of where its object was loaded.
func observation(f *wire.Frame, m wire.Mapping) mergedObject {
	o := mergedObject{bias: wire.Some(f.Address.Value - f.Offset.Value), scattered: !f.Address.Known}
	if m.Limit > m.Start {
		o.low, o.high = m.Offset, m.Offset+m.Limit-m.Start
	}
	return o
}

func (o *mergedObject) merge(other *mergedObject) {
	if other.described {
		o.describe(other.Object)
	}
	if other.bias.Known {
		o.scattered = o.scattered || other.scattered || o.bias.Known && o.bias != other.bias
		o.bias = other.bias
	}
	if other.high != 0 {
		if o.high == 0 {
			o.low = other.low
		}
		o.low, o.high = min(o.low, other.low), max(o.high, other.high)
	}
}

func (o *mergedObject) describe(other wire.Object) {
	switch {
	case !o.described, o.Path == "" && other.Path != "", other.Path != "" && other.Path < o.Path:
		o.Object, o.described = other, true
	case other.Path == o.Path:
		// Only copies of one build differ here, and their build ID tells more than a file system can.
		o.Displaced = o.Displaced || other.Displaced
		if other.File != o.File {
			o.File = wire.FileID{}
		}
	}
}

func (o *mergedObject) code(k *sortkey.Key) {
	sortkey.Text(k, &o.Path)
	sortkey.Text(k, &o.BuildID)
	sortkey.Number(k, &o.Kind)
	sortkey.Text(k, &o.Anchor)
	sortkey.Number(k, &o.File.Device)
	sortkey.Number(k, &o.File.Inode)
	sortkey.Number(k, &o.File.Generation)
	sortkey.Signed(k, &o.File.Modified)
	sortkey.Flag(k, &o.Displaced)
	sortkey.Flag(k, &o.described)
	sortkey.Optional(k, &o.bias, sortkey.Number)
	sortkey.Flag(k, &o.scattered)
	sortkey.Number(k, &o.low)
	sortkey.Number(k, &o.high)
}

// locate gives a frame back the address that all its processes agree on. If they
// do not, its mapping is placed as though the object were loaded at 0.
func (o *mergedObject) locate(f *frameKey) {
	if !f.offset.Known || !o.bias.Known {
		return
	}
	var bias uint64
	if !o.scattered {
		bias = o.bias.Value
		f.address = wire.Some(f.offset.Value + bias)
	}
	if o.high != 0 {
		f.mapping = wire.Mapping{Start: o.low + bias, Limit: o.high + bias, Offset: o.low}
	}
}
