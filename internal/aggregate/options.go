package aggregate

import (
	"errors"
	"slices"

	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// Options says which rows count as equal. Their events must always be.
type Options struct {
	// By lists the fields to keep apart. If it is empty, those are comm, pid, tid and all labels.
	By     []rowkey.Field
	Frames Detail
	Leaf   bool       // keep only the sampled frame
	Window wire.Nanos // if not 0, keep spans of this length apart
	Expect int        // if not 0, the number of recordings that must arrive
	Memory spill.Bytes
}

// Detail is how much of a frame is kept.
type Detail uint8

// The details, from the finest.
const (
	ByAddress Detail = iota
	ByLine
	ByFunction
	ByObject
)

func (o *Options) keeps(f rowkey.Field) bool {
	if len(o.By) == 0 {
		return f != rowkey.CPU
	}
	return slices.Contains(o.By, f)
}

// perProcess reports whether addresses mean the same throughout a merged row.
func (o *Options) perProcess() bool { return o.keeps(rowkey.PID) || o.keeps(rowkey.TID) }

// AddBy adds a comma-separated list to By.
func (o *Options) AddBy(list string) (err error) {
	o.By, err = rowkey.Parse(o.By, list,
		rowkey.Comm, rowkey.PID, rowkey.TID, rowkey.CPU, rowkey.AnyLabel, rowkey.AnyField, rowkey.None)
	if len(o.By) > 1 && slices.Contains(o.By, rowkey.None) {
		return errors.New("none cannot stand beside other fields")
	}
	return err
}
