package speedscope

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/jsonscan"
	"github.com/profpipe/profpipe/wire"
)

func detect(head []byte, _ bool) ingest.Confidence {
	keys := []jsonscan.Key{
		{Under: "shared", Name: "frames"}, {Under: "profiles", Name: "startValue"},
		{Under: "profiles", Name: "endValue"}, {Under: "profiles", Name: "weights"},
	}
	if bytes.Contains(head, []byte("file-format-schema.json")) {
		keys = append(keys, jsonscan.Key{Name: "$schema"})
	}
	return jsonscan.HasKey(head, keys...)
}

// Read reads a row for each sample of a sampled profile, and for each span between the events of an evented one.
func Read(j *ingest.Job) error {
	return jsonscan.EachDocument(j, func(in *jsonscan.Scanner) error {
		d := &document{in: in, backlog: in.NewBacklog()}
		defer d.backlog.Close()
		d.scan()
		if in.Refusal() != nil || d.profiles == nil && d.frames == nil && in.OK() {
			return cmp.Or(in.Refusal(), errors.New(`there is no speedscope profile: it would have "profiles"`))
		}
		return cmp.Or(d.write(j), d.backlog.Err())
	})
}

// unit is how the values of a profile become weights.
type unit struct {
	event  wire.Event
	places int // from the unit to nanoseconds, for a time
}

func unitNamed(name string) (unit, error) {
	// The file does not say whether it is CPU time or that on the clock.
	time := wire.Event{Name: "time", Unit: wire.UnitNanoseconds}
	if i := slices.Index([]string{"nanoseconds", "microseconds", "milliseconds", "seconds"}, name); i >= 0 {
		return unit{time, 3 * i}, nil
	}
	switch name {
	case "bytes":
		return unit{event: wire.Event{Name: "bytes", Unit: "bytes"}}, nil
	case "none", "":
		return unit{event: wire.Event{Name: "weight", Unit: wire.UnitCount}}, nil
	}
	return unit{}, fmt.Errorf("the unit %.40q is none of those in speedscope's schema", name)
}

func (u unit) isTime() bool { return u.event.Unit == wire.UnitNanoseconds }

func (u unit) weigh(value jsonscan.Decimal) (wire.Weight, error) {
	if !u.isTime() {
		return value.Weight()
	}
	nanos, ok := value.Scaled(u.places)
	if !ok {
		return wire.Weight{}, wire.ErrOverflow
	}
	return wire.WeightOfInt(nanos), nil
}

func (d *document) write(j *ingest.Job) error {
	units := make([]unit, len(d.profiles))
	var source wire.Source
	for i, p := range d.profiles {
		u, err := unitNamed(p.unit)
		if err != nil {
			return err
		}
		units[i] = u
		if int64(i) == d.active {
			source.Events = wire.NewEventList(wire.DeclaredEvent{Name: u.event.Name, Unit: u.event.Unit, Default: true})
		}
	}
	w := newRowWriter(j, d, j.Begin(source))
	for i := range d.profiles {
		p := &d.profiles[i]
		w.start(p, units[i])
		var err error
		switch p.kind {
		case "sampled":
			err = w.writeSampled(p)
		case "evented":
			err = w.writeEvented(p)
		default:
			err = fmt.Errorf(`its type is %.40q, and only "sampled" and "evented" can be read`, p.kind)
		}
		if err != nil {
			return fmt.Errorf("profile %d: %w", i+1, err)
		}
	}
	if j.Account.Skipped > 0 {
		j.Log.Warnf("%s: left out %s whose frames or weights are not in the file",
			j.Name, diag.Count(j.Account.Skipped, "sample"))
	}
	return nil
}
