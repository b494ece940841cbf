package process

import (
	"maps"
	"slices"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/machine/unwind"
	"github.com/profpipe/profpipe/wire"
)

// unwinding is the part of a View that finds callers in copies of stacks.
type unwinding struct {
	unwinder       unwind.Unwinder
	found          []unwind.Frame
	roles          []Role       // by frame
	arch           *unwind.Arch // of the present sample
	compiledTables map[compiledRules]*unwind.Table
	missing        map[string]bool // files for want of which a stack was cut short
}

// AppendUnwound appends the user frames of the present sample, and reports whether they reach the root.
func (v *View) AppendUnwound(frames []wire.FrameID, s *unwind.Sample) ([]wire.FrameID, bool) {
	var stop unwind.Stop
	v.arch = s.Arch
	v.found, stop = v.unwinder.Append(v.found[:0], s, (*codeSpace)(v))
	doubtful := v.unwinder.Doubtful()
	for i, f := range v.found {
		link := ExactLink
		if len(doubtful) > 0 && doubtful[0] == i {
			link, doubtful = DoubtfulLink, doubtful[1:]
		}
		frames = append(frames, v.LinkedFrame(f.Address, wire.ModeUser, f.Return, link))
	}
	if stop == unwind.BinaryMissing && len(v.found) > 0 {
		if r := v.region(v.found[len(v.found)-1].Address, wire.ModeUser); r != nil && len(v.missing) < maxFiles {
			if v.missing == nil {
				v.missing = map[string]bool{}
			}
			v.missing[r.file.Path] = true
		}
	}
	return frames, stop == unwind.Root
}

// ReportUnwinding warns of the stacks that were cut short.
func (v *View) ReportUnwinding(log *diag.Log, input string) {
	v.unwinder.Report(log, input, slices.Sorted(maps.Keys(v.missing)))
}

// codeSpace is a View as an [unwind.Space].
type codeSpace View

func (s *codeSpace) Code(address uint64) unwind.Code {
	v := (*View)(s)
	r := v.region(address, wire.ModeUser)
	if r == nil || r.file.nature == notToBeNamed {
		return unwind.Code{}
	}
	if code, ok := v.compiledCode(r, address); ok {
		return code
	}
	table := v.tableOf(r.file)
	return unwind.Code{
		Start: r.start, Limit: r.limit, Offset: r.offset,
		Table: table, Anonymous: r.file.nature != onDisk && table == nil,
	}
}

// compiledRules is what the rules of a compiled function follow from.
type compiledRules struct {
	arch    *unwind.Arch
	ehFrame string
	size    uint64
}

// compiledCode returns the function at an address, if it may be described by a jitdump.
func (v *View) compiledCode(r *region, address uint64) (unwind.Code, bool) {
	p := v.process
	if !r.file.mayBeCompiled() || len(p.jit.dumps)+len(p.jit.inheritedDumps) == 0 {
		return unwind.Code{}, false
	}
	v.compiledPlace(v.mapping(r)) // opens the process's files
	function, found := v.compiledSymbol(r.file, address)
	if !found && r.file.nature != anonymous {
		return unwind.Code{}, false
	}
	if function.EHFrame == "" {
		// The next function of the mapping may have rules, so the answer is for this address alone.
		return unwind.Code{Start: address, Limit: address + 1, Anonymous: true}, true
	}
	key := compiledRules{v.arch, function.EHFrame, function.Size}
	table := v.compiledTables[key]
	if table == nil {
		if v.compiledTables == nil || len(v.compiledTables) == maxFiles {
			v.compiledTables = map[compiledRules]*unwind.Table{}
		}
		table = unwind.NewCompiledTable(key.arch, key.ehFrame, key.size)
		v.compiledTables[key] = table
	}
	return unwind.Code{Start: function.Start, Limit: function.Start + function.Size, Table: table, Anonymous: true},
		true
}

// tableOf returns the rules of a file, or nil if it was not found.
func (v *View) tableOf(f *file) *unwind.Table {
	symbols := v.symbolsOf(f)
	if symbols == nil {
		return nil
	}
	return symbols.Rules()
}
