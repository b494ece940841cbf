package callpath

import (
	"slices"

	"github.com/profpipe/profpipe/wire"
)

// Numberer turns frames into the numbers that a caller gives to their sites. It is asked
// about every call of every stack, so it keeps only four bytes for each frame.
type Numberer[ID ~uint32] struct {
	tables *wire.Tables
	number func(*Site) ID
	byLine bool

	ofFrame []uint32 // 0 if not known; else the only site's ID plus one, or isList and an index in lists
	lists   []ID     // a length, and that many IDs
	// ofFunction remembers each function's last site, as most frames differ only in their address.
	ofFunction []lastSite[ID]
	site       Site
	only       [1]ID
}

const isList = 1 << 31

type lastSite[ID ~uint32] struct {
	siteKey
	id ID
}

// siteKey is what tells apart the sites of one function.
type siteKey struct {
	object         wire.ObjectID
	line           uint32
	mode           wire.Mode
	kind           wire.FrameKind
	inlined, known bool
}

// NewNumberer returns a Numberer that asks number about each new site, which is reused.
// The site has no address or offset, and a line only if byLine is set. IDs must be below 2³¹-1.
func NewNumberer[ID ~uint32](t *wire.Tables, byLine bool, number func(*Site) ID) *Numberer[ID] {
	n := &Numberer[ID]{tables: t, number: number, byLine: byLine}
	t.OnReset(n.Reset)
	return n
}

// Reset forgets all numbers.
func (n *Numberer[ID]) Reset() {
	n.ofFrame, n.lists, n.ofFunction = n.ofFrame[:0], n.lists[:0], n.ofFunction[:0]
}

// Of returns the numbers of a frame's sites, innermost first. They are good until the next call.
func (n *Numberer[ID]) Of(frame wire.FrameID) []ID {
	entry := n.entry(frame)
	if entry >= isList {
		return n.list(entry)
	}
	n.only[0] = ID(entry - 1)
	return n.only[:]
}

// AppendStack appends the numbers of the sites of a stack, innermost first.
func (n *Numberer[ID]) AppendStack(ids []ID, stack wire.StackID) []ID {
	for ; stack != 0; stack = n.tables.Caller(stack) {
		if entry := n.entry(n.tables.Leaf(stack)); entry < isList {
			ids = append(ids, ID(entry-1))
		} else {
			ids = append(ids, n.list(entry)...)
		}
	}
	return ids
}

func (n *Numberer[ID]) entry(frame wire.FrameID) uint32 {
	if int(frame) < len(n.ofFrame) && n.ofFrame[frame] != 0 {
		return n.ofFrame[frame]
	}
	return n.learn(frame)
}

func (n *Numberer[ID]) list(entry uint32) []ID {
	list := n.lists[entry-isList:]
	return list[1 : 1+list[0]]
}

func (n *Numberer[ID]) learn(frame wire.FrameID) (entry uint32) {
	f := n.tables.Frame(frame)
	key := siteKey{object: n.tables.Mapping(f.Mapping).Object, mode: f.Mode, kind: f.Kind, known: true}
	switch len(f.Lines) {
	case 0:
		entry = uint32(n.idOf(wire.Line{}, key)) + 1
	case 1:
		entry = uint32(n.idOf(f.Lines[0], key)) + 1
	default:
		entry = isList + uint32(len(n.lists))
		n.lists = append(n.lists, ID(len(f.Lines)))
		n.lists = append(n.lists, make([]ID, len(f.Lines))...)
		for i, l := range slices.Backward(f.Lines) {
			key.inlined = i < len(f.Lines)-1
			n.list(entry)[i] = n.idOf(l, key)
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
		n.site = Site{
			Function: n.tables.Function(l.Function), Line: key.line, Object: n.tables.Object(key.object),
			Inlined: key.inlined || key.kind == wire.FrameInlined, Mode: key.mode, Kind: key.kind,
		}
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
