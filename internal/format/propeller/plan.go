package propeller

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/profile/branch/blockmap"
	"github.com/profpipe/profpipe/internal/profile/branch/layout"
)

// hotFunction is a function that ran, as it is to be rebuilt.
type hotFunction struct {
	*blockmap.Function
	// blocks holds the entry and then the others that ran, by address.
	blocks []blockmap.BlockIndex
	nodes  []layout.Node // beside blocks
	edges  []layout.Edge
	// module tells it from static functions of the same name, if there are any.
	module string
	// clustered is set if the compiler is told how to order its blocks.
	clustered bool
}

// plan returns the functions that ran, by address, and the calls between them.
func (p *profile) plan() ([]*hotFunction, []layout.Edge, error) {
	flow := p.Flow(p.counts)
	p.binary.WarnOfMisfits(p.Log, flow.Impossible, flow.Ranges)
	indexes := map[blockmap.FunctionIndex]int{}
	for i, runs := range flow.Runs {
		if runs > 0 {
			indexes[p.Blocks[i].Function] = 0
		}
	}
	if len(indexes) == 0 {
		return nil, nil, fmt.Errorf("no recorded branch lies in a function of %s; "+
			"check that it is the build that was recorded", p.Binary)
	}
	var functions []*hotFunction
	for _, f := range slices.Sorted(maps.Keys(indexes)) {
		indexes[f] = len(functions)
		functions = append(functions, &hotFunction{Function: &p.Functions[f], clustered: p.Functions[f].Blocks > 0})
	}

	nodes := map[blockmap.BlockIndex]int{}
	for _, entries := range []bool{true, false} {
		for i, b := range p.Blocks {
			if b.Entry != entries || !b.Entry && flow.Runs[i] == 0 {
				continue
			}
			if index, hot := indexes[b.Function]; hot {
				f := functions[index]
				nodes[blockmap.BlockIndex(i)] = len(f.blocks)
				f.blocks = append(f.blocks, blockmap.BlockIndex(i))
				f.nodes = append(f.nodes, layout.Node{Size: uint64(b.Size), Count: flow.Runs[i]})
			}
		}
	}
	functionOf := func(b blockmap.BlockIndex) int { return indexes[p.Blocks[b].Function] }
	for _, e := range flow.Edges {
		f := functions[functionOf(e.From)]
		f.edges = append(f.edges, layout.Edge{From: nodes[e.From], To: nodes[e.To], Count: e.Count})
	}
	counts := map[[2]int]uint64{}
	for _, e := range flow.Calls {
		counts[[2]int{functionOf(e.From), functionOf(e.To)}] += e.Count
	}
	var calls []layout.Edge
	for pair, count := range counts {
		calls = append(calls, layout.Edge{From: pair[0], To: pair[1], Count: count})
	}
	slices.SortFunc(calls, func(a, b layout.Edge) int { return cmp.Or(a.From-b.From, a.To-b.To) })
	p.tellApart(functions)
	return functions, calls, nil
}

// node returns the size and mean count of the part that ran.
func (f *hotFunction) node() (n layout.Node) {
	executed := 0.0
	for _, b := range f.nodes {
		n.Size += b.Size
		executed += float64(float64(b.Size) * float64(b.Count))
	}
	n.Count = uint64(min(math.Ceil(executed/float64(max(n.Size, 1))), 1<<63))
	return n
}

func (p *profile) writeClusters() error {
	functions, _, err := p.plan()
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(functions, func(f *hotFunction) bool { return f.Blocks > 0 }) {
		return fmt.Errorf("none of the functions that ran in %s has a map of its basic blocks; %s", p.Binary,
			rebuildAdvice)
	}
	p.Out.WriteString("v1\n")
	for _, f := range functions {
		if !f.clustered {
			continue
		}
		if f.module != "" {
			fmt.Fprintf(p.Out, "m %s\n", f.module)
		}
		fmt.Fprintf(p.Out, "f %s\n", strings.Join(words(f.Names), " "))
		separator := "c"
		for _, i := range layout.OrderBlocks(f.nodes, f.edges) {
			fmt.Fprintf(p.Out, "%s%d", separator, p.Blocks[f.blocks[i]].ID)
			separator = " "
		}
		p.Out.WriteByte('\n')
	}
	return nil
}

func (p *profile) writeSymbolOrder() error {
	functions, calls, err := p.plan()
	if err != nil {
		return err
	}
	nodes := make([]layout.Node, len(functions))
	for i, f := range functions {
		nodes[i] = f.node()
	}
	var hot, cold []string
	for _, i := range layout.OrderFunctions(nodes, calls) {
		// The compiler names the cold part after one of the aliases, and the binary does not say which.
		f := functions[i]
		for _, name := range words(f.Names) {
			hot = append(hot, name)
			if f.clustered && len(f.blocks) < f.Blocks {
				cold = append(cold, name+".cold")
			}
		}
	}
	written := map[string]bool{}
	for _, name := range append(hot, cold...) {
		if !written[name] {
			written[name] = true
			fmt.Fprintln(p.Out, name)
		}
	}
	return nil
}
