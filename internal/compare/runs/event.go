package runs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/wire"
)

// mostListed is the most events that a message names.
const mostListed = 10

// KeepOneEvent leaves each run with the event to compare as its only one: of those that all
// runs have, the one that prof-write would show. It refuses runs that cannot be compared.
func KeepOneEvent(base, next *Side, log *diag.Log) error {
	all := slices.Concat(base.Runs, next.Runs)
	for _, r := range all {
		if err := r.check(); err != nil {
			return fmt.Errorf("%s: %w", r.Name, err)
		}
	}
	base.addEmptyDefault(all)
	chosen, err := choose(all)
	if err != nil {
		return err
	}
	var others []*Event
	var sums []string
	for _, r := range all {
		kept := r.event(chosen.Key)
		if err := kept.check(base.Measure, r); err != nil {
			return fmt.Errorf("%s: %w", r.Name, err)
		}
		kept.Factor = 1
		if base.Measure == cost.ByPeriod {
			kept.Factor = cost.Convert(kept.Event.Unit, chosen.Event.Unit).Factor()
		}
		sum := diag.List(kept.Names(), mostListed)
		if len(kept.Names()) > 1 && len(base.Events) > 0 && !slices.Contains(sums, sum) {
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

// addEmptyDefault gives the default event of any run, at no cost, to those that declare it and have no
// samples of it. A heap with nothing in use is thus compared with one that leaks, and not passed over.
func (s *Side) addEmptyDefault(all []*Run) {
	for _, from := range all {
		for _, e := range from.Events {
			for _, r := range all {
				if e.Default && r.event(e.Key) == nil && r.declares(e.Event) {
					r.Events = append(r.Events, s.newEvent(&cost.Group{Key: e.Key, Event: e.Event, Default: true}))
				}
			}
		}
	}
}

func (r *Run) declares(event wire.Event) bool {
	return slices.Contains(r.declared, wire.DeclaredEvent{Name: event.Name, Unit: event.Unit, Default: true})
}

// choose returns the event to compare, as the first run has it.
func choose(all []*Run) (*Event, error) {
	shared := slices.Clone(all[0].Events)
	for _, r := range all[1:] {
		shared = slices.DeleteFunc(shared, func(e *Event) bool { return r.event(e.Key) == nil })
		if len(shared) == 0 {
			return nil, fmt.Errorf("the runs must have the same event and unit, but %s has %s and %s has %s; "+
				"--event can match two spellings of one event",
				all[0].Name, describe(all[0].Events), r.Name, describe(r.Events))
		}
	}
	// Waiting grows when a program has less to do, so it is compared only on request, or for want of another.
	running := slices.DeleteFunc(slices.Clone(shared), func(e *Event) bool { return e.Event.WaitingTime })
	if len(running) > 0 {
		shared = running
	}
	return slices.MinFunc(shared, func(a, b *Event) int { return cost.Preference(a.Group, b.Group) }), nil
}

func (r *Run) check() error {
	switch {
	case r.Account.Interrupted:
		return errors.New("this run was interrupted, so its totals are too low to compare; record it again")
	case len(r.Events) == 0:
		return errors.New("this run has no samples to compare")
	}
	return nil
}

func (e *Event) check(measure cost.Measure, r *Run) error {
	hasCost := func(e *Event) bool { return e.Idle+e.Busy > 0 }
	switch {
	case e.Negative:
		return errors.New("some weights are negative, so this is already a difference, not a run")
	case !hasCost(e) && (!e.Default || !slices.ContainsFunc(r.Events, hasCost)):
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
	return diag.List(list, mostListed)
}
