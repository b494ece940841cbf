package threads

import (
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/ranking"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/spill/sortkey"
	"github.com/profpipe/profpipe/wire"
)

// gather adds each sample to the paths (group, thread) and (group, thread, symbol, address).
func gather(j *render.Job, events *cost.Events, sums *spill.Tally) error {
	tables := j.In.Tables()
	var key sortkey.Key
	groups := spill.NewCache(sums, tables, func(id wire.EventID) spill.Token { return sums.Token(events.Of(id).Key) })
	threads := spill.NewCache(sums, tables, func(id wire.ThreadID) spill.Token {
		thread := tables.Thread(id)
		codeThread(key.Start(), &thread)
		return sums.TokenBytes(key.Bytes())
	})
	var sites []callpath.Site
	leaves := spill.NewCache(sums, tables, func(id wire.FrameID) [2]spill.Token {
		sites = callpath.AppendSites(sites[:0], tables, id)
		symbol := symbolOf(&sites[0])
		codeSymbol(key.Start(), &symbol)
		return [2]spill.Token{sums.TokenBytes(key.Bytes()), sums.Token(addressOf(&sites[0]))}
	})
	var path []spill.Token
	return cost.EachSum(j.In, cost.Keep{Thread: true}, func(s *wire.Sample) error {
		if group, err := events.Add(s); group == nil || err != nil {
			return err
		}
		path = append(path[:0], groups.Get(s.Event), threads.Get(s.Thread))
		if err := sums.Add(spill.TotalsOf(s), path); err != nil {
			return err
		}
		// That may have spilled, so the tokens are looked up anew.
		leaf := leaves.Get(tables.Leaf(s.Stack))
		path = append(path[:0], groups.Get(s.Event), threads.Get(s.Thread), leaf[0], leaf[1])
		return sums.Add(spill.TotalsOf(s), path)
	})
}

// ranked has a section for each thread of one event. The key of a row is its symbol, then its hottest address.
type ranked struct {
	group *cost.Group
	rows  *ranking.Table
	whole wire.Weight // what the shares of threads are of

	measure cost.Measure
	section string
	// The symbol whose addresses are being added up, or "" between symbols.
	symbol      string
	totals      spill.Totals
	hottest     string
	hottestCost wire.Weight
}

// rank reads the job's input. The caller closes the result's rows.
func rank(j *render.Job) (*ranked, error) {
	events, sums := cost.NewEvents(j.Query()), spill.NewTally(j.Memory/2)
	defer sums.Close()
	if err := gather(j, events, sums); err != nil {
		return nil, err
	}
	j.In.Release()
	group, err := events.One()
	if err != nil {
		return nil, err
	}
	r := &ranked{group: group, measure: j.Measure, rows: ranking.New(j.Memory / 2)}
	err = sums.Each(func(path []string, _ int, totals spill.Totals) error {
		switch {
		case path[0] != group.Key:
			return nil
		case len(path) == 2:
			return r.beginThread(path[1], totals)
		}
		return r.addAddress(path[2], path[3], totals)
	})
	if err == nil {
		err = r.endSymbol()
	}
	if err != nil {
		r.rows.Close()
		return nil, err
	}
	return r, nil
}

func (r *ranked) beginThread(thread string, totals spill.Totals) (err error) {
	if err := r.endSymbol(); err != nil {
		return err
	}
	var key sortkey.Key
	s := section{r.measure.Of(totals), thread, totals}
	s.code(&key)
	r.section = string(key.Bytes())
	r.whole, err = r.whole.Add(s.cost.Abs())
	return err
}

func (r *ranked) addAddress(symbol, address string, totals spill.Totals) error {
	if symbol != r.symbol {
		if err := r.endSymbol(); err != nil {
			return err
		}
	}
	if cost := r.measure.Of(totals); r.symbol == "" || cost.Compare(r.hottestCost) > 0 {
		r.symbol, r.hottest, r.hottestCost = symbol, address, cost
	}
	return r.totals.Add(totals)
}

func (r *ranked) endSymbol() error {
	if r.symbol == "" {
		return nil
	}
	row := ranking.Row{Costs: [2]wire.Weight{r.measure.Of(r.totals)}, Key: r.symbol + r.hottest, Totals: r.totals}
	r.symbol, r.totals = "", spill.Totals{}
	return r.rows.Add(r.section, row, row.Costs[0])
}
