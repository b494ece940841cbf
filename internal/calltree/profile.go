package calltree

import (
	"cmp"

	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// Profile holds three views of the same paths. Each is summed from all of them
// and pruned by itself, so what one folds away does not falsify another.
type Profile struct {
	Callees Tree // from the roots of the stacks
	Callers Tree // from the sampled functions
	// Functions has every function, inlined or not, as a child of the root.
	// Their totals overlap; recursion counts once.
	Functions Tree
	// Compared is set if the costs have two sides.
	Compared bool
}

// profileNodes bounds each view, summed over a page's events, so that the page stays within about 5 MB.
const profileNodes = 70_000

// The shares of the memory, in twentieths. The rest is for the functions' map, and for the trees.
const (
	pathsShare     = 8
	invertedShare  = 8
	functionsShare = 1
	treeShare      = 3 // each, where --min-share asks for more than profileNodes
)

func shareOf(memory spill.Bytes, twentieths spill.Bytes) spill.Bytes { return memory / 20 * twentieths }

// profileBuilder makes a Profile of sorted paths.
type profileBuilder struct {
	newPruner func() *pruner
	callees   *builder
	inverted  *spill.Tally
	tokens    []spill.Token // in inverted, of the start of the latest path
	reversed  []spill.Token
}

func newProfileBuilder(limits limits, total float64, memory spill.Bytes) *profileBuilder {
	b := &profileBuilder{
		newPruner: func() *pruner { return newPruner(limits, total, shareOf(memory, treeShare)) },
		inverted:  spill.NewTally(shareOf(memory, invertedShare)),
	}
	b.inverted.OnSpill = func() { b.tokens = b.tokens[:0] }
	b.callees = newBuilder(b.newPruner())
	b.callees.functions = newFunctionSums(shareOf(memory, functionsShare))
	return b
}

func (b *profileBuilder) close() {
	b.inverted.Close()
	b.callees.functions.moved.Close()
}

// add takes a path as a Tally gives it.
func (b *profileBuilder) add(path []string, shared int, weight wire.Weight) error {
	path, cost := splitCost(path, weight)
	if err := cmp.Or(b.callees.add(path, shared, cost), b.callees.functions.moveIfFull()); err != nil {
		return err
	}
	b.tokens = b.tokens[:min(shared, len(b.tokens))]
	for _, key := range path[len(b.tokens):] {
		b.tokens = append(b.tokens, b.inverted.Token(key))
	}
	b.reversed = b.reversed[:0]
	for i := len(b.tokens) - 1; i >= 0; i-- {
		b.reversed = append(b.reversed, b.tokens[i])
	}
	if cost.Base > 0 {
		b.reversed = append(b.reversed, b.inverted.Token(baseMark))
	}
	return b.inverted.Add(spill.Totals{Weight: weight.Abs()}, b.reversed)
}

func (b *profileBuilder) finish() (p *Profile, err error) {
	p = new(Profile)
	if p.Callees, err = b.callees.finish(); err != nil {
		return nil, err
	}
	if p.Functions, err = b.callees.functions.finish(b.newPruner(), p.Callees.Total()); err != nil {
		return nil, err
	}
	callers := newBuilder(b.newPruner())
	err = b.inverted.Each(func(path []string, shared int, totals spill.Totals) error {
		path, cost := splitCost(path, totals.Weight)
		return callers.add(path, shared, cost)
	})
	if err != nil {
		return nil, err
	}
	p.Callers, err = callers.finish()
	return p, err
}
