package propeller

import (
	"cmp"
	"debug/dwarf"
	"slices"
	"sort"
	"strings"
	"sync"

	"github.com/profpipe/profpipe/internal/branch"
	"github.com/profpipe/profpipe/internal/branch/blockmap"
)

// tellApart names the source file of each function that shares a name. Where that
// does not single it out, clang would reorder the wrong function too, or stop at
// a name listed twice, so it is left as it is.
func (p *profile) tellApart(functions []*hotFunction) {
	namesakes := map[string][]*blockmap.Function{}
	for _, f := range functions {
		for _, name := range f.Names {
			namesakes[name] = nil
		}
	}
	for i := range p.Functions {
		f := &p.Functions[i]
		for _, name := range f.Names {
			if list, hot := namesakes[name]; hot && f.Blocks > 0 {
				namesakes[name] = append(list, f)
			}
		}
	}
	units := sync.OnceValue(func() unitList { return readUnits(p.binary) })
	for _, f := range functions {
		for _, name := range f.Names {
			for _, other := range namesakes[name] {
				if other == f.Function || !f.clustered {
					continue
				}
				f.module = units().nameAt(f.Start)
				if f.module == "" || f.module != branch.Word(f.module) || f.module == units().nameAt(other.Start) {
					f.clustered = false
					p.Log.Repeatf("leaving the blocks of %s as they are, since another function has its name; build with -g or -funique-internal-linkage-names", name)
				}
			}
		}
	}
}

// unitList holds the code ranges of the compilation units, by address.
type unitList []unitRange

type unitRange struct {
	start, end branch.Address
	name       string
}

// readUnits returns what it can: a function in no unit gets the warning above.
func readUnits(binary *branch.Binary) (units unitList) {
	data, err := binary.ELF.DWARF()
	if err != nil {
		return nil
	}
	for r := data.Reader(); ; r.SkipChildren() {
		unit, err := r.Next()
		if unit == nil || err != nil {
			break
		}
		name, _ := unit.Val(dwarf.AttrName).(string)
		ranges, _ := data.Ranges(unit)
		for _, span := range ranges {
			units = append(units, unitRange{branch.Address(span[0]), branch.Address(span[1]), strings.TrimPrefix(name, "./")})
		}
	}
	slices.SortStableFunc(units, func(a, b unitRange) int { return cmp.Compare(a.start, b.start) })
	return units
}

func (u unitList) nameAt(a branch.Address) string {
	if i := sort.Search(len(u), func(i int) bool { return u[i].start > a }) - 1; i >= 0 && a < u[i].end {
		return u[i].name
	}
	return ""
}
