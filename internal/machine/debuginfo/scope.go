package debuginfo

import (
	"cmp"
	"debug/dwarf"
)

// scope is the code of a function, or of one inlined call.
type scope struct {
	position uint64  // of its entry, in the unit
	caller   scopeID // noScope for a function
	call     place
}

type scopeID int32

const noScope scopeID = -1

// place is a position in the source. file indexes the unit's line table.
type place struct{ file, line, column, discriminator uint32 }

// function is what the entries of a function say of it.
type function struct {
	name, linkageName string
	startLine         uint32
}

// load reads the unit's scopes and lines.
func (u *unit) load() {
	u.loaded = true
	if u.root[fieldSplitFile].present() {
		u.dwarf.Split = true
	}
	if !u.readScopes() {
		u.dwarf.damagedf("the unit at %#x of .debug_info cannot be read", u.offset)
		return // without its inlined calls, lines would go to the wrong functions
	}
	u.ranges.Sort()
	if offset := u.root[fieldLineTable]; offset.present() {
		if u.lines = u.readLines(offset.number); u.lines == nil {
			u.dwarf.damagedf("the table at %#x of .debug_line cannot be read", offset.number)
		}
	}
}

func (u *unit) readScopes() bool {
	var (
		e       entry
		ranges  []addressRange
		current = noScope // the scope around the next entry
		parents []scopeID
		seen    = map[addressRange]bool{}
	)
	c := u.cursorAt(u.rootAt)
	for c.More() {
		position := uint64(c.At)
		code := c.ULEB()
		if code == 0 {
			if last := len(parents) - 1; last >= 0 {
				current, parents = parents[last], parents[:last]
			}
			continue
		}
		a := u.abbrevs.find(code)
		if a == nil {
			c.Fail()
			break
		}
		inner := current
		if a.tag == dwarf.TagSubprogram {
			inner = noScope
		}
		if a.tag == dwarf.TagSubprogram && a.hasCode || a.tag == dwarf.TagInlinedSubroutine && current != noScope {
			u.readEntry(&c, a, &e)
			if ranges = u.appendRanges(ranges[:0], &e); inner != noScope {
				inner = u.addScope(position, inner, &e, ranges)
			} else if len(ranges) > 0 && !seen[ranges[0]] { // of folded functions the first counts, as its lines do
				seen[ranges[0]], inner = true, u.addScope(position, noScope, &e, ranges)
			}
		} else {
			u.skipEntry(&c, a)
		}
		if a.hasChildren {
			parents, current = append(parents, current), inner
		}
	}
	if c.Failed {
		u.scopes, u.ranges = nil, nil
	}
	return !c.Failed
}

func (u *unit) addScope(position uint64, caller scopeID, e *entry, ranges []addressRange) scopeID {
	id := scopeID(len(u.scopes))
	u.scopes = append(u.scopes, scope{position, caller, place{
		uint32(e[fieldCallFile].number), uint32(e[fieldCallLine].number), uint32(e[fieldCallColumn].number), uint32(e[fieldDiscriminator].number)}})
	for _, r := range ranges {
		u.ranges.Add(r.start, r.limit, id)
	}
	return id
}

// innermost returns the deepest scope at an address. A scope's entry follows its caller's.
func (u *unit) innermost(address uint64) scopeID {
	id := noScope
	for i := range u.ranges.Holding(address) {
		id = max(id, u.ranges[i].Value)
	}
	return id
}

// maxReferences bounds the way from an inlined call to a declaration, which takes three steps.
const maxReferences = 8

// functionAt gathers a function's names from an entry and those that it refers to.
func (u *unit) functionAt(position uint64, depth int) function {
	if f, known := u.functions[position]; known || depth > maxReferences {
		return f
	}
	c := u.cursorAt(position)
	a := u.abbrevs.find(c.ULEB())
	if a == nil {
		return function{}
	}
	var e entry
	if u.readEntry(&c, a, &e); c.Failed {
		return function{}
	}
	f := function{u.text(e[fieldName], u.data), u.text(e[fieldLinkageName], u.data), uint32(e[fieldDeclLine].number)}
	for _, reference := range [...]value{e[fieldOrigin], e[fieldSpecification]} {
		if target, at := u.follow(reference); target != nil {
			more := target.functionAt(at, depth+1)
			f = function{cmp.Or(f.name, more.name), cmp.Or(f.linkageName, more.linkageName), cmp.Or(f.startLine, more.startLine)}
		}
	}
	if u.functions == nil {
		u.functions = map[uint64]function{}
	}
	u.functions[position] = f
	return f
}
