package threads

import (
	"cmp"

	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/spill/sortkey"
	"github.com/profpipe/profpipe/wire"
)

// gather adds each sample to the paths (group, thread) and (group, thread, symbol, address).
func gather(j *render.Job, events *cost.Events, sums *spill.Tally) error {
	tables := j.In.Tables()
	var key sortkey.Key
	groups := wire.NewCache(tables, func(id wire.EventID) spill.Token { return sums.Token(events.Of(id).Key) })
	threads := wire.NewCache(tables, func(id wire.ThreadID) spill.Token {
		thread := tables.Thread(id)
		codeThread(key.Start(), &thread)
		return sums.TokenBytes(key.Bytes())
	})
	var sites []callpath.Site
	leaves := wire.NewCache(tables, func(id wire.FrameID) [2]spill.Token {
		sites = callpath.AppendSites(sites[:0], tables, id)
		symbol := symbolOf(&sites[0])
		codeSymbol(key.Start(), &symbol)
		return [2]spill.Token{sums.TokenBytes(key.Bytes()), sums.Token(addressOf(&sites[0]))}
	})
	sums.OnSpill = func() {
		groups.Reset()
		threads.Reset()
		leaves.Reset()
	}
	var path []spill.Token
	return cost.EachSum(j.In, cost.Keep{Thread: true}, func(s *wire.Sample) error {
		if group, err := events.Add(s); group == nil || err != nil {
			return err
		}
		path = append(path[:0], groups.Get(s.Event), threads.Get(s.Thread))
		if err := sums.Add(spill.TotalsOf(s), path); err != nil {
			return err
		}
		var frame wire.FrameID
		if stack := tables.Stack(s.Stack); len(stack) > 0 {
			frame = stack[0]
		}
		// That may have spilled, so the tokens are looked up anew.
		leaf := leaves.Get(frame)
		path = append(path[:0], groups.Get(s.Event), threads.Get(s.Thread), leaf[0], leaf[1])
		return sums.Add(spill.TotalsOf(s), path)
	})
}

// rank reads the job's input, and returns the paths (thread) and (thread, symbol, its hottest
// address) of its one event, in their order. What their shares are of comes before them, as
// (wholeMark) and (thread, wholeMark). The caller closes the Tally.
func rank(j *render.Job) (*cost.Group, *spill.Tally, error) {
	events, sums := cost.NewEvents(j.Query()), spill.NewTally(j.Memory/2)
	defer sums.Close()
	if err := gather(j, events, sums); err != nil {
		return nil, nil, err
	}
	group, err := events.One()
	if err != nil {
		return nil, nil, err
	}
	r := ranker{measure: j.Measure, ranked: spill.NewTally(j.Memory / 2)}
	err = sums.Each(func(path []string, _ int, totals spill.Totals) error {
		if path[0] != group.Key {
			return nil
		}
		return r.add(path[1:], totals)
	})
	if err == nil {
		err = r.endSymbol()
	}
	if err != nil {
		r.ranked.Close()
		return nil, nil, err
	}
	return group, r.ranked, nil
}

// wholeMark sorts before every rank.
const wholeMark = ""

// magnitude is a row's part of a whole: in a difference, gains and losses must not cancel.
func magnitude(w wire.Weight) spill.Totals { return spill.Totals{Weight: w.Abs()} }

// ranker adds up the addresses of each symbol.
type ranker struct {
	measure cost.Measure
	ranked  *spill.Tally
	thread  string // with its rank

	symbol         string // empty between symbols
	totals         spill.Totals
	hottest        string
	hottestMeasure wire.Weight
}

func (r *ranker) add(path []string, totals spill.Totals) error {
	if len(path) == 1 || path[1] != r.symbol {
		if err := r.endSymbol(); err != nil {
			return err
		}
	}
	measure := r.measure.Of(totals)
	if len(path) == 1 {
		r.thread = withRank(measure, path[0])
		return cmp.Or(r.ranked.AddStrings(totals, r.thread), r.ranked.AddStrings(magnitude(measure), wholeMark))
	}
	if r.symbol == "" || measure.Compare(r.hottestMeasure) > 0 {
		r.symbol, r.hottest, r.hottestMeasure = path[1], path[2], measure
	}
	return r.totals.Add(totals)
}

func (r *ranker) endSymbol() error {
	if r.symbol == "" {
		return nil
	}
	measure := r.measure.Of(r.totals)
	err := cmp.Or(r.ranked.AddStrings(r.totals, r.thread, withRank(measure, r.symbol), r.hottest), r.ranked.AddStrings(magnitude(measure), r.thread, wholeMark))
	r.symbol, r.totals = "", spill.Totals{}
	return err
}
