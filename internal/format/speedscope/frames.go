package speedscope

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/spill/spool"
	"github.com/profpipe/profpipe/wire"
)

// frameTable numbers the frames of the whole file. speedscope adds up by frame, so each is listed once.
type frameTable struct {
	list       *spool.Buffer // in JSON
	places     spill.Digests
	room       spill.Bytes
	toTerminal bool
	err        error

	sites *callpath.Numberer[framePlace]
	stack []framePlace
	entry []byte
}

func newFrameTable(j *render.Job, memory spill.Bytes) *frameTable {
	t := &frameTable{list: spool.New(memory / 4), room: memory, toTerminal: j.Terminal != nil}
	t.sites = callpath.NewNumberer(j.In.Tables(), false, t.placeOf)
	return t
}

// framePlace is a place in the file's list of frames.
type framePlace uint32

func (t *frameTable) placeOf(s *callpath.Site) framePlace {
	name, object := s.Function.Name, s.Object.Path
	if name == "" {
		name = "??? (" + cmp.Or(object, callpath.Unknown) + ")"
	} else if callpath.InJITObject(s.Object) {
		object = callpath.JITObject
	}
	t.entry = append(t.entry[:0], ",\n"+`{"name":`...)
	t.entry = append(t.entry, quote(name, t.toTerminal)...)
	if object != "" {
		t.entry = append(t.entry, `,"file":`...)
		t.entry = append(t.entry, quote(object, t.toTerminal)...)
	}
	t.entry = append(t.entry, '}')
	place, isNew := t.places.Intern(t.entry, uint32(t.places.Len()))
	if isNew {
		t.appendToList(t.entry)
	}
	return framePlace(place)
}

func (t *frameTable) appendToList(entry []byte) {
	if t.list.Size() == 0 {
		entry = entry[len(","):]
	}
	_, err := t.list.Write(entry)
	t.err = cmp.Or(t.err, err)
}

// appendStack appends a stack as a JSON array, root first.
func (t *frameTable) appendStack(b []byte, id wire.StackID) []byte {
	t.stack = t.sites.AppendStack(t.stack[:0], id)
	if id == 0 { // speedscope takes an empty stack for idleness, and leaves it out of its totals
		t.stack = append(t.stack, t.sites.Of(0)...)
	}
	b = append(b, '[')
	for _, index := range slices.Backward(t.stack) {
		b = append(strconv.AppendUint(b, uint64(index), 10), ',')
	}
	b[len(b)-1] = ']'
	return b
}

func (t *frameTable) checkRoom() error {
	if !t.places.Outgrows(t.room) {
		return t.err
	}
	return fmt.Errorf("a speedscope file lists every function, and more than %d do not fit in memory; raise --memory",
		t.places.Len()-1)
}
