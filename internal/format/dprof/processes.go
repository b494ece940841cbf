package dprof

import (
	"github.com/profpipe/profpipe/internal/machine/addrmap"
	"github.com/profpipe/profpipe/wire"
)

// processes holds the maps of every process. dprof logs only new ones, so after
// a fork a child runs code that only its parent has logged, and says of no parent.
type processes struct {
	byPID map[wire.PID]*process
	all   addrmap.Space // every map, the later over the earlier
	owner map[*addrmap.Region]*process
}

type process struct {
	own addrmap.Space
	// borrowed keeps a name from changing when some other process maps the address anew.
	borrowed addrmap.Space
	lender   *process // the first, and so the likeliest parent
}

func newProcesses() *processes {
	return &processes{byPID: map[wire.PID]*process{}, owner: map[*addrmap.Region]*process{}}
}

func (ps *processes) get(pid wire.PID) *process {
	p := ps.byPID[pid]
	if p == nil {
		p = &process{}
		ps.byPID[pid] = p
	}
	return p
}

func (ps *processes) add(pid wire.PID, r addrmap.Region) {
	p := ps.get(pid)
	p.own.Add(&r)
	ps.all.Add(&r)
	ps.owner[&r] = p
}

// find returns the region at an address of p, or nil. The address is disputed, and has none,
// if p and its parent logged none, and other processes logged different ones.
func (ps *processes) find(p *process, address uint64) (r *addrmap.Region, isDisputed bool) {
	if own := p.known(address); own != nil {
		return own, false
	}
	if p.lender != nil {
		r = p.lender.known(address)
	}
	if r == nil {
		r, isDisputed = ps.all.Find(address)
	}
	if r == nil || isDisputed {
		return nil, isDisputed
	}
	p.borrowed.Fill(r, address)
	if p.lender == nil {
		p.lender = ps.owner[r]
	}
	return r, false
}

func (p *process) known(address uint64) *addrmap.Region {
	r, _ := p.own.Find(address)
	if r == nil {
		r, _ = p.borrowed.Find(address)
	}
	return r
}
