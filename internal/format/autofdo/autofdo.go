// Package autofdo writes LLVM's text sample profile, by the rules of llvm-profgen.
package autofdo

import (
	"fmt"
	"math/bits"
	"slices"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/machine/debuginfo"
	"github.com/profpipe/profpipe/internal/profile/branch"
	"github.com/profpipe/profpipe/wire"
)

const buildAdvice = "build it with -g -fdebug-info-for-profiling, and record again"

// Write writes the profile that clang takes with -fprofile-sample-use.
func Write(j *render.Job) error {
	binary, err := branch.Open(j.Target(), j.Log)
	if err != nil {
		return err
	}
	defer binary.Close()
	b, err := newBuilder(binary)
	if err != nil {
		return err
	}
	counts, err := branch.Collect(j.Query(), binary, branch.StacksOnly)
	if err != nil {
		return err
	}
	if err := b.addRanges(counts.Ranges); err != nil {
		return err
	}
	b.addCalls(counts.Jumps)
	if err := b.report(j.Log); err != nil {
		return err
	}
	writeProfile(j.Out, b.root)
	j.CommentIfIncomplete()
	return nil
}

// builder turns counts by address into counts by source line.
type builder struct {
	disassembler
	root *function
	// flowSensitive is set if discriminators are written whole.
	flowSensitive bool

	ranges, impossible uint64
	// Bytes executed: in all, with no line, and with no line for their function to count from.
	executed, lineless, startless uint64
	overflowed                    bool
}

func newBuilder(binary *branch.Binary) (*builder, error) {
	decode, err := decoderFor(binary.ELF.Machine)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", binary.Path, err)
	}
	if err := binary.NeedFunctions(); err != nil {
		return nil, err
	}
	if !binary.HasDWARF() {
		return nil, fmt.Errorf("%s has no debug information; %s", binary.Path, buildAdvice)
	}
	if binary.ELF.Section(".pseudo_probe_desc") != nil {
		return nil, fmt.Errorf("%s has pseudo probes, and clang would ignore a profile of lines for it; "+
			"build it without -fpseudo-probe-for-profiling, and record again", binary.Path)
	}
	_, flowSensitive := binary.Symbol("__llvm_fs_discriminator__")
	return &builder{disassembler: disassembler{binary: binary, decode: decode}, root: newFunction(),
		flowSensitive: flowSensitive}, nil
}

// addRanges adds every instruction of the functions that ran, since a count of 0 tells the compiler what is cold.
func (b *builder) addRanges(ranges []branch.Range) error {
	within, ran := map[*branch.Function][]branch.Range{}, map[string]bool{}
	for _, r := range ranges {
		if f := b.binary.FunctionAt(r.From); f != nil {
			within[f] = append(within[f], r)
			parent, _ := branch.ParentOf(f.Names[0])
			ran[parent] = true
			b.ranges += r.Count
		}
	}
	for i := range b.binary.Functions {
		f := &b.binary.Functions[i]
		if parent, _ := branch.ParentOf(f.Names[0]); !ran[parent] {
			continue
		}
		instructions, impossible, err := b.instructions(f, within[f])
		if err != nil {
			return err
		}
		b.impossible += impossible
		for _, inst := range instructions {
			b.addInstruction(inst)
		}
	}
	return nil
}

func (b *builder) addInstruction(inst instruction) {
	executed := b.multiply(inst.count, uint64(inst.size))
	b.executed += executed
	b.overflowed = b.overflowed || b.executed < executed
	chain := b.binary.Locate(uint64(inst.address))
	if !named(chain) {
		b.lineless += executed
		return
	}
	if chain[len(chain)-1].StartLine == 0 {
		b.startless += executed
	}
	l, copies := b.lineOf(chain, executed), uint32(1)
	if !b.flowSensitive {
		_, copies = splitDiscriminator(chain[0].Discriminator)
	}
	l.count = max(l.count, b.multiply(inst.count, uint64(copies)))
}

func (b *builder) multiply(x, y uint64) uint64 {
	hi, lo := bits.Mul64(x, y)
	b.overflowed = b.overflowed || hi != 0
	return lo
}

func named(chain []debuginfo.Location) bool {
	return len(chain) > 0 && !slices.ContainsFunc(chain, func(l debuginfo.Location) bool { return l.Symbol() == "" })
}

// lineOf returns the line at the end of an inline chain, and adds to the totals on the way.
func (b *builder) lineOf(chain []debuginfo.Location, executed uint64) *line {
	f, at := b.root, place{}
	for _, l := range slices.Backward(chain) {
		f = f.callee(site{at, canonical(l.Symbol())})
		f.total += executed
		at = place{uint16(l.Line - l.StartLine), l.Discriminator}
		if !b.flowSensitive {
			at.discriminator, _ = splitDiscriminator(l.Discriminator)
		}
	}
	return f.line(at)
}

// addCalls adds the branches to functions' entries, tail calls among them.
func (b *builder) addCalls(jumps []branch.Jump) {
	for _, j := range jumps {
		callee := b.entryAt(j.To)
		if callee == "" {
			continue
		}
		b.root.callee(site{name: callee}).head += j.Count
		if j.From == branch.Outside {
			continue
		}
		if chain := b.binary.Locate(uint64(j.From)); named(chain) {
			l := b.lineOf(chain, 0)
			if l.calls == nil {
				l.calls = map[string]uint64{}
			}
			l.calls[callee] += j.Count
		}
	}
	// A stack has one more branch than it has ranges, so a line can seem to run less often than it calls.
	for _, f := range b.root.inlined {
		for _, l := range f.lines {
			var calls uint64
			for _, count := range l.calls {
				calls += count
			}
			l.count = max(l.count, calls)
		}
	}
}

// entryAt returns the name of the function that starts at an address, or "".
func (b *builder) entryAt(a branch.Address) string {
	f := b.binary.FunctionAt(a)
	if f == nil || f.Start != a {
		return ""
	}
	chain := b.binary.Locate(uint64(a))
	if _, split := branch.ParentOf(f.Names[0]); split || !named(chain) {
		return ""
	}
	return canonical(chain[len(chain)-1].Symbol())
}

// report says what the profile lacks, and fails if it would be of no use.
func (b *builder) report(log *diag.Log) error {
	path := b.binary.Path
	b.binary.WarnOfMisfits(log, b.impossible, b.ranges)
	switch {
	case b.overflowed:
		return wire.ErrOverflow
	case b.executed == 0:
		return fmt.Errorf("the branch stacks show no code running in %s; record with perf record -b, "+
			"which keeps all branches", path)
	case b.executed == b.lineless+b.startless:
		return fmt.Errorf("the code that ran in %s lacks the debug information that a profile refers to; %s", path,
			buildAdvice)
	}
	if lacking := b.lineless + b.startless; lacking > b.executed/20 {
		log.Warnf("%.0f%% of what ran in %s lacks the debug information that a profile refers to; "+
			"if that code is yours, %s",
			100*float64(lacking)/float64(b.executed), path, buildAdvice)
	}
	if b.undecoded > 0 {
		log.Warnf("%s has unknown instructions in %s; the lines between each and the next branch may lack their counts",
			path, diag.Count(b.undecoded, "place"))
	}
	return nil
}
