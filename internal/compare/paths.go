package compare

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/profpipe/profpipe/internal/compare/match"
	"github.com/profpipe/profpipe/internal/compare/runs"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// Path is a busy call path, with its costs in the event's unit, for the work or the total of the base's average run.
type Path struct {
	Functions []runs.NameID // from the root, as indexes into [Result.Functions]
	Base, New float64
}

// Functions returns all functions, in order of name.
func (r *Result) Functions() []match.Function { return r.functions }

// EachPath visits the distinct paths of both sides in order, using about so much memory. The Path is reused.
// Paths have no way to say that a rename is only a guess, so they keep the old names, but for those of programs.
func (r *Result) EachPath(memory spill.Bytes, visit func(*Path) error) error {
	tally := spill.NewTally(memory)
	defer tally.Close()
	weights, err := r.tallyPaths(tally)
	if err != nil {
		return err
	}
	var p Path
	var functions []functionID
	err = tally.Each(func(keys []string, _ int, totals spill.Totals) error {
		functions = functions[:0]
		for _, key := range keys[:len(keys)-1] {
			functions = append(functions, functionID(binary.BigEndian.Uint32([]byte(key[1:]))))
		}
		if p.Functions != nil && !slices.Equal(functions, p.Functions) {
			if err := visit(&p); err != nil {
				return err
			}
			p.Base, p.New = 0, 0
		}
		p.Functions = append(p.Functions[:0], functions...)
		run := int(binary.BigEndian.Uint32([]byte(keys[len(keys)-1][1:])))
		if amount := totals.Weight.Float64() * weights[run]; run < r.Base.Runs {
			p.Base += amount
		} else {
			p.New += amount
		}
		return nil
	})
	if err != nil || p.Functions == nil {
		return err
	}
	return visit(&p)
}

// A path of the tally is its functions and then its run, which keeps the sums exact until they are scaled.
// Runs sort before functions, so that all the runs of a path come together.
const (
	runKey byte = iota
	functionKey
)

func tallyKey(kind byte, index int) string {
	return string(binary.BigEndian.AppendUint32([]byte{kind}, uint32(index)))
}

// tallyPaths returns, for each run, what its costs are to be multiplied by.
func (r *Result) tallyPaths(tally *spill.Tally) (weights []float64, err error) {
	toEvent := 1.0
	if r.Base.Cost > 0 {
		toEvent = r.Base.Busy / r.Base.Cost
	}
	tokens := spill.NewSlice[wire.Opt[spill.Token]](tally)
	var keys []spill.Token
	for _, s := range r.sides {
		for i, run := range s.Runs {
			last := tallyKey(runKey, len(weights))
			weights = append(weights, s.scales[i]*toEvent/float64(len(s.Runs)))
			run.Event().EachPath(nil, func(names []runs.NameID, _ int, c runs.Cost) {
				keys = keys[:0]
				for depth, name := range names {
					id := s.stated[name]
					if depth == 0 && len(names) > 1 {
						id = s.to[name]
					}
					token := tokens.At(int(id))
					if !token.Known {
						*token = wire.Some(tally.Token(tallyKey(functionKey, int(id))))
					}
					keys = append(keys, token.Value)
				}
				keys = append(keys, tally.Token(last))
				weight, tooLarge := wire.ParseWeight(Decimal(c.Amount))
				err = cmp.Or(err, tooLarge, tally.Add(spill.Totals{Weight: weight}, keys))
			})
		}
	}
	return weights, cmp.Or(err, r.sides.err())
}

// Decimal writes a cost to the six places of a weight.
func Decimal(cost float64) string {
	if whole := int64(cost); float64(whole) == cost {
		return strconv.FormatInt(whole, 10)
	}
	return strings.TrimSuffix(strings.TrimRight(strconv.FormatFloat(cost, 'f', 6, 64), "0"), ".")
}
