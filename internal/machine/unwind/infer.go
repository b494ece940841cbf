package unwind

import "slices"

// This file works out the rules of code that has none, such as hand-written assembly. It follows the
// instructions from an address to a return, and notes what they do to the stack and the saved registers.

// maxInferred bounds the instructions that are read for one address.
const maxInferred = 2000

// value is what a register holds, in terms of the registers at the address that is asked about.
type value struct {
	known  bool
	loaded bool // it is the word in memory at base + offset, not that sum
	base   register
	offset int32
}

func (v value) plus(offset int32) value {
	if !v.known || v.loaded && offset != 0 {
		return value{}
	}
	v.offset += offset
	return v
}

// flow tells where execution goes after an instruction.
type flow uint8

const (
	fallsThrough flow = iota
	calls
	jumps
	mayJump
	returns
	leadsNowhere // it traps, jumps through a register, or cannot be decoded
)

// path is one way through the code, and the state at its end.
type path struct {
	offset uint64 // in the file, of its next instruction
	regs   [registerCount + 1]value
	stores []store // oldest first
}

type store struct{ address, value value }

func (p *path) load(address value) value {
	if !address.known || address.loaded {
		return value{}
	}
	for _, s := range slices.Backward(p.stores) {
		if s.address == address {
			return s.value
		}
	}
	address.loaded = true
	return address
}

func (p *path) store(address, v value) {
	if address.known {
		p.stores = append(slices.Clip(p.stores), store{address, v}) // paths share the older ones
	}
}

// inferRow returns the rules for a frame whose address is a file offset, if some path from there returns.
func (t *Table) inferRow(inFile Frame) (row, bool) {
	start := path{offset: inFile.Address}
	for reg := range register(registerCount) {
		start.regs[reg] = value{known: true, base: reg}
	}
	if inFile.Return {
		t.arch.forgetScratch(&start)
	}
	// A call may never return, and what follows it is then another function. So paths without one go first.
	pending, afterCalls := []path{start}, []path(nil)
	seen := map[uint64]bool{}
	for len(seen) < maxInferred && len(pending)+len(afterCalls) > 0 {
		if len(pending) == 0 {
			pending, afterCalls = afterCalls, nil
		}
		p := &pending[len(pending)-1]
		next, target := leadsNowhere, uint64(0)
		if !seen[p.offset] {
			seen[p.offset] = true
			next, target = t.arch.execute(p, t.code.at(p.offset, longestInstruction))
		}
		switch next {
		case fallsThrough:
			continue
		case jumps:
			p.offset = target
			continue
		case mayJump:
			other := *p
			p.offset = target
			pending = append(pending, other)
			continue
		case calls:
			t.arch.forgetScratch(p)
			afterCalls = append(afterCalls, *p)
		case returns:
			if rules, ok := t.arch.rowAtReturn(p); ok {
				return rules, true
			}
		case leadsNowhere:
		}
		pending = pending[:len(pending)-1]
	}
	return row{}, false
}

// forgetScratch drops the registers that a call may change.
func (a *Arch) forgetScratch(p *path) {
	for reg := range register(registerCount) {
		if reg != a.sp && !slices.Contains(a.preserved, reg) {
			p.regs[reg] = value{}
		}
	}
}

// rowAtReturn turns the state of a path that has returned into rules.
func (a *Arch) rowAtReturn(p *path) (row, bool) {
	cfa := p.regs[a.sp]
	if !cfa.known || cfa.loaded {
		return row{}, false
	}
	r := row{cfa: rule{inRegister, cfa.base, cfa.offset}, returnColumn: a.link, origin: inferred}
	for _, reg := range append(slices.Clip(a.preserved), a.link) {
		switch v := p.regs[reg]; {
		case v == value{known: true, base: reg}:
		case v.loaded && v.base == cfa.base:
			r.set(reg, rule{kind: savedAtOffset, offset: v.offset - cfa.offset})
		case v.known && !v.loaded && v.offset == 0:
			r.set(reg, rule{kind: inRegister, register: v.base})
		case reg == a.link:
			return row{}, false
		default:
			r.set(reg, rule{kind: undefined})
		}
	}
	return r, true
}
