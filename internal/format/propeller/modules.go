package propeller

import (
	"strings"

	"github.com/profpipe/profpipe/internal/profile/branch"
	"github.com/profpipe/profpipe/internal/profile/branch/blockmap"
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
	for _, f := range functions {
		for _, name := range f.Names {
			for _, other := range namesakes[name] {
				if other == f.Function || !f.clustered {
					continue
				}
				f.module = p.moduleOf(f.Function)
				if f.module == "" || f.module != branch.Word(f.module) || f.module == p.moduleOf(other) {
					f.clustered = false
					p.Log.Repeatf("leaving the blocks of %s as they are, since another function has its name; "+
						"build with -g or -funique-internal-linkage-names", name)
				}
			}
		}
	}
}

// moduleOf returns the name of a function's source file as clang compares it, or "".
func (p *profile) moduleOf(f *blockmap.Function) string {
	return strings.TrimPrefix(p.binary.UnitName(uint64(f.Start)), "./")
}
