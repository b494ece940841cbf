package pprof

import (
	"slices"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/wire"
)

// rowWriter writes the values of a profile's samples as rows, one for each event.
type rowWriter struct {
	job     *ingest.Job
	source  wire.SourceID
	series  []series
	written []bool // beside series
	events  *wire.Cache[uint32, wire.EventID]
	columns int
	row     wire.Sample
}

// newRowWriter begins a recording.
func newRowWriter(j *ingest.Job, h *header) *rowWriter {
	w := &rowWriter{job: j, series: seriesOf(h)}
	w.written = make([]bool, len(w.series))
	w.source = j.Begin(wire.Source{
		WallTime: wire.Opt[wire.Nanos]{Value: wire.Nanos(h.time), Known: h.time != 0},
		Events:   declare(w.series, h.defaultColumn()),
	})
	j.Account.Add(cost.ParseGaps(h.comments))
	j.Account.Elapsed = wire.Nanos(max(h.duration, 0))
	w.events = wire.NewCache(j.Out.Tables(), func(i uint32) wire.EventID { return j.Out.AddEvent(w.series[i].event) })
	return w
}

// write writes one sample. define gives its row without event and values.
func (w *rowWriter) write(values []int64, define func() (wire.Sample, error)) error {
	w.columns = len(values)
	for i, s := range w.series {
		if values[s.weight] != 0 || s.count != noColumn && values[s.count] != 0 {
			if err := w.writeRow(i, values, define); err != nil {
				return err
			}
		}
	}
	return nil
}

// writeRow defines the sample anew for each row, since writing one may start a new generation.
func (w *rowWriter) writeRow(event int, values []int64, define func() (wire.Sample, error)) (err error) {
	w.row, err = define()
	if err != nil {
		return err
	}
	s := &w.series[event]
	weight := values[s.weight]
	w.row.Event, w.row.Weight = w.events.Get(uint32(event)), wire.WeightOfInt(weight)
	if s.count != noColumn {
		// Samples that were subtracted are samples still: the weight bears the sign.
		count := values[s.count]
		w.row.Count = wire.Some(uint64(max(count, -count)))
		if count != 0 && (count < 0) != (weight < 0) {
			w.job.Log.Repeatf("%s: a sample's count (%d) and %s (%d) differ in sign; "+
				"the count takes the sign of the latter", w.job.Name, count, s.event.Name, weight)
		}
	}
	w.written[event] = true
	return w.job.Write(&w.row)
}

// writeSilentEvents keeps the events whose every value is zero, as in a heap
// profile with nothing in use, with a row on the last sample's stack.
func (w *rowWriter) writeSilentEvents(define func() (wire.Sample, error)) error {
	if w.columns == 0 {
		return nil // there was no sample
	}
	zeros := make([]int64, w.columns)
	for slices.Contains(w.written, false) {
		if err := w.writeRow(slices.Index(w.written, false), zeros, define); err != nil {
			return err
		}
	}
	return nil
}
