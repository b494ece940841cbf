package v8

import (
	"cmp"
	"slices"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/jsonscan"
	"github.com/profpipe/profpipe/wire"
)

// profile is the samples of one thread, from one start of the profiler to its stop.
type profile struct {
	parts      []part
	thread     wire.Thread
	start, end wire.Opt[wire.Nanos]
}

// lists returns one list of each part, and their total length.
func (p *profile) lists(of func(*part) jsonscan.List) (lists []jsonscan.List, length int64) {
	for i := range p.parts {
		list := of(&p.parts[i])
		lists = append(lists, list)
		length += list.Length
	}
	return lists, length
}

func (p *profile) elapsed() wire.Nanos {
	if !p.start.Known || !p.end.Known {
		return 0
	}
	return max(p.end.Value-p.start.Value, 0)
}

// cpuEvent returns the event of a profile that has times, or of one that does not.
func cpuEvent(timed bool) wire.Event {
	if timed {
		return wire.Event{Name: "cpu", Unit: wire.UnitNanoseconds, RunningTime: true}
	}
	return wire.Event{Name: "cpu", Unit: wire.UnitSamples, RunningTime: true}
}

// writeProfiles writes the profiles of a document as one recording.
func writeProfiles(j *ingest.Job, s cpuScanner, profiles []*profile) error {
	var first wire.Opt[wire.Nanos]
	for _, p := range profiles {
		if p.start.Known && (!first.Known || p.start.Value < first.Value) {
			first = p.start
		}
	}
	source := j.Begin(wire.Source{FirstTime: first})
	rows := newRowWriter(j, s.nodeTable, cpuDepthLimit)
	for _, p := range profiles {
		p.thread.Source = source
		w := sampleWriter{rows: rows, backlog: s.backlog, profile: p, byID: s.link(p.parts)}
		if err := w.write(); err != nil {
			return err
		}
	}
	if len(profiles) == 1 {
		j.Account.Elapsed = profiles[0].elapsed()
	}
	if j.Account.Skipped > 0 {
		j.Log.Warnf("%s: left out %s whose nodes are not in the file", j.Name, diag.Count(j.Account.Skipped, "sample"))
	}
	return s.backlog.Err()
}

// sampleWriter writes the samples of one profile. The file has no interval, so as in
// the viewers a sample lasts until the next. The time before the first is start-up.
type sampleWriter struct {
	rows    *rowWriter
	backlog *jsonscan.Backlog
	profile *profile
	byID    map[nodeID]nodeIndex

	pending []row // not yet in order
	reached wire.Opt[wire.Nanos]
	gaps    int64
	inGaps  int64 // nanoseconds
}

// sortWindow is how far from its place a sample may be. V8's two queues of samples put some a few places out.
const sortWindow = 4096

func (w *sampleWriter) write() error {
	p := w.profile
	if !slices.ContainsFunc(p.parts, func(p part) bool { return p.hasSamples }) {
		return w.writeHitCounts()
	}
	deltaLists, deltaCount := p.lists(func(p *part) jsonscan.List { return p.deltas })
	stampLists, stampCount := p.lists(func(p *part) jsonscan.List { return p.timestamps })
	_, sampleCount := p.lists(func(p *part) jsonscan.List { return p.samples })
	deltas, stamps := w.backlog.Read(deltaLists...), w.backlog.Read(stampLists...)
	timed := deltaCount+stampCount > 0 || p.elapsed() > 0 && w.rows.table.in.OK()
	w.rows.start(cpuEvent(timed), p.thread)

	now := p.start.Value
	nextTime := func() wire.Opt[wire.Nanos] {
		delta, ok := deltas.Next()
		if ok {
			now += wire.Nanos(delta)
			return wire.Some(now)
		}
		stamp, ok := stamps.Next()
		return wire.Opt[wire.Nanos]{Value: wire.Nanos(stamp), Known: ok}
	}
	// A sample with no gap of its own, such as the last, lasts as long as the others did on average.
	usualGap := func() int64 {
		switch {
		case !timed:
			return 1
		case w.gaps > 0 && w.gaps+1 < sampleCount && p.end.Known:
			// The file is cut among its times, and the other samples share what is left of it.
			return max(int64(p.end.Value-w.reached.Value), 0) / (sampleCount - w.gaps)
		case w.gaps > 0:
			return w.inGaps / w.gaps
		}
		return int64(cmp.Or(p.elapsed(), max(now-p.start.Value, 0))) / max(sampleCount, 1)
	}
	for r := range w.eachSample {
		r.time = nextTime()
		if err := w.add(r, usualGap); err != nil {
			return err
		}
	}
	return w.finish(usualGap)
}

func (w *sampleWriter) eachSample(yield func(row) bool) {
	for i := range w.profile.parts {
		p := &w.profile.parts[i]
		samples, lines := w.backlog.Read(p.samples), w.backlog.Read(p.lines)
		for id, ok := samples.Next(); ok; id, ok = samples.Next() {
			line, _ := lines.Next()
			r := row{node: w.byID[nodeID(id)], line: uint32(max(int32(line), 0)), count: wire.Some[uint64](1)}
			if r.line == 0 {
				r.line = w.rows.table.nextLine(r.node)
			}
			if !yield(r) {
				return
			}
		}
	}
}

func (w *sampleWriter) add(r row, usualGap func() int64) error {
	if r.time.Known {
		w.pending = append(w.pending, r)
		if len(w.pending) < 2*sortWindow {
			return nil
		}
		return w.flush(sortWindow)
	}
	if err := w.finish(usualGap); err != nil {
		return err
	}
	r.weight = usualGap()
	return w.rows.write(r)
}

// flush writes the earliest pending samples, and keeps at least one to end the gap of the last.
func (w *sampleWriter) flush(count int) error {
	slices.SortStableFunc(w.pending, func(a, b row) int { return cmp.Compare(a.time.Value, b.time.Value) })
	for i, r := range w.pending[:count] {
		if !w.reached.Known {
			w.reached = r.time
		}
		// No time is counted twice, even for a sample from beyond the window.
		end := max(w.pending[i+1].time.Value, w.reached.Value)
		r.weight = max(int64(end-w.reached.Value), 0)
		w.reached.Value = end
		w.gaps++
		w.inGaps += r.weight
		if err := w.rows.write(r); err != nil {
			return err
		}
	}
	w.pending = slices.Delete(w.pending, 0, count)
	return nil
}

// finish writes all the pending samples.
func (w *sampleWriter) finish(usualGap func() int64) error {
	if len(w.pending) == 0 {
		return nil
	}
	if err := w.flush(len(w.pending) - 1); err != nil {
		return err
	}
	last := w.pending[0]
	last.weight = usualGap()
	w.pending = w.pending[:0]
	return w.rows.write(last)
}

// writeHitCounts serves a profile with no list of samples. Where there is one, the counts disagree with it.
func (w *sampleWriter) writeHitCounts() error {
	nodes := w.rows.table.nodes
	var hit []nodeIndex
	var hits int64
	for _, p := range w.profile.parts {
		for i := p.firstNode; i < p.endNode; i++ {
			if nodes[i].self > 0 {
				hit = append(hit, i)
				hits += nodes[i].self
			}
		}
	}
	interval := int64(w.profile.elapsed()) / max(hits, 1)
	timed := interval > 0 && w.rows.table.in.OK()
	if !timed {
		interval = 1
	}
	w.rows.start(cpuEvent(timed), w.profile.thread)
	for _, i := range hit {
		r := row{node: i, count: wire.Some(uint64(nodes[i].self)), weight: nodes[i].self * interval}
		if err := w.rows.write(r); err != nil {
			return err
		}
	}
	return nil
}
