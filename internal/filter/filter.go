// Package filter selects rows and rewrites their stacks. It judges each thread,
// frame and stack once, so a row costs a few lookups.
package filter

import (
	"errors"
	"io"
	"slices"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/profile/eventname"
	"github.com/profpipe/profpipe/internal/profile/timeline"
	"github.com/profpipe/profpipe/wire"
)

// Run copies the rows of r that o selects to w, with only the definitions that they use.
func Run(r *wire.Reader, w *wire.Writer, o *Options, log *diag.Log) error {
	r.PassUnknown = true
	tables, copier := r.Tables(), wire.NewCopier(r, w)
	frames := newFrameJudge(tables, o)
	selection := newSelection(tables, o, frames)
	if o.rewritesStacks() {
		hookInto(copier, tables, w, o, frames)
	}
	copier.MapEvent = func(id wire.EventID) wire.EventID {
		e := tables.Event(id)
		if e.Derived && (slices.Contains(o.Events, e.Name) || slices.Contains(o.Events, eventname.Wall)) {
			e.Derived = false // it has been asked for, so later stages must not hold it back
		}
		e.Name = o.EventRenames.apply(e.Name)
		return w.AddEvent(e)
	}
	copier.EditSource = func(_ wire.SourceID, source *wire.Source) {
		declared := source.Events.All()
		for i := range declared {
			declared[i].Name = o.EventRenames.apply(declared[i].Name)
		}
		source.Events = wire.NewEventList(declared...)
	}
	elapsed := newElapsed(tables, o, selection)
	var s wire.Sample
	passed, contents := 0, newContents(tables)
	offer := func(row *wire.Sample) (bool, error) {
		passes := selection.passes(row)
		elapsed.add(row, passes)
		if passes {
			passed++
			return true, copier.Copy(row)
		}
		if passed == 0 {
			contents.add(row)
		}
		return false, nil
	}
	waits, room := timeline.NewWaits(tables), selection.times.room
	for !o.Head.Known || passed < o.Head.Value {
		err := r.Next(&s)
		if errors.Is(err, io.EOF) {
			break
		}
		switch {
		case err != nil:
		case o.Times != nil:
			err = waits.Divide(&s, room, offer)
		default:
			_, err = offer(&s)
		}
		if err != nil {
			return err
		}
	}
	copier.EditAccount = func(id wire.SourceID, account *wire.Account) {
		stopped := o.Head.Known && passed >= o.Head.Value && tables.Thread(s.Thread).Source == id
		account.Elapsed = elapsed.of(id, account.Elapsed, stopped)
	}
	copier.Finish()
	selection.warnOfMissingFields(log)
	frames.warnOfIdlePatterns(log)
	if o.Children {
		warnOfUnknownParents(tables, log)
	}
	if passed == 0 && contents.rows > 0 {
		log.Warnf("no sample matches: %s", contents.describe(selection))
		if slices.ContainsFunc(o.Events, eventname.AsksForWaits) {
			log.Notef("%s", eventname.HowToRecordWaits)
		}
	}
	return nil
}
