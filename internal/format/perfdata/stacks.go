package perfdata

import (
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/perfdata/perffile"
	"github.com/profpipe/profpipe/internal/machine/process"
	"github.com/profpipe/profpipe/internal/machine/unwind"
	"github.com/profpipe/profpipe/wire"
)

// stackBuilder defines the stack of the sample that its view has entered.
type stackBuilder struct {
	out       *wire.Writer
	view      *process.View
	recording *perffile.Recording
	leafOnly  bool

	frames []wire.FrameID
	chains chainCache
	dump   unwind.Sample
	// cut is set if the last stack could not be unwound to its root.
	cut bool
}

func newStackBuilder(j *ingest.Job, r *perffile.Recording, view *process.View) stackBuilder {
	return stackBuilder{out: j.Out, view: view, recording: r, leafOnly: j.LeafOnly, chains: newChainCache()}
}

// stack returns the stack, either as its ID or as frames, which are good until the next call.
func (b *stackBuilder) stack(e *perffile.Event, s *perffile.Sample) (wire.StackID, []wire.FrameID) {
	b.cut = false
	if b.leafOnly && s.IP.Known {
		b.frames = append(b.frames[:0], b.view.Frame(s.IP.Value, s.Mode, false))
		return 0, b.frames
	}
	if !isCacheable(e, s) || b.chains.resting() {
		return 0, b.build(e, s)
	}
	state := b.view.State()
	slot, want := b.chains.find(s, state, e.NoKernelChain)
	if b.chains.score(slot.digest == want); slot.digest != want {
		stack := b.out.AddStack(b.build(e, s))
		if b.view.State() != state {
			return stack, nil
		}
		slot.digest, slot.stack = want, stack
	}
	return slot.stack, nil
}

// isCacheable reports whether a sample's stack follows from its chain alone.
func isCacheable(e *perffile.Event, s *perffile.Sample) bool {
	return !e.CallStack && (s.DumpSize == 0 || len(s.Registers) == 0)
}

// expect brings what the stacks of some samples will need into the processor's cache.
func (b *stackBuilder) expect(samples []perffile.Sample) {
	if b.leafOnly {
		return
	}
	if b.chains.rest == 0 {
		b.chains.touch(samples)
		return
	}
	order := b.recording.Order
	for i := range samples {
		isReturn := false
		for chain := samples[i].Chain; len(chain) >= 8; chain = chain[8:] {
			address := order.U64(chain)
			b.view.Expect(address, isReturn)
			isReturn = address < perffile.FirstContext
		}
	}
	b.view.Prefetch()
}

func (b *stackBuilder) build(e *perffile.Event, s *perffile.Sample) []wire.FrameID {
	b.frames = b.frames[:0]
	fromBranches := e.CallStack && len(s.Branches) > 0
	hasUser := b.appendChain(e, s, fromBranches)
	switch {
	case s.Mode == wire.ModeGuestKernel || s.Mode == wire.ModeGuestUser:
	case fromBranches:
		b.appendLeaf(s)
		b.appendCalls(s)
	case s.DumpSize > 0 && len(s.Registers) > 0 && !hasUser:
		b.appendUnwound(e, s)
	}
	b.appendLeaf(s)
	return b.frames
}

// appendLeaf makes the sampled address the stack, if that is still empty.
func (b *stackBuilder) appendLeaf(s *perffile.Sample) {
	if len(b.frames) == 0 && s.IP.Known {
		b.frames = append(b.frames, b.view.Frame(s.IP.Value, s.Mode, false))
	}
}

// appendChain appends the recorded frames, or stops at the first in user mode. It reports whether there was one.
func (b *stackBuilder) appendChain(e *perffile.Event, s *perffile.Sample, stopAtUser bool) (hasUser bool) {
	if e.NoKernelChain && s.Mode == wire.ModeKernel {
		b.appendLeaf(s)
	}
	order, mode, isReturn := b.recording.Order, s.Mode, false
	for chain := s.Chain; len(chain) >= 8 && (!stopAtUser || !hasUser); chain = chain[8:] {
		address := order.U64(chain)
		if address >= perffile.FirstContext {
			// What follows a marker is where that mode was interrupted, and no return address.
			mode, isReturn = perffile.Context(address), false
			continue
		}
		if len(b.frames) == 0 && mode == s.Mode && s.IP.Known {
			address = s.IP.Value // a precise event knows better than the interrupt, which came later
		}
		b.frames = append(b.frames, b.view.Frame(address, mode, isReturn))
		isReturn, hasUser = true, hasUser || mode == wire.ModeUser
	}
	return hasUser
}

// appendCalls appends the callers that --call-graph lbr records. They are the calls themselves, not return addresses.
func (b *stackBuilder) appendCalls(s *perffile.Sample) {
	for entries := s.Branches; len(entries) > 0; entries = entries[perffile.BranchSize:] {
		if call := b.recording.Order.Branch(entries); call.From != 0 {
			b.frames = append(b.frames, b.view.Frame(call.From, wire.ModeUser, false))
		}
	}
}

func (b *stackBuilder) appendUnwound(e *perffile.Event, s *perffile.Sample) {
	if s.Mode != wire.ModeUser {
		b.appendLeaf(s)
	}
	if b.dump.Mask != e.UserRegisters {
		b.dump.Mask, b.dump.Arch = e.UserRegisters, archOf(b.recording, e)
	}
	b.dump.Is32Bit, b.dump.Registers, b.dump.Stack, b.dump.DumpSize = s.Is32Bit, s.Registers, s.Stack, s.DumpSize
	recorded := len(b.frames)
	var whole bool
	b.frames, whole = b.view.AppendUnwound(b.frames, &b.dump)
	if b.cut = !whole; recorded == 0 && len(b.frames) > 0 && s.IP.Known {
		b.frames[0] = b.view.Frame(s.IP.Value, s.Mode, false)
	}
}

// archOf returns the architecture to unwind for. A recording that was killed or
// cut does not name it, but the registers that perf asked for give it away.
func archOf(r *perffile.Recording, e *perffile.Event) *unwind.Arch {
	const x86Registers, arm64Registers, arm64VectorLength = 0xff0fff, 1<<33 - 1, 1 << 46
	name := r.Source.Arch
	switch {
	case r.Order.Big:
		return nil
	case name != "":
	case e.UserRegisters == x86Registers:
		name = "x86_64"
	case e.UserRegisters&^arm64VectorLength == arm64Registers:
		name = "aarch64"
	}
	return unwind.ArchNamed(name)
}
