package speedscope

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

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
	tables  *wire.Tables
	list    []frame
	indexes map[frame]int
	room    spill.Bytes
	texts   *wire.Cache[wire.FrameID, string]
	sites   []callpath.Site
}

func newFrameTable(tables *wire.Tables, memory spill.Bytes) *frameTable {
	t := &frameTable{tables: tables, indexes: map[frame]int{}, room: memory}
	t.texts = wire.NewCache(tables, t.textOf)
	return t
}

// textOf returns the indexes of a frame's functions from the outermost, each followed by a comma.
func (t *frameTable) textOf(id wire.FrameID) string {
	var text []byte
	t.sites = callpath.AppendSites(t.sites[:0], t.tables, id)
	for i := range slices.Backward(t.sites) {
		f := frame{t.sites[i].Function.Name, t.sites[i].Object.Path}
		index, ok := t.indexes[f]
		if !ok {
			f = frame{strings.Clone(f.name), strings.Clone(f.object)}
			index = len(t.list)
			t.list, t.indexes[f] = append(t.list, f), index
			t.room -= frameCost + spill.Bytes(len(f.name)+len(f.object))
		}
		text = append(strconv.AppendInt(text, int64(index), 10), ',')
	}
	return string(text)
}

// appendStack appends a stack as a JSON array, root first.
func (t *frameTable) appendStack(b []byte, id wire.StackID) []byte {
	frames := t.tables.Stack(id)
	if len(frames) == 0 {
		frames = []wire.FrameID{0} // speedscope takes an empty stack for idleness, and leaves it out of its totals
	}
	b = append(b, '[')
	for _, frame := range slices.Backward(frames) {
		b = append(b, t.texts.Get(frame)...)
	}
	b[len(b)-1] = ']'
	return b
}

func (t *frameTable) checkRoom() error {
	if t.room >= 0 {
		return nil
	}
	return fmt.Errorf("a speedscope file lists every function, and more than %d do not fit in memory; raise --memory", len(t.list))
}
