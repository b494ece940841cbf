package debuginfo

import (
	"debug/dwarf"
	"unsafe"

	"github.com/profpipe/profpipe/internal/machine/span"
)

// body holds a function and the calls that were inlined into it.
type body struct {
	scopes []scope // the function first, and each call after its caller
	ranges span.Index[scopeID]
}

// scope is the code of a function, or of one inlined call.
type scope struct {
	origin reference // the entry that describes the function
	call   place
	caller scopeID // noScope for the function
}

type scopeID int32

const noScope scopeID = -1

// place is a position in the source. file indexes the unit's line table.
type place struct{ file, line, column, discriminator uint32 }

func (r reference) body() *body { return r.unit.dwarf.bodies.Load(r.offset, r.readBody) }

func (r reference) readBody() (b *body, size int) {
	u := r.unit
	b = &body{scopes: []scope{{origin: r, caller: noScope}}}
	var (
		e      entry
		ranges []addressRange
		around = []scopeID{0} // for each depth, the scope that its children are in
	)
	u.allowRanges(u.limit - u.offset)
	w := u.walk(r.offset)
	w.next()
	for w.next() {
		around = around[:w.depth]
		id := around[w.depth-1]
		switch {
		case w.tag == dwarf.TagSubprogram: // a nested function has a body of its own
			id = noScope
		case w.tag == dwarf.TagInlinedSubroutine && id != noScope:
			w.readInto(&e)
			id = b.addCall(id, u, w.offset, &e)
			ranges = u.appendRanges(ranges[:0], &e)
			for _, r := range ranges {
				b.ranges.Add(r.start, r.limit, id)
			}
		}
		around = append(around, id)
	}
	b.ranges.Sort()
	return b, b.ranges.Size() + cap(b.scopes)*int(unsafe.Sizeof(scope{}))
}

func (b *body) addCall(caller scopeID, u *unit, offset uint64, e *entry) scopeID {
	origin := reference{u, offset}
	if e[fieldOrigin].present() { // all calls of a function share this entry, and so what is cached of it
		origin = u.follow(e[fieldOrigin])
	}
	call := place{
		file: uint32(e[fieldCallFile].number), line: uint32(e[fieldCallLine].number),
		column: uint32(e[fieldCallColumn].number), discriminator: uint32(e[fieldDiscriminator].number),
	}
	b.scopes = append(b.scopes, scope{origin: origin, call: call, caller: caller})
	return scopeID(len(b.scopes) - 1)
}

// innermost returns the deepest scope at an address of the function.
func (b *body) innermost(address uint64) scopeID {
	var id scopeID
	for i := range b.ranges.Holding(address) {
		id = max(id, b.ranges[i].Value)
	}
	return id
}
