package aggregate

import (
	"crypto/sha256"
	"fmt"

	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// catalog holds the definitions that keys only refer to. Where several
// merge into one, it keeps what they agree on.
type catalog struct {
	sources map[digest]wire.SourceID // the first of the input's equal ones
	events  map[eventKey]wire.Event
	objects *objects
}

// digest stands in a key for a definition in the catalog. At 96 bits, no two will be equal by chance.
type digest [12]byte

func digestOf(b []byte) digest {
	sum := sha256.Sum256(b)
	return digest(sum[:])
}

func newCatalog(budget spill.Bytes) *catalog {
	return &catalog{sources: map[digest]wire.SourceID{}, events: map[eventKey]wire.Event{}, objects: newObjects(budget)}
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
		e.WaitingTime = e.WaitingTime && old.WaitingTime
		e.Derived = e.Derived && old.Derived
	}
	c.events[k] = e
	return k
}
