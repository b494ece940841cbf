package otlp

import (
	"bufio"
	"encoding/gob"

	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/spill/spool"
	"github.com/profpipe/profpipe/wire"
)

// outline lists the resources of a message and the sizes of their profiles. There is a resource
// for each process, of which a recording can have millions, so all but the last wait in a spool.
type outline struct {
	earlier *spool.Buffer
	encoder *gob.Encoder
	last    outlinedResource
	count   int
}

type outlinedResource struct {
	Source     wire.SourceID
	Attributes string
	Profiles   []outlinedProfile
}

type outlinedProfile struct {
	Group uint32 // a place in the gatherer's groups
	Size  int64  // of its samples
}

func newOutline(memory spill.Bytes) *outline {
	earlier := spool.New(memory)
	return &outline{earlier: earlier, encoder: gob.NewEncoder(earlier)}
}

func (o *outline) close() { o.earlier.Close() }

func (o *outline) startResource(source wire.SourceID, attributes string) (err error) {
	if o.count > 0 {
		err = o.encoder.Encode(&o.last)
	}
	o.last = outlinedResource{Source: source, Attributes: attributes, Profiles: o.last.Profiles[:0]}
	o.count++
	return err
}

func (o *outline) startProfile(group uint32) {
	o.last.Profiles = append(o.last.Profiles, outlinedProfile{Group: group})
}

func (o *outline) growProfile(size int) { o.last.Profiles[len(o.last.Profiles)-1].Size += int64(size) }

// each visits the resources, of which there must be at least one.
func (o *outline) each(visit func(*outlinedResource) error) error {
	decoder := gob.NewDecoder(bufio.NewReader(o.earlier.Reader()))
	for range o.count - 1 {
		var resource outlinedResource
		if err := decoder.Decode(&resource); err != nil {
			return err
		}
		if err := visit(&resource); err != nil {
			return err
		}
	}
	return visit(&o.last)
}
