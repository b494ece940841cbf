// Package bolt writes profiles for llvm-bolt.
package bolt

import (
	"debug/elf"
	"fmt"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/branch"
)

// Write writes the pre-aggregated form or, without branch stacks, the no_lbr form.
func Write(j *render.Job) error {
	binary, err := branch.Open(j.Target(), j.Log)
	if err != nil {
		return err
	}
	defer binary.Close()
	counts, err := branch.Collect(j.Query(), binary, branch.StacksOrSamples)
	if err != nil {
		return err
	}
	if len(counts.Jumps) == 0 {
		return writeSamples(j, binary, counts)
	}
	for _, jump := range counts.Jumps {
		fmt.Fprintf(j.Out, "B %s %s %d %d\n", location(jump.From), location(jump.To), jump.Count, jump.Mispredicted)
	}
	// BOLT credits the edge after a call only for ranges entered from another function.
	external := counts.Entered(func(p branch.Pair) bool {
		return p.From == branch.Outside || binary.FunctionAt(p.From) != binary.FunctionAt(p.To)
	})
	for i, r := range counts.Ranges {
		if internal := r.Count - external[i]; internal > 0 {
			fmt.Fprintf(j.Out, "F %x %x %d\n", r.From, r.To, internal)
		}
		if external[i] > 0 {
			fmt.Fprintf(j.Out, "f %x %x %d\n", r.From, r.To, external[i])
		}
	}
	return nil
}

func location(a branch.Address) string {
	if a == branch.Outside {
		return "X:0"
	}
	return fmt.Sprintf("%x", a)
}

func writeSamples(j *render.Job, binary *branch.Binary, counts *branch.Counts) error {
	if err := binary.NeedFunctions(); err != nil {
		return err
	}
	j.Log.Notef("the input has no branch stacks in %s, so this is the no_lbr form, "+
		"which llvm-bolt takes with --data, not --pa", binary.Path)
	fmt.Fprintf(j.Out, "no_lbr %s:\n", branch.Word(counts.Event))
	names := newNamer(binary)
	var nameless uint64
	for _, hit := range counts.Hits {
		if f := binary.FunctionAt(hit.Address); f != nil {
			fmt.Fprintf(j.Out, "1 %s %x %d\n", names.of(f), hit.Address-f.Start, hit.Count)
		} else {
			nameless += hit.Count
		}
	}
	if nameless > 0 {
		j.Log.Notef("leaving out %s in code with no function symbol, such as the PLT", diag.Count(nameless, "sample"))
	}
	return nil
}

// namer spells functions as BOLT does, which numbers the local symbols of each name by address.
type namer struct{ locals map[string][]branch.Address }

func newNamer(binary *branch.Binary) namer {
	n := namer{map[string][]branch.Address{}}
	for _, s := range binary.Symbols {
		if elf.ST_BIND(s.Info) == elf.STB_LOCAL && elf.ST_TYPE(s.Info) != elf.STT_FILE && s.Value != 0 {
			n.locals[s.Name] = append(n.locals[s.Name], branch.Address(s.Value))
		}
	}
	return n
}

func (n namer) of(f *branch.Function) string {
	name, number, local := f.Names[0], 1, false
	for _, address := range n.locals[name] {
		local = local || address == f.Start
		if address < f.Start {
			number++
		}
	}
	if local {
		name = fmt.Sprintf("%s/%d", name, number)
	}
	return branch.Word(name)
}
