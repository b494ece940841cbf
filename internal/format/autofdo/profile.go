package autofdo

import (
	"bufio"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/profile/branch"
)

// place is a spot in a function's source.
type place struct {
	offset        uint16 // in lines from the function's start
	discriminator uint32
}

func (p place) compare(q place) int {
	return cmp.Or(cmp.Compare(p.offset, q.offset), cmp.Compare(p.discriminator, q.discriminator))
}

func (p place) String() string {
	if p.discriminator == 0 {
		return fmt.Sprint(p.offset)
	}
	return fmt.Sprintf("%d.%d", p.offset, p.discriminator)
}

// line is the counts of one place.
type line struct {
	count uint64
	calls map[string]uint64 // by callee
}

// site is a function and, if it was inlined, the place of the call.
type site struct {
	place
	name string
}

// function is the profile of a function, or of one inlined copy of it. The
// root has no counts of its own, and holds the functions of the binary.
type function struct {
	total, head uint64
	lines       map[place]*line
	inlined     map[site]*function
}

func newFunction() *function {
	return &function{lines: map[place]*line{}, inlined: map[site]*function{}}
}

func (f *function) callee(s site) *function {
	if f.inlined[s] == nil {
		f.inlined[s] = newFunction()
	}
	return f.inlined[s]
}

func (f *function) line(p place) *line {
	if f.lines[p] == nil {
		f.lines[p] = &line{}
	}
	return f.lines[p]
}

// sites returns the callees in the order given, without those that every source
// file has under one name: the compiler would apply their sum to each.
func (f *function) sites(order func(a, b site) int) []site {
	return slices.DeleteFunc(slices.SortedFunc(maps.Keys(f.inlined), order), func(s site) bool {
		return strings.HasPrefix(s.name, "__cxx_global_var_init") || strings.HasPrefix(s.name, "__tls_init")
	})
}

// writeProfile writes the functions of the root, hottest first.
func writeProfile(out *bufio.Writer, root *function) {
	for _, s := range root.sites(func(a, b site) int {
		return cmp.Or(cmp.Compare(root.inlined[b].total, root.inlined[a].total), strings.Compare(a.name, b.name))
	}) {
		f := root.inlined[s]
		fmt.Fprintf(out, "%s:%d:%d\n", branch.Word(s.name), f.total, f.head)
		f.writeBody(out, " ")
	}
}

func (f *function) writeBody(out *bufio.Writer, indent string) {
	for _, p := range slices.SortedFunc(maps.Keys(f.lines), place.compare) {
		l := f.lines[p]
		fmt.Fprintf(out, "%s%v: %d", indent, p, l.count)
		for _, callee := range slices.SortedFunc(maps.Keys(l.calls), func(a, b string) int {
			return cmp.Or(cmp.Compare(l.calls[b], l.calls[a]), strings.Compare(a, b))
		}) {
			fmt.Fprintf(out, " %s:%d", branch.Word(callee), l.calls[callee])
		}
		out.WriteByte('\n')
	}
	for _, s := range f.sites(func(a, b site) int {
		return cmp.Or(a.compare(b.place), strings.Compare(a.name, b.name))
	}) {
		fmt.Fprintf(out, "%s%v: %s:%d\n", indent, s.place, branch.Word(s.name), f.inlined[s].total)
		f.inlined[s].writeBody(out, indent+" ")
	}
}
