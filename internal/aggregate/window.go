package aggregate

import (
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/profile/timeline"
	"github.com/profpipe/profpipe/wire"
)

// windows divides each recording into equal spans, from its first sample.
type windows struct {
	length  wire.Nanos
	origins *timeline.Origins

	source wire.SourceID
	newest wire.Opt[wire.Nanos] // the start of source's latest window

	untimed, straddling uint64 // rows
}

// of returns the start of a row's window, and whether the row shows that all
// earlier ones are over. A row that comes late makes its window appear twice.
func (w *windows) of(s *wire.Sample) (start wire.Opt[wire.Nanos], closesEarlier bool) {
	if !s.Time.Known {
		w.untimed++
		return start, false
	}
	source, _ := w.origins.Of(s)
	into := w.origins.Into(s, w.length)
	if s.Duration.Value > w.length-into {
		w.straddling++
	}
	start = wire.Some(s.Time.Value - into)
	if w.newest.Known && source == w.source && start.Value <= w.newest.Value {
		return start, false
	}
	w.source, w.newest = source, start
	return start, true
}

// room returns how long the window of a row goes on after its time.
func (w *windows) room(s *wire.Sample) wire.Nanos { return w.length - w.origins.Into(s, w.length) }

func (w *windows) warn(log *diag.Log) {
	if w.untimed > 0 {
		log.Warnf("--window: %s had no time, and went into no window; it was not recorded, "+
			"or an earlier prof-agg dropped it",
			diag.Count(w.untimed, "row"))
	}
	if w.straddling > 0 {
		log.Warnf("--window: %s spanned more than one window, and went into the first; "+
			"use a multiple of the earlier --window",
			diag.Count(w.straddling, "row"))
	}
}
