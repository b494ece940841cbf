package calltree

import (
	"cmp"

	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// profileBuilder makes a Profile of sorted paths.
type profileBuilder struct {
	newPruner func() *pruner
	callees   *builder
	inverted  *spill.Tally
	tokens    []spill.Token // in inverted, of the start of the latest path
	reversed  []spill.Token
}

func newProfileBuilder(newPruner func() *pruner, memory spill.Bytes) *profileBuilder {
	b := &profileBuilder{newPruner: newPruner, inverted: spill.NewTally(shareOf(memory, invertedShare))}
	b.inverted.OnSpill = func() { b.tokens = b.tokens[:0] }
	b.callees = newBuilder(b.newPruner())
	b.callees.functions = newFunctionSums(shareOf(memory, functionsShare))
	return b
}

func (b *profileBuilder) close() {
	if b != nil {
		b.inverted.Close()
		b.callees.functions.moved.Close()
	}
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
