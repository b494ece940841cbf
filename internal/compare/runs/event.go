package runs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/profile/cost"
)

// KeepOneEvent leaves each run with the event to compare as its only one: of
// those that all runs have, the one with the most samples. It refuses runs that cannot be compared.
func KeepOneEvent(all []*Run, measure cost.Measure, log *diag.Log) error {
	for _, r := range all {
		if err := r.check(); err != nil {
			return fmt.Errorf("%s: %w", r.Name, err)
		}
	}
	shared := slices.Clone(all[0].Events)
	for _, r := range all[1:] {
		if shared = slices.DeleteFunc(shared, func(e *Event) bool { return r.event(e.Key) == nil }); len(shared) == 0 {
			return fmt.Errorf("the runs must have the same event and unit, but %s has %s and %s has %s; --event can match two spellings of one event",
				all[0].Name, describe(all[0].Events), r.Name, describe(r.Events))
		}
	}
	key := slices.MaxFunc(shared, func(a, b *Event) int {
		return cmp.Or(a.Totals.Samples().Compare(b.Totals.Samples()), cmp.Compare(b.Key, a.Key))
	}).Key
	var others []*Event
	var sums []string
	for _, r := range all {
		kept := r.event(key)
		if err := kept.check(measure); err != nil {
			return fmt.Errorf("%s: %w", r.Name, err)
		}
		if sum := diag.List(kept.Names(), 10); len(kept.Names()) > 1 && !slices.Contains(sums, sum) {
			sums = append(sums, sum)
			log.Notef("adding up the events %s, as in %s", sum, r.Name)
		}
		for _, e := range r.Events {
			if e != kept && !slices.ContainsFunc(others, func(o *Event) bool { return o.Key == e.Key }) {
				others = append(others, e)
			}
		}
		r.Events = []*Event{kept}
	}
	if len(others) > 0 {
		log.Notef("comparing %s and leaving out %s; choose with --event", describe(all[0].Events), describe(others))
	}
	return nil
}

// Event returns the event that [KeepOneEvent] kept.
func (r *Run) Event() *Event { return r.Events[0] }

func (r *Run) check() error {
	switch {
	case r.Account.Interrupted:
		return errors.New("this run was interrupted, so its totals are too low to compare; record it again")
	case len(r.Events) == 0:
		return errors.New("this run has no samples to compare")
	}
	return nil
}

func (e *Event) check(measure cost.Measure) error {
	switch {
	case e.Negative:
		return errors.New("some weights are negative, so this is already a difference, not a run")
	case e.Idle+e.Busy == 0:
		return errors.New("this run has no samples to compare, as all its weights are 0")
	case measure == cost.ByCount && e.LacksCounts():
		return fmt.Errorf("--weight count: this run does not say how many samples of %s it has", e.Event.Name)
	}
	return nil
}

func (r *Run) event(key string) *Event {
	if i := slices.IndexFunc(r.Events, func(e *Event) bool { return e.Key == key }); i >= 0 {
		return r.Events[i]
	}
	return nil
}

func describe(events []*Event) string {
	var list []string
	for _, e := range events {
		list = append(list, fmt.Sprintf("%s (in %s)", e.Event.Name, cmp.Or(e.Event.Unit, "no unit")))
	}
	return diag.List(list, 10)
}
