package parquet

import (
	"math"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/internal/profile/timeline"
	"github.com/profpipe/profpipe/wire"
)

// Write writes a row for each sample, in the stream's order.
func Write(j *render.Job) error {
	t, events := j.In.Tables(), cost.NewEvents(j.Query())
	w := &rowWriter{tables: t, origins: timeline.NewOrigins(t)}
	w.frames = wire.NewCache(t, w.describe)
	out, err := newFile(j.Out, w.schema())
	if err != nil {
		return err
	}
	err = j.In.Each(func(s *wire.Sample) error {
		group, err := events.Add(s)
		if group == nil || err != nil {
			return err
		}
		w.addSample(s, group)
		w.addStack(s)
		w.addLabels(t.Labels(s.Labels))
		w.addFields(s.Fields)
		return out.endRow()
	})
	if err == nil {
		_, err = events.Every()
	}
	if err == nil {
		out.close(j.Incomplete())
	}
	return err
}

type rowWriter struct {
	columns
	tables  *wire.Tables
	origins *timeline.Origins
	frames  *wire.Cache[wire.FrameID, []site]
	sites   []callpath.Site
	text    []byte
}

// site is what a stack's entry holds, beside its frame's own numbers. Its strings are valid UTF-8.
type site struct {
	function, file string
	line           uint32
	inlined        bool
}

// valid returns text that a query can take: one string that is not UTF-8 would fail it whole.
func valid(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return string(safetext.UTF8(text))
}

func (w *rowWriter) describe(id wire.FrameID) (all []site) {
	w.sites = callpath.AppendSites(w.sites[:0], w.tables, id)
	for _, s := range w.sites {
		all = append(all, site{valid(s.Function.Name), valid(s.Function.File), s.Line, s.Inlined})
	}
	return all
}

func (w *rowWriter) addSample(s *wire.Sample, group *cost.Group) {
	thread := w.tables.Thread(s.Thread)
	w.event.textOrNull(valid(w.tables.Event(s.Event).Name))
	w.unit.textOrNull(valid(group.Event.Unit))
	addNumber(&w.count, wire.Opt[uint64]{Value: min(s.Count.Value, math.MaxInt64), Known: s.Count.Known})
	w.weight.float(s.Weight.Float64())
	addNumber(&w.time, s.Time)
	addNumber(&w.timestamp, w.microsecondsOf(s, thread.Source))
	addNumber(&w.duration, s.Duration)
	w.host.textOrNull(valid(rowkey.HostOf(w.tables, s).Value))
	addNumber(&w.pid, thread.PID)
	addNumber(&w.tid, thread.TID)
	w.comm.textOrNull(valid(thread.Comm.Value))
	addNumber(&w.cpu, s.CPU)
	w.cut.flag(s.Cut)
}

// microsecondsOf returns a sample's time since the Unix epoch or, if it has none, its recording's.
func (w *rowWriter) microsecondsOf(s *wire.Sample, source wire.SourceID) wire.Opt[int64] {
	at := w.tables.Source(source).WallTime
	if s.Time.Known {
		_, origin := w.origins.Of(s)
		at.Value += s.Time.Value - origin
	}
	return wire.Opt[int64]{Value: time.Duration(at.Value).Microseconds(), Known: at.Known}
}

func (w *rowWriter) addStack(s *wire.Sample) {
	w.sites = callpath.AppendSites(w.sites[:0], w.tables, w.tables.Leaf(s.Stack))
	w.function.text(valid(w.sites[0].Name()))
	w.object.text(valid(w.sites[0].ObjectName()))
	for id := range w.tables.Frames(s.Stack) {
		frame := w.tables.Frame(id)
		path := valid(w.tables.MappedObject(frame.Mapping).Path)
		for _, site := range w.frames.Get(id) {
			w.frameFunction.textOrNull(site.function)
			w.frameFile.textOrNull(site.file)
			addNumber(&w.frameLine, wire.Opt[uint32]{Value: site.line, Known: site.line != 0})
			w.frameObject.textOrNull(path)
			w.addHex(&w.frameAddress, frame.Address)
			w.addHex(&w.frameOffset, frame.Offset)
			if frame.Mode == wire.ModeUnknown {
				w.frameMode.null()
			} else {
				w.frameMode.text(frame.Mode.String())
			}
			w.frameIsInline.flag(site.inlined)
		}
	}
}

// addHex adds an address as text, since Spark has no unsigned numbers, and a kernel's addresses would be negative.
func (w *rowWriter) addHex(c *column, v wire.Opt[uint64]) {
	if !v.Known {
		c.null()
		return
	}
	w.text = strconv.AppendUint(append(w.text[:0], "0x"...), v.Value, 16)
	c.text(string(w.text))
}

// addLabels joins the values of a key that repeats, as a map's keys may not.
func (w *rowWriter) addLabels(labels []wire.Label) {
	for i, label := range labels {
		key := valid(label.Key)
		if !slices.ContainsFunc(labels[:i], func(l wire.Label) bool { return valid(l.Key) == key }) {
			w.labelKeys.text(key)
			w.labelValues.text(valid(rowkey.LabelValues(labels, label.Key).Value))
		}
	}
}

func (w *rowWriter) addFields(fields []wire.Field) {
	for i := range fields {
		field, key := &fields[i], valid(fields[i].Name)
		if slices.ContainsFunc(fields[:i], func(f wire.Field) bool { return valid(f.Name) == key }) {
			continue
		}
		fits := field.Type == wire.FieldSigned || field.Type.HasNumber() && field.Number <= math.MaxInt64
		w.text = rowkey.AppendValue(w.text[:0], field)
		w.fieldKeys.text(key)
		addNumber(&w.fieldNumbers, wire.Opt[uint64]{Value: field.Number, Known: fits})
		w.fieldSpelling.text(valid(string(w.text)))
	}
}
