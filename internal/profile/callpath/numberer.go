package callpath

import "github.com/profpipe/profpipe/wire"

// Numberer turns stacks into the numbers that a caller gives to their sites. It is
// asked about every frame of every stack, so it keeps only four bytes for each.
type Numberer[ID ~uint32] struct {
	tables *wire.Tables
	number func(*Site) ID
	byLine bool

	generation uint64
	ofFrame    []uint32 // 0 if not known; else the only site's ID plus one, or isList and an index in lists
	lists      []ID     // a length, and that many IDs
	// ofFunction remembers each function's last site, as most frames differ only in their address.
	ofFunction []lastSite[ID]
	site       Site
}

const isList = 1 << 31

type lastSite[ID ~uint32] struct {
	siteKey
	id ID
}

type siteKey struct {
	object         wire.ObjectID
	line           uint32
	mode           wire.Mode
	inlined, known bool
}

// NewNumberer returns a Numberer that asks number about each new site, which is reused.
// The site has no address or offset, and a line only if byLine is set. IDs must be below 2³¹-1.
func NewNumberer[ID ~uint32](t *wire.Tables, byLine bool, number func(*Site) ID) *Numberer[ID] {
	return &Numberer[ID]{tables: t, number: number, byLine: byLine}
}

// Reset forgets all numbers.
func (n *Numberer[ID]) Reset() {
	n.ofFrame, n.lists, n.ofFunction = n.ofFrame[:0], n.lists[:0], n.ofFunction[:0]
}

// Append appends the numbers of the sites of frames, innermost first.
func (n *Numberer[ID]) Append(ids []ID, frames []wire.FrameID) []ID {
	if g := n.tables.Generation(); g != n.generation {
		n.generation = g
		n.Reset()
	}
	for _, frame := range frames {
		var entry uint32
		if int(frame) < len(n.ofFrame) {
			entry = n.ofFrame[frame]
		}
		if entry == 0 {
			entry = n.learn(frame)
		}
		if entry < isList {
			ids = append(ids, ID(entry-1))
		} else {
			list := n.lists[entry-isList:]
			ids = append(ids, list[1:1+list[0]]...)
		}
	}
	return ids
}

func (n *Numberer[ID]) learn(frame wire.FrameID) (entry uint32) {
	f := n.tables.Frame(frame)
	key := siteKey{object: n.tables.Mapping(f.Mapping).Object, mode: f.Mode, known: true}
	switch len(f.Lines) {
	case 0:
		entry = uint32(n.idOf(wire.Line{}, key)) + 1
	case 1:
		entry = uint32(n.idOf(f.Lines[0], key)) + 1
	default:
		entry, n.lists = isList+uint32(len(n.lists)), append(n.lists, ID(len(f.Lines)))
		for i, l := range f.Lines {
			key.inlined = i < len(f.Lines)-1
			n.lists = append(n.lists, n.idOf(l, key))
		}
	}
	*entryAt(&n.ofFrame, int(frame)) = entry
	return entry
}

func (n *Numberer[ID]) idOf(l wire.Line, key siteKey) ID {
	if n.byLine {
		key.line = l.Line
	}
	last := entryAt(&n.ofFunction, int(l.Function))
	if last.siteKey != key {
		n.site = Site{Function: n.tables.Function(l.Function), Line: key.line, Inlined: key.inlined, Object: n.tables.Object(key.object), Mode: key.mode}
		*last = lastSite[ID]{key, n.number(&n.site)}
	}
	return last.id
}

// entryAt returns an entry of a table, which it extends with zeros if need be.
func entryAt[T any](table *[]T, index int) *T {
	if more := index + 1 - len(*table); more > 0 {
		*table = append(*table, make([]T, more)...)
	}
	return &(*table)[index]
}
