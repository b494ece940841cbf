package perfdata

import (
	"github.com/profpipe/profpipe/internal/format/perfdata/perffile"
	"github.com/profpipe/profpipe/internal/machine/process"
	"github.com/profpipe/profpipe/wire"
)

// branchBuilder defines the branch stack of the sample that its view has entered.
type branchBuilder struct {
	view  *process.View
	order perffile.Order
	// recent holds the frames of branches, most of which a program takes again and again.
	recent *[1 << recentBranchBits]knownBranch
}

const recentBranchBits = 14

type knownBranch struct {
	perffile.Branch
	state    process.State
	from, to wire.FrameID
}

func (b *branchBuilder) appendTo(branches []wire.Branch, entries []byte, filtered bool) []wire.Branch {
	if len(entries) == 0 {
		return branches
	}
	if b.recent == nil {
		b.recent = new([1 << recentBranchBits]knownBranch)
	}
	for state := b.view.State(); len(entries) >= perffile.BranchSize; entries = entries[perffile.BranchSize:] {
		taken := b.order.Branch(entries)
		if taken == (perffile.Branch{}) {
			continue // the hardware has not used this entry
		}
		if b.order.IsNotTaken(entries) {
			continue
		}
		key := taken.From + taken.To<<20 + uint64(state)<<40
		known := &b.recent[key*0x9e3779b97f4a7c15>>(64-recentBranchBits)]
		if known.Branch != taken || known.state != state {
			from, to := b.end(taken.From), b.end(taken.To)
			state = b.view.State()
			*known = knownBranch{taken, state, from, to}
		}
		flags, cycles := b.order.BranchInfo(entries)
		if filtered {
			flags |= wire.BranchFiltered
		}
		branches = append(branches, wire.Branch{From: known.from, To: known.to, Flags: flags, Cycles: cycles})
	}
	return branches
}

func (b *branchBuilder) end(address uint64) wire.FrameID {
	return b.view.Frame(address, b.view.ModeOf(address), false)
}
