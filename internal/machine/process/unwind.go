package process

import (
	"maps"
	"slices"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/machine/symbolize"
	"github.com/profpipe/profpipe/internal/machine/unwind"
	"github.com/profpipe/profpipe/wire"
)

// unwinding is the part of a View that finds callers in copies of stacks.
type unwinding struct {
	unwinder unwind.Unwinder
	found    []unwind.Frame
	roles    []Role // by frame
	rules    map[*symbolize.Object]*rules
	missing  map[string]bool // files for want of which a stack was cut short
}

// AppendUnwound appends the user frames of the present sample, and reports whether they reach the root.
func (v *View) AppendUnwound(frames []wire.FrameID, s *unwind.Sample) ([]wire.FrameID, bool) {
	var stop unwind.Stop
	v.found, stop = v.unwinder.Append(v.found[:0], s, (*codeSpace)(v))
	for _, f := range v.found {
		frames = append(frames, v.Frame(f.Address, wire.ModeUser, f.Return))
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
	table := v.tableOf(r.file)
	return unwind.Code{
		Start: r.start, Limit: r.limit, Offset: r.offset,
		Table: table, Anonymous: r.file.nature != onDisk && table == nil,
	}
}

// tableOf returns the rules of a file, or nil if it was not found.
func (v *View) tableOf(f *file) *unwind.Table {
	if f.rules == nil {
		f.rules = v.rulesOf(v.locate(f).symbols)
	}
	return f.rules.table
}

func (u *unwinding) rulesOf(o *symbolize.Object) *rules {
	if u.rules[o] == nil {
		if u.rules == nil {
			u.rules = map[*symbolize.Object]*rules{}
		}
		u.rules[o] = new(rules)
		if o != nil && o.ELF() != nil {
			u.rules[o].table = unwind.NewTable(o.ELF(), o.DebugELF)
		}
	}
	return u.rules[o]
}
