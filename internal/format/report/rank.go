package report

import (
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/ranking"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/spill/sortkey"
	"github.com/profpipe/profpipe/wire"
)

// ranked holds the rows of a report, in their order.
type ranked struct {
	*render.Job
	options Options
	fields  *fields
	groups  []*cost.Group
	// rows has a section for each group, keyed by its place. A row's key is its sample cells and then its site cells.
	rows *ranking.Table
}

type row struct {
	group int // its place in ranked.groups
	// place counts from 0 through the rows of the group, of which there are groupRows.
	place, groupRows int
	whole            wire.Weight // what the group's shares are of

	self, total wire.Weight // in the job's measure
	samples     wire.Opt[uint64]
	cells       []string
}

// rank reads the job's input. The caller closes the result's rows.
func rank(j *render.Job, o Options) (*ranked, error) {
	r := &ranked{Job: j, options: o, fields: newFields(j.In.Tables(), o.By), rows: ranking.New(j.Memory / 2)}
	events := cost.NewEvents(j.Query())
	sums, err := gather(j, r.fields, events)
	if err != nil {
		return nil, err
	}
	defer sums.Close()
	r.groups, err = events.All()
	if err == nil && len(r.groups) > 0 {
		r.fields.warnOfMissing(o.By, j.Log)
		err = r.fill(sums)
	}
	if err != nil {
		r.rows.Close()
		return nil, err
	}
	return r, nil
}

func (r *ranked) fill(sums *spill.Tally) error {
	sections := map[string]string{}
	for i, group := range r.groups {
		var key sortkey.Key
		place := uint32(i)
		sortkey.Number(&key, &place)
		sections[group.Key] = string(key.Bytes())
	}
	var self spill.Totals
	return sums.Each(func(path []string, _ int, totals spill.Totals) error {
		section, shown := sections[path[0]]
		if !shown {
			return nil
		}
		if path[3] == selfSum {
			self = totals
			return nil
		}
		row := ranking.Row{Totals: self}
		key := sortkey.Read(path[1] + path[2])
		sortkey.Signed(key, &row.Before)
		sortkey.Rest(key, &row.Key)
		row.Costs[0], row.Costs[1] = r.inSortOrder(r.Measure.Of(self), r.Measure.Of(totals))
		self = spill.Totals{}
		return r.rows.Add(section, row, r.Measure.Of(row.Totals))
	})
}

// inSortOrder swaps self and total cost under --sort total, and so also swaps them back.
func (r *ranked) inSortOrder(a, b wire.Weight) (first, second wire.Weight) {
	if r.options.SortTotal {
		return b, a
	}
	return a, b
}

// each visits the rows that limit shows, group by group. The row is reused.
func (r *ranked) each(limit ranking.Limit, visit func(*row) error) error {
	var v row
	return r.rows.Each(limit, func(section *ranking.Section, place int, ranked *ranking.Row) error {
		var groupPlace uint32
		sortkey.Number(sortkey.Read(section.Key), &groupPlace)
		group := r.groups[groupPlace]
		v = row{group: int(groupPlace), place: place, groupRows: section.Rows, whole: section.Whole, cells: v.cells[:0]}
		if base := r.Measure.Of(group.Base); base.Sign() != 0 {
			v.whole = base
		}
		v.self, v.total = r.inSortOrder(ranked.Costs[0], ranked.Costs[1])
		v.samples = wire.Opt[uint64]{Value: ranked.Totals.Count, Known: !group.Totals.Uncounted}
		key := sortkey.Read(ranked.Key)
		sortkey.List(key, &v.cells, sortkey.Text)
		ofSite := v.cells[len(v.cells):]
		sortkey.List(key, &ofSite, sortkey.Text)
		v.cells = append(v.cells, ofSite...)
		return visit(&v)
	})
}
