package filter

import (
	"slices"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/internal/profile/eventname"
	"github.com/profpipe/profpipe/wire"
)

// verdict is a criterion's answer for one row.
type verdict uint8

const (
	lacking verdict = iota // the row does not have the field, and so does not match
	differs
	matches
)

func judge(known, match bool) verdict {
	switch {
	case !known:
		return lacking
	case match:
		return matches
	}
	return differs
}

// criterion is one selecting flag.
type criterion struct {
	flag   string
	field  field
	judge  func(*wire.Sample) verdict
	counts [matches + 1]uint64 // rows, by verdict
}

type selection struct {
	criteria []criterion
	invert   bool
	fields   *fieldJudge
	times    *timeJudge
	showFrom *criterion // drops rows too, but --invert is not about it
}

func newSelection(t *wire.Tables, o *Options, frames *frameJudge) *selection {
	s := &selection{invert: o.Invert}
	add := func(given bool, flag string, f field, judge func(*wire.Sample) verdict) {
		if given {
			s.criteria = append(s.criteria, criterion{flag: flag, field: f, judge: judge})
		}
	}
	byThread := func(judge func(wire.Thread) verdict) func(*wire.Sample) verdict {
		cache := wire.NewCache(t, func(id wire.ThreadID) verdict { return judge(t.Thread(id)) })
		return func(s *wire.Sample) verdict { return cache.Get(s.Thread) }
	}
	add(o.PIDs != nil, "--pid", pidField, byThread(o.judgePID))
	add(o.TIDs != nil, "--tid", tidField, byThread(o.judgeTID))
	add(o.Comms != nil, "--comm", commField, byThread(o.judgeComm))
	add(o.CPUs != nil, "--cpu", cpuField, o.judgeCPU)

	events := wire.NewCache(t, func(id wire.EventID) verdict { return o.judgeEvent(t.Event(id).Name) })
	add(o.Events != nil, "--event", eventField, func(s *wire.Sample) verdict { return events.Get(s.Event) })
	labels := wire.NewCache(t, func(id wire.LabelsID) verdict { return o.Labels.judge(t.Labels(id)) })
	add(o.Labels != nil, "--label", labelField, func(s *wire.Sample) verdict { return labels.Get(s.Labels) })
	s.fields = newFieldJudge(t, o.Fields)
	add(o.Fields != nil, "--field", valueField, s.fields.judge)
	times := newTimeJudge(t, o.Times)
	s.times = times
	add(o.Times != nil && !times.needClock, "--time", timeField, times.judge)
	add(times.needClock, "--time", clockField, times.judge)

	modes := wire.NewCache(t, func(id wire.FrameID) verdict {
		mode := modeOf(t, id)
		return judge(mode != wire.ModeUnknown, slices.Contains(o.Modes, mode))
	})
	add(o.Modes != nil, "--mode", modeField, func(s *wire.Sample) verdict { return modes.Get(sampledFrame(t, s)) })
	objects := wire.NewCache(t, func(id wire.MappingID) verdict { return o.judgeObject(t.MappedObject(id).Path) })
	add(o.Objects != nil, "--dso", objectField, func(s *wire.Sample) verdict {
		return objects.Get(t.Frame(sampledFrame(t, s)).Mapping)
	})

	add(o.Focus != nil, "--focus", nameField, func(s *wire.Sample) verdict {
		return judge(true, frames.ofRow(s)&focused != 0)
	})
	add(o.Ignore != nil, "--ignore", nameField, func(s *wire.Sample) verdict {
		return judge(true, frames.ofRow(s)&ignored == 0)
	})
	if o.ShowFrom != nil {
		s.showFrom = &criterion{flag: "--show-from", field: nameField, judge: func(s *wire.Sample) verdict {
			return judge(true, s.Kind != wire.KindSample || frames.ofRow(s)&shownFrom != 0)
		}}
	}
	return s
}

// passes asks every criterion, even after one has refused, so that their counts can explain an empty result.
func (s *selection) passes(row *wire.Sample) bool {
	all := true
	for i := range s.criteria {
		all = s.criteria[i].accepts(row) && all
	}
	return (s.showFrom == nil || s.showFrom.accepts(row)) && all != s.invert
}

func (c *criterion) accepts(row *wire.Sample) bool {
	v := c.judge(row)
	c.counts[v]++
	return v == matches
}

func (s *selection) warnOfMissingFields(log *diag.Log) {
	for _, c := range s.criteria {
		// It is ordinary for only some samples to have a label, an object or a frame at all.
		partial := c.field == labelField || c.field == objectField || c.field == modeField
		switch {
		case c.counts[lacking] == 0:
		case c.field == valueField:
			s.fields.warnOfMissing(log)
		case c.counts[differs]+c.counts[matches] == 0:
			log.Warnf("%s: no sample has %s; %s", c.flag, fields[c.field].one, fields[c.field].whyMissing)
		case !partial:
			log.Warnf("%s: %s without %s could not match; %s",
				c.flag, diag.Count(c.counts[lacking], "row"), fields[c.field].one, fields[c.field].whyMissing)
		}
	}
}

func warnOfUnknownParents(t *wire.Tables, log *diag.Log) {
	for id := range wire.SourceID(t.Sources()) {
		if source := t.Source(id + 1); source.Format != "" && source.Traits&wire.HasAncestors == 0 {
			log.Warnf("--children: %s input does not say which process started which, "+
				"so no descendants were selected in it; only perf.data does",
				source.Format)
			return
		}
	}
}

func (o *Options) judgePID(t wire.Thread) verdict {
	wanted := func(pid wire.PID) bool { return within(o.PIDs, int64(pid)) }
	return judge(t.PID.Known, wanted(t.PID.Value) || o.Children && slices.ContainsFunc(t.Ancestors, wanted))
}

func (o *Options) judgeTID(t wire.Thread) verdict {
	return judge(t.TID.Known, within(o.TIDs, int64(t.TID.Value)))
}

func (o *Options) judgeComm(t wire.Thread) verdict {
	return judge(t.Comm.Known, o.Comms.match(t.Comm.Value))
}

func (o *Options) judgeCPU(s *wire.Sample) verdict {
	return judge(s.CPU.Known, within(o.CPUs, int64(s.CPU.Value)))
}

// judgeEvent takes an event under its old name or its new one.
func (o *Options) judgeEvent(name string) verdict {
	renamed := o.EventRenames.apply(name)
	return judge(name != "", slices.ContainsFunc(o.Events, func(p string) bool {
		return eventname.Match(p, name) || eventname.Match(p, renamed)
	}))
}

func (o *Options) judgeObject(path string) verdict {
	if path == "" && o.Objects.match(callpath.Unknown) {
		return matches
	}
	return judge(path != "", o.Objects.match(path))
}

// isSummary reports whether a row is a branch or a range, which has two ends in place of a stack.
func isSummary(s *wire.Sample) bool { return s.Kind == wire.KindBranch || s.Kind == wire.KindRange }

// sampledFrame returns the leaf of a sample, or where a branch or range starts.
func sampledFrame(t *wire.Tables, s *wire.Sample) wire.FrameID {
	if isSummary(s) {
		return s.Branches[0].From
	}
	return t.Leaf(s.Stack)
}

// modeOf returns a frame's privilege level, which its object shows where the input did not give it.
func modeOf(t *wire.Tables, id wire.FrameID) wire.Mode {
	f := t.Frame(id)
	return callpath.ModeOf(f.Mode, t.MappedObject(f.Mapping))
}
