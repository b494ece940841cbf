package speedscope

import (
	"errors"
	"math"

	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/wire"
)

// scale says how wide samples are.
type scale struct {
	unit    string // one of the schema's
	perUnit float64
	weigh   func(*sample) wire.Weight // in 1/perUnit of the unit
}

func chooseScale(j *render.Job, g *cost.Group, samples *timeline) (scale, error) {
	byWeight := scale{"none", 1, func(s *sample) wire.Weight { return j.Measure.Of(s.totals) }}
	rows := samples.traits[g]
	if rows == nil {
		return byWeight, nil
	}
	if g.Negative && (j.Measure == cost.ByPeriod || g.Totals.Uncounted) {
		return scale{},
			errors.New("speedscope cannot show negative weights, which this profile has; --format flamegraph can")
	}
	unit := j.Measure.Unit(g)
	perSecond, isTime := map[string]float64{wire.UnitNanoseconds: 1e9, "microseconds": 1e6, "milliseconds": 1e3,
		"seconds": 1}[unit]
	switch {
	case isTime && !rows.untimed:
		return scale{"seconds", perSecond, byWeight.weigh}, nil
	case isTime || unit == "bytes":
		return scale{unit, 1, byWeight.weigh}, nil
	case rows.untimed || j.Measure == cost.ByCount || j.WeightField != "":
		return byWeight, nil
	}

	// The weights are no times, so those have to come from how often samples were taken.
	var interval uint64
	if g.Event.Frequency > 0 {
		interval = 1e9 / g.Event.Frequency
	} else if !rows.merged {
		var gaps histogram
		if err := samples.each(g, gaps.add); err != nil {
			return scale{}, err
		}
		interval = gaps.median()
	}
	if interval == 0 {
		return byWeight, nil
	}
	if !g.Event.RunningTime {
		j.Log.Notef("%s is not known to measure running time, so the seconds only reflect the spacing of its "+
			"samples; --weight count shows their number", g.Event.Name)
	}
	return scale{"seconds", 1e9, func(s *sample) wire.Weight {
		// After a longer gap the thread has not been running, and the sample stands for one interval only.
		if !rows.merged && s.gap > 0 && s.gap <= interval+interval/2 {
			return wire.WeightOf(s.gap)
		}
		return wire.WeightOf(interval * max(s.totals.Count, 1))
	}}, nil
}

// histogram counts the gaps between samples, in buckets about 4% wide.
type histogram struct {
	counts [64*bucketsPerDoubling + 1]uint64
	sums   [64*bucketsPerDoubling + 1]float64
	count  uint64
}

const bucketsPerDoubling = 16

func (h *histogram) add(s *sample) error {
	if s.gap > 0 {
		bucket := int(math.Log2(float64(s.gap)) * bucketsPerDoubling)
		h.counts[bucket]++
		h.sums[bucket] += float64(s.gap)
		h.count++
	}
	return nil
}

// median returns the mean of the bucket that holds the lower median, or 0 if there are no gaps.
func (h *histogram) median() uint64 {
	var seen uint64
	for bucket, n := range h.counts {
		seen += n
		if n > 0 && 2*seen >= h.count {
			return uint64(math.Round(h.sums[bucket] / float64(n)))
		}
	}
	return 0
}
