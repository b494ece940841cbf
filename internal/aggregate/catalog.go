package aggregate

import (
	"crypto/sha256"
	"fmt"

	"github.com/profpipe/profpipe/wire"
)

// catalog holds the few definitions that keys only refer to. Where several
// merge into one, it keeps what they agree on.
type catalog struct {
	sources map[digest]wire.SourceID // the first of the input's equal ones
	events  map[eventKey]wire.Event
	objects map[digest]*mergedObject
}

// digest stands in a key for a definition in the catalog. At 96 bits, no two will be equal by chance.
type digest [12]byte

func digestOf(b []byte) digest {
	sum := sha256.Sum256(b)
	return digest(sum[:])
}

// mergedObject is one piece of code, wherever it was installed and loaded.
type mergedObject struct {
	wire.Object                  // with the least path
	bias        wire.Opt[uint64] // address minus offset, unless scattered
	scattered   bool
	low, high   uint64 // the offsets between which it was mapped
}

func newCatalog() *catalog {
	return &catalog{sources: map[digest]wire.SourceID{}, events: map[eventKey]wire.Event{}, objects: map[digest]*mergedObject{}}
}

// addSource gives equal sources one digest, so that the parts of one recording merge again.
func (c *catalog) addSource(id wire.SourceID, s wire.Source) digest {
	if id == 0 {
		return digest{}
	}
	d := digestOf(fmt.Appendf(nil, "%#v", s))
	if c.sources[d] == 0 {
		c.sources[d] = id
	}
	return d
}

func (c *catalog) addEvent(e wire.Event) eventKey {
	k := eventKey{e.Name, e.Unit}
	if old, ok := c.events[k]; ok {
		if old.Period != e.Period || old.Frequency != e.Frequency {
			e.Period, e.Frequency = 0, 0
		}
		e.RunningTime = e.RunningTime && old.RunningTime
	}
	c.events[k] = e
	return k
}

// addObject returns the digest of an object; with anyPath, the same for all its copies.
func (c *catalog) addObject(o wire.Object, anyPath bool) digest {
	identity := o
	if anyPath && o.BuildID != "" {
		identity.Path = ""
	}
	d := digestOf(fmt.Appendf(nil, "%q %q %d %q", identity.Path, identity.BuildID, o.Kind, o.Anchor))
	switch old := c.objects[d]; {
	case old == nil:
		c.objects[d] = &mergedObject{Object: o}
	case old.Path == "" || o.Path != "" && o.Path < old.Path:
		old.Path = o.Path
	}
	return d
}

// observe notes where a frame that has an offset was loaded.
func (o *mergedObject) observe(f *wire.Frame, m wire.Mapping) {
	bias := wire.Some(f.Address.Value - f.Offset.Value)
	if !f.Address.Known || o.bias.Known && o.bias != bias {
		o.scattered = true
	}
	o.bias = bias
	if m.Limit > m.Start {
		if o.high == 0 {
			o.low = m.Offset
		}
		o.low, o.high = min(o.low, m.Offset), max(o.high, m.Offset+m.Limit-m.Start)
	}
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
