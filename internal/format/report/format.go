package report

import (
	"github.com/profpipe/profpipe/internal/format/codec"
	"github.com/profpipe/profpipe/internal/format/option"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
)

// Options holds the choices that only a report has.
type Options struct {
	By        []rowkey.Field // what its rows are
	SortTotal bool           // order them by total cost, not self
}

func (o *Options) flags() []option.Flag {
	allowed := []rowkey.Field{
		rowkey.Function, rowkey.Line, rowkey.File, rowkey.DSO, rowkey.Comm, rowkey.PID, rowkey.TID, rowkey.CPU,
		rowkey.Event, rowkey.Host, rowkey.AnyLabel, rowkey.AnyField, rowkey.AnyTime,
	}
	setBy := func(list string) (err error) {
		o.By, err = rowkey.Parse(o.By, list, allowed...)
		return err
	}
	return []option.Flag{
		option.Value("by", "a report's rows: a `LIST` of "+rowkey.Join(allowed)+" (default: function)", setBy),
		option.Choice("sort", "order a report by `self|total` (default: self)",
			[]string{"self", "total"}, func(i int) { o.SortTotal = i == 1 }),
	}
}

// Format describes the report for people.
func Format() *codec.Format {
	var o Options
	return &codec.Format{
		Name:       "report",
		Write:      func(j *render.Job) error { return o.Write(j) },
		Default:    true,
		Shared:     render.EventFlag | render.WeightFlag | render.TopFlag,
		WriteFlags: o.flags(),
	}
}

// CSV describes the report for spreadsheets.
func CSV() *codec.Format {
	var o Options
	return &codec.Format{
		Name:       "csv",
		Write:      func(j *render.Job) error { return o.WriteCSV(j) },
		Extensions: []string{".csv"},
		Shared:     render.EventFlag | render.WeightFlag | render.TopFlag,
		WriteFlags: o.flags(),
	}
}
