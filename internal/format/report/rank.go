package report

import (
	"errors"
	"slices"

	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/spill/sortkey"
	"github.com/profpipe/profpipe/wire"
)

// ranking holds the rows of a report, in their order.
type ranking struct {
	*render.Job
	options Options
	fields  *fields
	groups  []*cost.Group
	counts  map[string]int // of rows, by group
	// wholes is what shares are of: the rows' self costs by their magnitudes, which in a difference do not cancel.
	wholes map[string]wire.Weight
	// rows has the paths (group, costs, sample cells, site cells), with the self totals.
	rows *spill.Tally
}

type row struct {
	self, total wire.Weight // in the job's measure
	samples     wire.Opt[uint64]
	cells       []string
}

// rank reads the job's input. The caller closes the ranking's rows.
func rank(j *render.Job, o Options) (*ranking, error) {
	r := &ranking{Job: j, options: o, fields: newFields(o.By), counts: map[string]int{}, wholes: map[string]wire.Weight{}, rows: spill.NewTally(j.Memory / 2)}
	events := cost.NewEvents(j.Query())
	sums, err := gather(j, r.fields, events)
	if err != nil {
		return nil, err
	}
	defer sums.Close()
	if r.groups, err = events.All(); err != nil {
		return nil, err
	}
	r.warnOfMissingFields()
	var key sortkey.Key
	var self spill.Totals
	err = sums.Each(func(path []string, _ int, totals spill.Totals) (err error) {
		if path[3] == selfSum {
			self = totals
			r.wholes[path[0]], err = r.wholes[path[0]].Add(j.Measure.Of(self).Abs())
			return err
		}
		own := self
		self = spill.Totals{}
		r.codeCosts(key.Start(), &row{self: j.Measure.Of(own), total: j.Measure.Of(totals)})
		r.counts[path[0]]++
		return r.rows.AddStrings(own, path[0], string(key.Bytes()), path[1], path[2])
	})
	if err != nil {
		r.rows.Close()
		return nil, err
	}
	for _, group := range r.groups {
		if base := j.Measure.Of(group.Base); base.Sign() != 0 {
			r.wholes[group.Key] = base
		}
	}
	return r, nil
}

func (r *ranking) codeCosts(k *sortkey.Key, v *row) {
	first, second := &v.self, &v.total
	if r.options.SortTotal {
		first, second = second, first
	}
	sortkey.Descending(k, first)
	sortkey.Descending(k, second)
}

func (r *ranking) warnOfMissingFields() {
	for _, field := range r.options.By {
		switch {
		case len(r.groups) == 0 || r.fields.seen[field]:
		case field == rowkey.Line:
			r.Log.Warnf("--by line: no frame has a line number; run prof-sym first, on binaries built with -g")
		case slices.Contains(r.fields.ofSample, field):
			r.Log.Warnf("%s", field.Missing())
		}
	}
}

var errEnough = errors.New("enough rows")

// each visits the rows of a group; only the first limit, if that is positive.
func (r *ranking) each(group *cost.Group, limit int, visit func(*row) error) error {
	var v row
	visited := 0
	err := r.rows.Each(func(path []string, _ int, self spill.Totals) error {
		if path[0] > group.Key || limit > 0 && visited == limit {
			return errEnough
		} else if path[0] < group.Key {
			return nil
		}
		visited++
		r.codeCosts(sortkey.Read(path[1]), &v)
		v.samples, v.cells = wire.Opt[uint64]{Value: self.Count, Known: !group.Totals.Uncounted}, v.cells[:0]
		sortkey.List(sortkey.Read(path[2]), &v.cells, sortkey.Text)
		ofSite := v.cells[len(v.cells):]
		sortkey.List(sortkey.Read(path[3]), &ofSite, sortkey.Text)
		v.cells = append(v.cells, ofSite...)
		return visit(&v)
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}
