package otlp

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"io"

	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/spill/spool"
	"github.com/profpipe/profpipe/wire"
)

// outline lists the resources of a message and the sizes of their profiles. There is a resource
// for each process, of which a recording can have millions, so all but the last wait in a spool.
type outline struct {
	earlier *spool.Buffer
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

// spooledHead comes before a resource's attributes and profiles in the spool.
type spooledHead struct {
	Source               wire.SourceID
	Attributes, Profiles uint32 // their lengths
}

func (r *outlinedResource) writeTo(out io.Writer) error {
	order := binary.LittleEndian
	head := spooledHead{r.Source, uint32(len(r.Attributes)), uint32(len(r.Profiles))}
	return cmp.Or(
		binary.Write(out, order, head), binary.Write(out, order, []byte(r.Attributes)),
		binary.Write(out, order, r.Profiles))
}

func readResource(in io.Reader) (*outlinedResource, error) {
	order := binary.LittleEndian
	var head spooledHead
	if err := binary.Read(in, order, &head); err != nil {
		return nil, err
	}
	attributes, profiles := make([]byte, head.Attributes), make([]outlinedProfile, head.Profiles)
	err := cmp.Or(binary.Read(in, order, attributes), binary.Read(in, order, profiles))
	return &outlinedResource{head.Source, string(attributes), profiles}, err
}

func newOutline(memory spill.Bytes) *outline { return &outline{earlier: spool.New(memory)} }

func (o *outline) close() { o.earlier.Close() }

func (o *outline) startResource(source wire.SourceID, attributes string) (err error) {
	if o.count > 0 {
		err = o.last.writeTo(o.earlier)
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
	in := bufio.NewReader(o.earlier.Reader())
	for range o.count - 1 {
		resource, err := readResource(in)
		if err != nil {
			return err
		}
		if err := visit(resource); err != nil {
			return err
		}
	}
	return visit(&o.last)
}
