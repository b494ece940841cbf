package report

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/wire"
)

// level is the privilege level, which like the object comes with every function.
const level rowkey.Field = "level"

// fields is what a report's rows are keyed by, in the order of their columns.
type fields struct {
	ofSample []rowkey.Field // the same for a whole stack
	ofSite   []rowkey.Field
	seen     map[rowkey.Field]bool // those that some sample had
}

func newFields(by []rowkey.Field) *fields {
	f := &fields{seen: map[rowkey.Field]bool{}}
	if len(by) == 0 || slices.Contains(by, rowkey.Function) {
		by = append(slices.Clip(by), rowkey.DSO, level, rowkey.Function)
	}
	siteFields := []rowkey.Field{rowkey.DSO, rowkey.Line, level, rowkey.Function}
	f.ofSample = slices.DeleteFunc(slices.Clone(by), func(field rowkey.Field) bool { return slices.Contains(siteFields, field) })
	f.ofSite = slices.DeleteFunc(siteFields, func(field rowkey.Field) bool { return !slices.Contains(by, field) })
	return f
}

func (f *fields) all() []rowkey.Field { return slices.Concat(f.ofSample, f.ofSite) }

func (f *fields) has(field rowkey.Field) bool { return slices.Contains(f.ofSample, field) }

func (f *fields) appendSampleCells(cells []string, t *wire.Tables, s *wire.Sample) []string {
	thread := t.Thread(s.Thread)
	for _, field := range f.ofSample {
		var cell wire.Opt[string]
		switch key, _ := field.LabelKey(); field {
		case rowkey.Comm:
			cell = thread.Comm
		case rowkey.PID:
			cell = decimal(thread.PID)
		case rowkey.TID:
			cell = decimal(thread.TID)
		case rowkey.CPU:
			cell = decimal(s.CPU)
		default:
			cell = labelValues(t.Labels(s.Labels), key)
		}
		if cell.Known {
			f.seen[field] = true
		} else {
			cell.Value = callpath.Unknown
		}
		cells = append(cells, cell.Value)
	}
	return cells
}

func decimal[T wire.PID | uint32](n wire.Opt[T]) wire.Opt[string] {
	return wire.Opt[string]{Value: strconv.FormatInt(int64(n.Value), 10), Known: n.Known}
}

// labelValues joins the values of a key that repeats.
func labelValues(labels []wire.Label, key string) wire.Opt[string] {
	var values []string
	for _, l := range labels {
		if l.Key == key {
			values = append(values, l.Value())
		}
	}
	return wire.Opt[string]{Value: strings.Join(values, ","), Known: values != nil}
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
		case rowkey.Line:
			if s.Line == 0 {
				cells = append(cells, s.Name()+":?")
			} else {
				f.seen[field] = true
				cells = append(cells, cmp.Or(s.Function.File, s.Name())+":"+strconv.FormatUint(uint64(s.Line), 10))
			}
		}
	}
	return cells
}
