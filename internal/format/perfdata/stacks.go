package perfdata

import (
	"math"
	"slices"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/perfdata/perffile"
	"github.com/profpipe/profpipe/internal/machine/callchain"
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
	hostLimit int // see [callchain.LimitOnHost]

	frames     []wire.FrameID
	chains     chainCache
	lastChains lastChains
	dump       unwind.Sample
	roots      *wire.Cache[wire.FrameID, callchain.Root]
	// interrupted is the address that the walk of the last stack began at.
	interrupted uint64
	// ending is that of the last stack.
	ending ending
}

func newStackBuilder(j *ingest.Job, r *perffile.Recording, view *process.View) *stackBuilder {
	b := &stackBuilder{out: j.Out, view: view, recording: r, leafOnly: j.LeafOnly, chains: newChainCache()}
	b.hostLimit = callchain.LimitOnHost(r.Source.Host)
	b.roots = wire.NewCache(j.Out.Tables(), b.rootAt)
	return b
}

// stack returns the stack, either as its ID or as frames, which are good until the next call.
func (b *stackBuilder) stack(e *perffile.Event, s *perffile.Sample) (wire.StackID, []wire.FrameID) {
	if b.leafOnly && s.IP.Known {
		b.frames = append(b.frames[:0], b.view.Frame(s.IP.Value, s.Mode, false))
		b.ending = endsUnjudged
		return 0, b.frames
	}
	if !isCacheable(e, s) || b.chains.resting() {
		return 0, b.build(e, s)
	}
	state := b.view.State()
	slot, want := b.chains.find(s, state, e.Index)
	hit := slot.digest == want
	b.chains.score(hit)
	if hit {
		b.ending = slot.ending
		return slot.stack, nil
	}
	stack := b.out.AddStack(b.build(e, s))
	if b.view.State() == state {
		*slot = chainSlot{want, stack, b.ending}
	}
	return stack, nil
}

// isCacheable reports whether a sample's stack follows from its event, mode, address and chain alone.
func isCacheable(e *perffile.Event, s *perffile.Sample) bool {
	return !e.CallStack && len(s.Registers) == 0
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
		// The entries beyond the first few are mostly those of the thread's last sample.
		const innermost = 6 * 8
		isReturn := false
		for chain := samples[i].Chain[:min(len(samples[i].Chain), innermost)]; len(chain) >= 8; chain = chain[8:] {
			address := order.U64(chain)
			b.view.Expect(address, isReturn)
			isReturn = address < perffile.FirstContext
		}
	}
	b.view.Prefetch()
}

// build returns the frames of a sample, and sets b.ending.
func (b *stackBuilder) build(e *perffile.Event, s *perffile.Sample) []wire.FrameID {
	b.frames, b.ending, b.interrupted = b.frames[:0], endsUnjudged, s.IP.Value
	fromBranches := e.CallStack && len(s.Branches) > 0
	user := b.appendChain(s, fromBranches)
	hasUser := user < len(b.frames)
	switch {
	case s.Mode == wire.ModeGuestKernel || s.Mode == wire.ModeGuestUser:
	case fromBranches:
		b.appendLeaf(s)
		b.appendCalls(s)
	case hasUser:
		b.insertLinkRegister(e, s, user)
		b.ending = b.endingOfFramePointers(b.frames[user:])
	case s.DumpSize > 0 && len(s.Registers) > 0:
		b.appendUnwound(e, s)
	}
	b.appendLeaf(s)
	if s.IP.Known && b.interrupted != s.IP.Value {
		b.mendSkid(s)
	}
	if b.isAtLimit(e, s) {
		b.ending = endsAtLimit
	}
	return b.frames
}

// appendLeaf makes the sampled address the stack, if that is still empty.
func (b *stackBuilder) appendLeaf(s *perffile.Sample) {
	if len(b.frames) == 0 && s.IP.Known {
		b.frames = append(b.frames, b.view.Frame(s.IP.Value, s.Mode, false))
	}
}

// appendChain appends the recorded frames, or stops at the first in user mode.
// It returns the position of that one, which is past the end if there is none.
func (b *stackBuilder) appendChain(s *perffile.Sample, stopAtUser bool) (user int) {
	user = math.MaxInt
	mode, isReturn := s.Mode, false
	firstCaller := 0 // the position of the frame after the last one that is no return address
	last := b.lastChains.of(s)
	state := b.view.State()
	known := last.sharedRoot(s.Chain, state)
	for chain := s.Chain; len(chain) >= 8; chain = chain[8:] {
		if len(chain) <= known && isReturn && mode == wire.ModeUser {
			b.frames = append(b.frames, last.outermost(len(chain)/8)...)
			break
		}
		address := b.recording.Order.U64(chain)
		if address >= perffile.FirstContext {
			// What follows a marker is where that mode was interrupted, and no return address.
			mode, isReturn = perffile.Context(address), false
			continue
		}
		if len(b.frames) == 0 && s.IP.Known && address != s.IP.Value && mode != s.Mode && s.Mode != wire.ModeUnknown {
			// A precise sample was taken before the interrupt that walked the chain, and the mode has changed since.
			if s.Mode == wire.ModeUser && mode == wire.ModeKernel {
				continue
			}
			b.appendLeaf(s)
		}
		if len(b.frames) == 0 {
			b.interrupted = address
		}
		link := process.ExactLink
		if mode == wire.ModeUser {
			user = min(user, len(b.frames))
			if stopAtUser {
				b.frames = append(b.frames, b.view.Frame(address, mode, isReturn))
				break
			}
			link = process.FramePointerLink
		}
		b.frames = append(b.frames, b.view.LinkedFrame(address, mode, isReturn, link))
		if !isReturn {
			firstCaller = len(b.frames)
		}
		isReturn = true
	}
	if !stopAtUser && isReturn && mode == wire.ModeUser {
		last.remember(s.Chain, b.frames, len(b.frames)-firstCaller, state)
	}
	return user
}

// insertLinkRegister gives a function that has no frame its caller, where the sample has arm64's link register.
// at is the position of the innermost user frame.
func (b *stackBuilder) insertLinkRegister(e *perffile.Event, s *perffile.Sample, at int) {
	if len(s.Registers) == 0 || b.view.RoleOf(b.frames[at]).Linkage != unwind.InLinkRegister {
		return
	}
	address, ok := b.userState(e, s).LinkRegister()
	if !ok {
		return
	}
	tables := b.out.Tables()
	caller := b.view.LinkedFrame(address, wire.ModeUser, true, process.FramePointerLink)
	if !b.view.RoleOf(caller).Mapped {
		return
	}
	b.frames[at] = b.view.Frame(tables.Frame(b.frames[at]).Address.Value, wire.ModeUser, false)
	if at+1 == len(b.frames) || b.frames[at+1] != caller {
		b.frames = slices.Insert(b.frames, at+1, caller)
	}
}

// appendCalls appends the callers that --call-graph lbr records. They are the calls themselves, not return addresses.
func (b *stackBuilder) appendCalls(s *perffile.Sample) {
	first := len(b.frames)
	for entries := s.Branches; len(entries) > 0; entries = entries[perffile.BranchSize:] {
		if call := b.recording.Order.Branch(entries); call.From != 0 {
			b.frames = append(b.frames, b.view.Frame(call.From, wire.ModeUser, false))
		}
	}
	b.ending = b.endingOfCalls(b.frames[first:])
}

func (b *stackBuilder) appendUnwound(e *perffile.Event, s *perffile.Sample) {
	if s.Mode != wire.ModeUser {
		b.appendLeaf(s)
	}
	isLeaf := len(b.frames) == 0
	var whole bool
	b.frames, whole = b.view.AppendUnwound(b.frames, b.userState(e, s))
	if !whole {
		b.ending = endsUnwinding
	}
	if isLeaf && len(b.frames) > 0 {
		b.interrupted = b.out.Tables().Frame(b.frames[0]).Address.Value
	}
}

// mendSkid makes the sampled address the leaf, in place of the later one at which the interrupt came.
// In between, the thread may have made a call or returned.
func (b *stackBuilder) mendSkid(s *perffile.Sample) {
	tables := b.out.Tables()
	leaf := tables.Frame(b.frames[0])
	sampled, interrupted := b.view.FunctionName(s.IP.Value, leaf.Mode), b.view.FunctionName(b.interrupted, leaf.Mode)
	if sampled != interrupted && sampled != "" && interrupted != "" {
		leaf.CallerInDoubt = true
		if len(b.frames) > 1 {
			caller := tables.Frame(b.frames[1])
			if b.view.FunctionName(caller.Address.Value-1, caller.Mode) == sampled {
				b.frames, leaf = slices.Delete(b.frames, 0, 1), caller
			}
		}
	}
	link := process.ExactLink
	if leaf.CallerInDoubt {
		link = process.DoubtfulLink
	}
	b.frames[0] = b.view.LinkedFrame(s.IP.Value, leaf.Mode, false, link)
}

// userState returns a sample's registers and stack, as the unwinder takes them.
func (b *stackBuilder) userState(e *perffile.Event, s *perffile.Sample) *unwind.Sample {
	if b.dump.Mask != e.UserRegisters {
		b.dump.Mask, b.dump.Arch = e.UserRegisters, archOf(b.recording, e)
	}
	b.dump.Is32Bit, b.dump.Registers, b.dump.Stack, b.dump.DumpSize = s.Is32Bit, s.Registers, s.Stack, s.DumpSize
	return &b.dump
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
