package waits

import (
	"slices"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/profile/eventname"
	"github.com/profpipe/profpipe/wire"
)

// state is what a thread is doing.
type state uint8

const (
	unknown state = iota
	running
	sleeping
	blocked
	runnable
	dead
)

var stateNames = [...]string{sleeping: "sleeping", blocked: "blocked", runnable: "runnable", dead: ""}

// waker is what ended a sleep. Empty strings are unknown.
type waker struct{ name, function string }

// span is a stretch of one thread's time, which becomes a row.
type span struct {
	place
	state        state
	waker        waker
	time, length wire.Nanos
}

// Event returns the derived event that has a name, if there is one.
func Event(name string) (wire.Event, bool) {
	e := wire.Event{Name: name, Unit: wire.UnitNanoseconds, Derived: true}
	e.RunningTime, e.WaitingTime = name == eventname.OnCPU, name == eventname.OffCPU
	return e, e.RunningTime || e.WaitingTime
}

// rowWriter writes spans. It holds them until the reader's own row is written, as any row may end the IDs.
type rowWriter struct {
	job     *ingest.Job
	keeper  *keeper
	pending []span
	events  *wire.Cache[eventIndex, wire.EventID]
	labels  *wire.Memo[labelKey, wire.LabelsID]
	row     wire.Sample
}

type eventIndex uint32

const (
	onCPU eventIndex = iota
	offCPU
)

type labelKey struct {
	recorded wire.LabelsID
	state    state
	waker    waker
}

func newRowWriter(j *ingest.Job) *rowWriter {
	w := &rowWriter{job: j, keeper: newKeeper(j.Out)}
	w.events = wire.NewCache(j.Out.Tables(), func(i eventIndex) wire.EventID {
		event, _ := Event([...]string{onCPU: eventname.OnCPU, offCPU: eventname.OffCPU}[i])
		return j.Out.AddEvent(event)
	})
	w.labels = wire.NewMemo(j.Out.Tables(), w.defineLabels)
	return w
}

func (w *rowWriter) defineLabels(key labelKey) wire.LabelsID {
	labels := []wire.Label{
		{Key: "state", Text: stateNames[key.state]},
		{Key: "waker", Text: key.waker.name},
		{Key: "waker_function", Text: key.waker.function},
	}
	labels = slices.DeleteFunc(labels, func(l wire.Label) bool { return l.Text == "" })
	return w.job.Out.AddLabels(append(labels, w.job.Out.Tables().Labels(key.recorded)...))
}

func (w *rowWriter) add(s span) {
	if s.length > 0 && s.known() {
		w.pending = append(w.pending, s)
	}
}

func (w *rowWriter) flush() error {
	for i := range w.pending {
		s := &w.pending[i]
		w.keeper.renew(&s.place)
		w.row = wire.Sample{
			Thread: s.thread, Stack: s.stack, Labels: s.labels, CPU: s.cpu, Cut: s.cut,
			Time: wire.Some(s.time), Count: wire.Some[uint64](1), Weight: wire.WeightOf(uint64(s.length)),
		}
		if s.state == running {
			w.row.Event = w.events.Get(onCPU)
		} else {
			w.row.Event = w.events.Get(offCPU)
			w.row.Labels = w.labels.Get(labelKey{s.labels, s.state, s.waker})
		}
		if err := w.job.WriteDerived(&w.row); err != nil {
			return err
		}
	}
	w.pending = w.pending[:0]
	return nil
}
