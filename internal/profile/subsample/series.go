package subsample

import (
	"math"
	"math/rand/v2"
	"slices"
)

// Series is the rows of one group of events.
type Series struct {
	Rows  []Row
	Exact bool // no row was merged

	// step is the cost that light rows are merged up to. A row that costs as much is kept by itself.
	step float64
	// strata holds, for each class, the rows that have been merged so far and do not yet reach the step.
	strata [classes]Row
	random *rand.PCG
	// dropped is set if even a few of its rows took too much room.
	dropped bool
}

// Rows of different classes are never merged, so that each class keeps its total.
const (
	running = iota
	waiting
	negative
	classes
)

func (r *Row) class() int {
	switch {
	case r.Cost < 0:
		return negative
	case r.Waiting:
		return waiting
	}
	return running
}

// newSeries has a fixed seed, so that the same stream always gives the same page.
func newSeries() *Series { return &Series{Exact: true, random: rand.NewPCG(1, 1)} }

// add adds a row whose cost is not zero.
func (s *Series) add(row *Row) {
	if math.Abs(row.Cost) >= s.step {
		s.Rows = append(s.Rows, *row)
		return
	}
	stratum := &s.strata[row.class()]
	cost := stratum.Cost + row.Cost
	// Taking every n-th row instead would favour one of the threads or CPUs that take turns.
	chance := float64(s.random.Uint64()>>11) / (1 << 53)
	if chance*math.Abs(cost) < math.Abs(row.Cost) {
		*stratum = *row
	}
	stratum.Cost = cost
	if math.Abs(stratum.Cost) >= s.step {
		s.close(stratum)
	}
}

func (s *Series) close(stratum *Row) {
	if stratum.Cost != 0 {
		stratum.Merged = true
		s.Rows = append(s.Rows, *stratum)
	}
	*stratum = Row{}
}

func (s *Series) closeAll() {
	for class := range s.strata {
		s.close(&s.strata[class])
	}
}

// thin merges at least the lighter half of the rows in pairs. The step follows the
// median and not the mean, so that a few long waits do not crowd out the rest.
func (s *Series) thin() {
	const probes = 255
	rows := s.Rows
	costs := make([]float64, probes)
	for i := range costs {
		costs[i] = math.Abs(rows[s.random.Uint64()%uint64(len(rows))].Cost)
	}
	slices.Sort(costs)
	s.step = max(s.step, 2*costs[probes/2])
	s.Exact = false
	s.Rows = rows[:0] // each row that is read gives at most one
	for i := range rows {
		s.add(&rows[i])
	}
}

// each visits the rows, and those that stand for the unfinished strata.
func (s *Series) each(visit func(*Row)) {
	for i := range s.Rows {
		visit(&s.Rows[i])
	}
	for class := range s.strata {
		if s.strata[class].Cost != 0 {
			visit(&s.strata[class])
		}
	}
}
