// Package jsonl writes one JSON object for each row of a stream.
package jsonl

import (
	"strconv"

	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// Write writes the rows in stream order, flushing whenever it must wait for more.
func Write(j *render.Job) error {
	w := newWriter(j)
	events := cost.NewEvents(j.Query())
	err := j.In.Each(func(s *wire.Sample) error {
		if events.Of(s.Event) != nil {
			if err := events.Scale(s); err != nil {
				return err
			}
			if _, err := j.Out.Write(w.appendRow(j.Out.AvailableBuffer(), s)); err != nil {
				return err
			}
		}
		if j.In.Buffered() == 0 {
			return j.Out.Flush()
		}
		return nil
	})
	if err != nil {
		return err
	}
	return events.Unmatched()
}

var kindNames = [...]string{wire.KindSample: "", wire.KindBranch: "branch", wire.KindRange: "range"}

// writer keeps the text of each definition. Each key in it has a comma before it.
type writer struct {
	tables  *wire.Tables
	events  *wire.Cache[wire.EventID, string]
	threads *wire.Cache[wire.ThreadID, string]
	labels  *wire.Cache[wire.LabelsID, string]
	frames  *wire.Cache[wire.FrameID, string]
	ends    *wire.Cache[wire.FrameID, string]

	// Frames repeat the text of their functions and objects, which can outgrow the tables.
	budget, cached spill.Bytes
	sites          []callpath.Site
	scratch        []byte
}

func newWriter(j *render.Job) *writer {
	t := j.In.Tables()
	w := &writer{tables: t, budget: j.Memory}
	w.events = wire.NewCache(t, func(id wire.EventID) string {
		return string(appendText(nil, "event", t.Event(id).Name))
	})
	w.threads = wire.NewCache(t, func(id wire.ThreadID) string { return string(appendThread(nil, t.Thread(id))) })
	w.labels = wire.NewCache(t, func(id wire.LabelsID) string { return string(appendLabels(nil, t.Labels(id))) })
	w.frames = wire.NewCache(t, func(id wire.FrameID) string { return w.frameText(id, false) })
	w.ends = wire.NewCache(t, func(id wire.FrameID) string { return w.frameText(id, true) })
	return w
}

func (w *writer) appendRow(b []byte, s *wire.Sample) []byte {
	if w.cached > w.budget {
		w.frames.Reset()
		w.ends.Reset()
		w.cached = 0
	}
	start := len(b)
	b = appendText(b, "kind", kindNames[s.Kind])
	b = append(b, w.events.Get(s.Event)...)
	if s.Count.Known {
		b = strconv.AppendUint(appendKey(b, "count"), s.Count.Value, 10)
	}
	b = s.Weight.Append(appendKey(b, "weight"))
	b = appendNumber(b, "time", s.Time)
	b = appendNumber(b, "duration", s.Duration)
	b = append(b, w.threads.Get(s.Thread)...)
	b = appendNumber(b, "cpu", s.CPU)
	b = append(b, w.labels.Get(s.Labels)...)
	b = appendFields(b, s.Fields)

	b = appendKey(b, "stack")
	list := len(b)
	for id := range w.tables.Frames(s.Stack) {
		b = append(b, w.frames.Get(id)...)
	}
	b = enclose(b, list, '[', ']')
	b = appendTrue(b, "cut", s.Cut)
	if len(s.Branches) > 0 {
		b = w.appendBranches(b, s.Branches)
	}
	return append(enclose(b, start, '{', '}'), '\n')
}

func (w *writer) appendBranches(b []byte, branches []wire.Branch) []byte {
	b = appendKey(b, "branches")
	list := len(b)
	for _, branch := range branches {
		b = append(append(b, `,{"from":`...), w.ends.Get(branch.From)[1:]...)
		b = append(appendKey(b, "to"), w.ends.Get(branch.To)[1:]...)
		if branch.Flags&(wire.BranchMispredicted|wire.BranchPredicted) != 0 {
			b = strconv.AppendBool(appendKey(b, "mispredicted"), branch.Flags&wire.BranchMispredicted != 0)
		}
		b = appendTrue(b, "in_transaction", branch.Flags&wire.BranchInTransaction != 0)
		b = appendTrue(b, "aborted", branch.Flags&wire.BranchAborted != 0)
		b = appendTrue(b, "filtered", branch.Flags&wire.BranchFiltered != 0)
		b = append(appendNonZero(b, "cycles", uint32(branch.Cycles)), '}')
	}
	return enclose(b, list, '[', ']')
}

// frameText returns an object for each site of a frame, or only for the function that holds the code.
func (w *writer) frameText(id wire.FrameID, outermostOnly bool) string {
	w.sites = callpath.AppendSites(w.sites[:0], w.tables, id)
	sites, b := w.sites, w.scratch[:0]
	if outermostOnly {
		sites = sites[len(sites)-1:]
	}
	for _, s := range sites {
		b = append(b, ',')
		start := len(b)
		b = appendHex(appendHex(b, "address", s.Address), "offset", s.Offset)
		b = appendText(b, "dso", s.Object.Path)
		if s.Mode != wire.ModeUnknown {
			b = appendText(b, "mode", s.Mode.String())
		}
		b = appendText(appendText(b, "function", s.Function.Name), "file", s.Function.File)
		b = appendTrue(appendNonZero(b, "line", s.Line), "inlined", s.Inlined)
		b = appendTrue(b, "caller_in_doubt", !s.Inlined && w.tables.Frame(id).CallerInDoubt)
		b = enclose(b, start, '{', '}')
	}
	w.scratch = b
	w.cached += spill.Bytes(len(b))
	return string(b)
}

func appendThread(b []byte, t wire.Thread) []byte {
	b = appendNumber(appendNumber(b, "pid", t.PID), "tid", t.TID)
	if t.Comm.Known {
		b = appendString(appendKey(b, "comm"), t.Comm.Value)
	}
	return b
}

// appendFields writes numbers as numbers, and pointers and bytes as hexadecimal text.
func appendFields(b []byte, fields []wire.Field) []byte {
	if len(fields) == 0 {
		return b
	}
	b = appendKey(b, "fields")
	start := len(b)
	for i := range fields {
		f := &fields[i]
		b = append(appendString(append(b, ','), f.Name), ':')
		switch f.Type {
		case wire.FieldUnsigned, wire.FieldSigned:
			b = rowkey.AppendValue(b, f)
		case wire.FieldText:
			b = appendString(b, string(f.Text))
		default:
			b = append(rowkey.AppendValue(append(b, '"'), f), '"')
		}
	}
	return enclose(b, start, '{', '}')
}

// appendLabels writes a key that repeats with a list of its values.
func appendLabels(b []byte, labels []wire.Label) []byte {
	if len(labels) == 0 {
		return b
	}
	b = appendKey(b, "labels")
	start := len(b)
	for len(labels) > 0 {
		b = append(appendString(append(b, ','), labels[0].Key), ':')
		list, n := len(b), 0
		for ; n < len(labels) && labels[n].Key == labels[0].Key; n++ {
			b = append(b, ',')
			if labels[n].Number.Known {
				b = strconv.AppendInt(b, labels[n].Number.Value, 10)
			} else {
				b = appendString(b, labels[n].Text)
			}
		}
		labels = labels[n:]
		if n == 1 {
			b = append(b[:list], b[list+1:]...)
		} else {
			b = enclose(b, list, '[', ']')
		}
	}
	return enclose(b, start, '{', '}')
}
