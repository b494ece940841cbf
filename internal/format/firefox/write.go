package firefox

import (
	"bufio"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/eventname"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// version is that of the processed format. The viewer upgrades older files, and refuses newer ones.
const version = 60

// Write writes one event as samples, and waits and tracepoints as markers.
func Write(j *render.Job) error {
	if !strings.HasSuffix(strings.ToLower(j.Path), ".gz") {
		return write(j, j.Out)
	}
	packed := gzip.NewWriter(j.Out)
	out := bufio.NewWriter(packed)
	if err := write(j, out); err != nil {
		return err
	}
	return cmp.Or(out.Flush(), packed.Close())
}

func write(j *render.Job, out *bufio.Writer) error {
	events, tables := cost.NewEvents(j.Query()), newShared(j.In.Tables(), j.Memory/3)
	defer tables.close()
	rows := newSorter(j, events, tables)
	defer rows.sorted.Close()
	if err := j.In.Each(rows.add); err != nil {
		return err
	}
	j.In.Release()
	groups, err := events.Every()
	if err != nil {
		return err
	}
	w := threadWriter{out: out, sorter: rows, clock: newClock(j.In.Tables())}
	w.sampled = chooseSampled(j, groups, rows.habits)
	w.scale = scaleOf(w.sampled, j.Measure)
	writeMeta(out, j, w.scale, w.clock)
	out.WriteString(",\n\"threads\":[")
	if err := cmp.Or(rows.sorted.Each(w.add), w.end()); err != nil {
		return err
	}
	out.WriteString("],\n\"shared\":")
	err = tables.write(out)
	out.WriteString("}\n")
	return err
}

// chooseSampled returns the event of the call tree, and says which others have no place in the file.
func chooseSampled(j *render.Job, groups []*cost.Group, all map[string]*habits) *habits {
	if len(groups) == 0 {
		return &habits{Group: &cost.Group{}}
	}
	sampled := groups[max(slices.IndexFunc(groups, func(g *cost.Group) bool { return !all[g.Key].isMarker }), 0)]
	var left []string
	for _, g := range groups {
		h := all[g.Key]
		h.isMarker = h.isMarker && !h.untimed && g.Event.Name != eventname.Wall
		if g != sampled && !h.isMarker {
			left = append(left, g.Event.Name)
		}
	}
	if left != nil {
		j.Log.Notef("this format holds the samples of one event: showing %s and leaving out %s; choose with --event",
			sampled.Event.Name, diag.List(left, 20))
	}
	return all[sampled.Key]
}

// scale turns totals into weights of one of the viewer's three kinds.
type scale struct {
	kind     string
	interval float64 // between samples, in milliseconds
	weigh    func(spill.Totals) float64
}

func scaleOf(h *habits, measure cost.Measure) scale {
	s := scale{kind: "samples", interval: 1, weigh: func(t spill.Totals) float64 { return t.Samples().Float64() }}
	times := func(factor float64) func(spill.Totals) float64 {
		return func(t spill.Totals) float64 { return t.Weight.Float64() * factor }
	}
	unit, _ := cost.BaseUnit(h.Event.Unit)
	toBase, mean := cost.Convert(h.Event.Unit, unit).Factor(), h.Totals.Weight.Float64()/float64(max(h.Totals.Count, 1))
	if unit == wire.UnitNanoseconds && !h.Totals.Uncounted && mean > 0 {
		s.interval = mean * toBase / 1e6
	}
	switch {
	case measure == cost.ByCount && !h.LacksCounts():
	case unit == "bytes":
		s.kind, s.weigh = "bytes", times(toBase)
	case unit == wire.UnitNanoseconds && (h.uneven || h.Totals.Uncounted):
		s.kind, s.weigh = "tracing-ms", times(toBase/1e6)
	case h.ByField:
		s.weigh = times(1)
	case h.uneven && !h.Totals.Uncounted && mean > 0:
		s.weigh = times(1 / mean) // so that shares are of the periods, and the total is the number of samples
	}
	return s
}

// clock puts recordings on one line of time: by the wall clock if all have one, else each from its start.
type clock struct {
	tables *wire.Tables
	start  wire.Opt[wire.Nanos] // the earliest, since the Unix epoch
}

func newClock(t *wire.Tables) clock {
	c := clock{tables: t}
	for id := range wire.SourceID(t.Sources()) {
		began := t.Source(id + 1).WallTime
		if !began.Known {
			return clock{tables: t}
		}
		if !c.start.Known || began.Value < c.start.Value {
			c.start = began
		}
	}
	return c
}

func (c clock) offsetOf(source wire.SourceID) wire.Nanos {
	if began := c.tables.Source(source).WallTime; c.start.Known && began.Known {
		return began.Value - c.start.Value
	}
	return 0
}

func writeMeta(out *bufio.Writer, j *render.Job, s scale, c clock) {
	title := "profpipe"
	if t := j.In.Tables(); t.Sources() == 1 {
		title = cmp.Or(t.Source(1).Command, title)
	}
	if note := j.Incomplete(); note != "" {
		title += " (" + note + ")"
	}
	const geckoVersion = 32
	fmt.Fprintf(out, `{"meta":{"preprocessedProfileVersion":%d,"version":%d,"product":%s,"interval":%s,"startTime":%s,
"processType":0,"stackwalk":1,"symbolicated":true,"symbolicationNotSupported":true,"usesOnlyOneStackType":true,
"sourceCodeIsNotOnSearchfox":true,"categories":%s,
"markerSchema":[{"name":"%s","display":["marker-chart","marker-table"],"tableLabel":"{marker.data.detail}",
"fields":[{"key":"detail","label":"Detail","format":"string"}]}]},"libs":[]`,
		version, geckoVersion, text(title), decimal(s.interval), milliseconds(c.start.Value), categories, markerType)
}
