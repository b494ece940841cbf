package process

import (
	"slices"

	"github.com/profpipe/profpipe/internal/machine/jit"
	"github.com/profpipe/profpipe/wire"
)

// compiled is the code that a process compiled while it ran. Its files are
// opened at the first sample in such code, and again if one follows close.
type compiled struct {
	own   *jit.Process
	dumps []string
	// started is the time of the fork or exec, if that was recorded.
	started wire.Opt[wire.Nanos]
	// version changes whenever names may have. It is 0 until one is asked for.
	version uint64

	// inherited is the code of an ancestor, as it was at the fork.
	inherited      *jit.Process
	inheritedFrom  wire.PID
	inheritedDumps []string
}

func (c *compiled) inherit(parent *compiled) {
	c.inheritedDumps = parent.dumps
	if len(parent.dumps) == 0 {
		c.inheritedDumps = parent.inheritedDumps
	}
}

func (c *compiled) addDump(path string, version uint64) {
	if slices.Contains(c.dumps, path) {
		return
	}
	c.dumps = append(slices.Clip(c.dumps), path)
	if c.own != nil {
		c.own.AddDump(path)
		c.version = version
	}
}

// prepared tells a process of its jitdumps, and of the time.
func prepared(code *jit.Process, dumps []string, now wire.Nanos) *jit.Process {
	for _, path := range dumps {
		code.AddDump(path)
	}
	code.Advance(now)
	return code
}

// lookup names an address of process p, in memory that owner mapped. The own code must be open.
// Unless compiled code is expected there, a lack of files goes unreported.
func (c *compiled) lookup(
	search *jit.Search, p *process, owner wire.PID, address uint64, expected bool,
) (jit.Symbol, bool) {
	lookup := (*jit.Process).Probe
	if expected {
		lookup = (*jit.Process).Lookup
	}
	if symbol, found := lookup(c.own, address); found || owner == p.pid {
		return symbol, found
	}
	if c.inherited == nil || c.inheritedFrom != owner {
		c.closeInherited()
		ancestor := jit.NewProcess(search, owner, wire.Opt[wire.Nanos]{})
		c.inherited, c.inheritedFrom = prepared(ancestor, c.inheritedDumps, p.startTime.Value), owner
	}
	return lookup(c.inherited, address)
}

func (c *compiled) close() {
	if c.own != nil {
		c.own.Close()
		c.own = nil
	}
	c.closeInherited()
}

func (c *compiled) closeInherited() {
	if c.inherited != nil {
		c.inherited.Close()
		c.inherited = nil
	}
}
