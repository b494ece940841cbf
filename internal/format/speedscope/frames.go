package speedscope

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// frame is what speedscope adds up by.
type frame struct{ name, object string }

func (f frame) shownName() string {
	if f.name != "" {
		return f.name
	}
	return "??? (" + cmp.Or(f.object, callpath.Unknown) + ")"
}

// frameCost is for a frame's place in the list and in the map.
const frameCost = 112

// frameTable numbers the frames of the whole file.
type frameTable struct {
	list    []frame
	indexes map[frame]framePlace
	room    spill.Bytes
	sites   *callpath.Numberer[framePlace]
	stack   []framePlace
}

func newFrameTable(tables *wire.Tables, memory spill.Bytes) *frameTable {
	t := &frameTable{indexes: map[frame]framePlace{}, room: memory}
	t.sites = callpath.NewNumberer(tables, false, t.indexOf)
	return t
}

// framePlace is a place in the file's list of frames.
type framePlace uint32

func (t *frameTable) indexOf(s *callpath.Site) framePlace {
	f := frame{s.Function.Name, s.Object.Path}
	if f.name != "" && callpath.InJITObject(s.Object) {
		f.object = callpath.JITObject
	}
	index, ok := t.indexes[f]
	if !ok {
		index = framePlace(len(t.list))
		t.list = append(t.list, f)
		t.indexes[f] = index
		t.room -= frameCost + spill.Bytes(len(f.name)+len(f.object))
	}
	return index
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
	if t.room >= 0 {
		return nil
	}
	return fmt.Errorf("a speedscope file lists every function, and more than %d do not fit in memory; raise --memory",
		len(t.list))
}
