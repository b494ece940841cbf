package report

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/internal/profile/timeline"
	"github.com/profpipe/profpipe/wire"
)

// level is the privilege level, which like the object comes with every function.
const level rowkey.Field = "level"

// fields is what a report's rows are keyed by, in the order of their columns.
type fields struct {
	ofSample []rowkey.Field // the same for a whole stack
	ofSite   []rowkey.Field
	seen     map[rowkey.Field]bool // those that some sample had

	span      wire.Nanos // of time:SPAN, or 0
	perSample bool       // some cell does not follow from the sample's IDs
	tables    *wire.Tables
	origins   *timeline.Origins
	names     *rowkey.FieldNames
}

func newFields(t *wire.Tables, by []rowkey.Field) *fields {
	f := &fields{
		seen: map[rowkey.Field]bool{}, tables: t, origins: timeline.NewOrigins(t), names: rowkey.NewFieldNames(t),
	}
	if len(by) == 0 || slices.Contains(by, rowkey.Function) {
		by = append(slices.Clip(by), rowkey.DSO, level, rowkey.Function)
	}
	siteFields := []rowkey.Field{rowkey.DSO, rowkey.File, rowkey.Line, level, rowkey.Function}
	for _, field := range siteFields {
		if slices.Contains(by, field) {
			f.ofSite = append(f.ofSite, field)
		}
	}
	for _, field := range by {
		span, isTime := field.Span()
		_, isField := field.FieldName()
		f.perSample = f.perSample || isTime || isField
		if isTime {
			f.span = span
		}
		if !slices.Contains(siteFields, field) {
			f.ofSample = append(f.ofSample, field)
		}
	}
	return f
}

func (f *fields) all() []rowkey.Field { return slices.Concat(f.ofSample, f.ofSite) }

func (f *fields) has(field rowkey.Field) bool { return slices.Contains(f.ofSample, field) }

// keep returns what samples must not be merged across.
func (f *fields) keep() cost.Keep {
	return cost.Keep{
		Thread: f.has(rowkey.Comm) || f.has(rowkey.PID) || f.has(rowkey.TID) || f.has(rowkey.Host) || f.span != 0,
		Labels: true, // even if none is shown, [cost.BaseLabel] decides what shares are of
		CPU:    f.has(rowkey.CPU),
		Time:   f.span != 0,
	}
}

// spanOf returns the start of a sample's span of time, counted from its recording's first sample.
func (f *fields) spanOf(s *wire.Sample) wire.Opt[wire.Nanos] {
	if f.span == 0 || !s.Time.Known {
		return wire.Opt[wire.Nanos]{}
	}
	_, origin := f.origins.Of(s)
	return wire.Some(s.Time.Value - origin - f.origins.Into(s, f.span))
}

// bySpan returns add, but for giving each span of time its own part of a wait.
func (f *fields) bySpan(add func(*wire.Sample) error) func(*wire.Sample) error {
	if f.span == 0 {
		return add
	}
	waits := timeline.NewWaits(f.tables)
	room := func(s *wire.Sample) wire.Nanos { return f.span - f.origins.Into(s, f.span) }
	addPart := func(s *wire.Sample) (bool, error) { return true, add(s) }
	return func(s *wire.Sample) error { return waits.Divide(s, room, addPart) }
}

func (f *fields) appendSampleCells(cells []string, s *wire.Sample) []string {
	for _, field := range f.ofSample {
		cell := f.cellOf(field, s)
		if cell.Known {
			f.seen[field] = true
		} else {
			cell.Value = callpath.Unknown
		}
		cells = append(cells, cell.Value)
	}
	return cells
}

func (f *fields) cellOf(field rowkey.Field, s *wire.Sample) wire.Opt[string] {
	switch field {
	case rowkey.Comm:
		return f.tables.Thread(s.Thread).Comm
	case rowkey.PID:
		return decimal(f.tables.Thread(s.Thread).PID)
	case rowkey.TID:
		return decimal(f.tables.Thread(s.Thread).TID)
	case rowkey.CPU:
		return decimal(s.CPU)
	case rowkey.Event:
		return wire.Some(cmp.Or(f.tables.Event(s.Event).Name, "unknown"))
	case rowkey.Host:
		return rowkey.HostOf(f.tables, s)
	}
	if key, ok := field.LabelKey(); ok {
		return rowkey.LabelValues(f.tables.Labels(s.Labels), key)
	}
	if name, ok := field.FieldName(); ok {
		f.names.See(s)
		if value := s.Field(name); value != nil {
			return wire.Some(string(rowkey.AppendValue(nil, value)))
		}
		return wire.Opt[string]{}
	}
	start := f.spanOf(s)
	seconds := strconv.FormatFloat(time.Duration(start.Value).Seconds(), 'f', -1, 64)
	return wire.Opt[string]{Value: seconds + "s", Known: start.Known}
}

func decimal[T wire.PID | uint32](n wire.Opt[T]) wire.Opt[string] {
	return wire.Opt[string]{Value: strconv.FormatInt(int64(n.Value), 10), Known: n.Known}
}

func (f *fields) appendSiteCells(cells []string, s *callpath.Site) []string {
	for _, field := range f.ofSite {
		switch field {
		case rowkey.DSO:
			cells = append(cells, s.ObjectName())
		case level:
			cells = append(cells, s.Level())
		case rowkey.Function:
			cells = append(cells, s.Name())
		case rowkey.File:
			f.seen[field] = f.seen[field] || s.Function.File != ""
			cells = append(cells, cmp.Or(s.Function.File, callpath.Unknown))
		case rowkey.Line:
			f.seen[field] = f.seen[field] || s.Line != 0
			cells = append(cells, lineCell(s))
		}
	}
	return cells
}

func lineCell(s *callpath.Site) string {
	if s.Line == 0 {
		return s.Name() + ":?"
	}
	return cmp.Or(s.Function.File, s.Name()) + ":" + strconv.FormatUint(uint64(s.Line), 10)
}

// warnOfMissing says which of the items that the user asked for no sample had.
func (f *fields) warnOfMissing(by []rowkey.Field, log *diag.Log) {
	for _, field := range by {
		name, isField := field.FieldName()
		switch {
		case f.seen[field]:
		case field == rowkey.Line:
			log.Warnf("--by line: no frame has a line number; run prof-sym first, on binaries built with -g")
		case field == rowkey.File:
			log.Warnf("--by file: no frame has a source file; run prof-sym first, on binaries built with -g")
		case isField:
			log.Warnf("--by %s: %s", field, f.names.Absence(name))
		case f.has(field):
			log.Warnf("%s", field.Missing())
		}
	}
}
