package subsample

import (
	"slices"

	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/internal/profile/calltree"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/timeline"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// The limits of a Set. At the most rows, it takes about 2.5 MB of a page.
const (
	mostRows = 115_000
	// rowMemory is for a row with its share of the nodes, the names and the maps that find them.
	rowMemory       = 200
	nodesPerRow     = 3
	nameBytesPerRow = 12
	nameOverhead    = 16
	// fewestRows is the size below which a series is not worth thinning, and is dropped instead.
	fewestRows = 32
	mostSeries = 256
)

// Sampler makes a Set of the rows that it is shown.
type Sampler struct {
	tables  *wire.Tables
	measure cost.Measure
	root    callpath.Root
	tiers   calltree.Tiers
	origins *timeline.Origins
	waits   *timeline.Waits
	cancel  func()

	rows, capacity int
	series         []*Series // in a fixed order, unlike byKey
	byKey          map[string]*Series
	events         *wire.Cache[wire.EventID, event]
	group          *cost.Group // of the row that is being added

	defined *definitions
	sites   *callpath.Numberer[FrameID]
	threads *wire.Cache[wire.ThreadID, thread]
	stacks  *spill.Stacks[NodeID]
}

type event struct {
	series  *Series // nil if there is no room for it
	waiting bool
}

type thread struct {
	id   ThreadID
	root NodeID // under which its stacks go
}

// NewSampler returns a Sampler for a query's input, whose stacks start from root.
// It takes at most a third of the query's memory.
func NewSampler(q cost.Query, root callpath.Root, tiers calltree.Tiers) *Sampler {
	t := q.In.Tables()
	s := &Sampler{
		tables: t, measure: q.Measure, root: root, tiers: tiers, origins: timeline.NewOrigins(t),
		waits:    timeline.NewWaits(t),
		capacity: int(max(min(q.Memory/3/rowMemory, mostRows), fewestRows)),
		byKey:    map[string]*Series{}, defined: newDefinitions(),
	}
	s.events = wire.NewCache(t, s.eventOf)
	s.threads = wire.NewCache(t, s.threadOf)
	s.sites = callpath.NewNumberer(t, false, func(site *callpath.Site) FrameID {
		return s.defined.frameID(tiers.FrameOf(site))
	})
	s.stacks = spill.NewStacksInTree(t, func(path NodeID, frame wire.FrameID) NodeID {
		for _, site := range slices.Backward(s.sites.Of(frame)) {
			path = s.defined.nodeID(Node{Parent: path, Frame: site})
		}
		return path
	})
	s.cancel = q.In.OnGenerationEnd(func() error {
		s.resolve()
		return nil
	})
	return s
}

// Memory returns the most that the Sampler takes.
func (s *Sampler) Memory() spill.Bytes { return spill.Bytes(s.capacity) * rowMemory }

func (s *Sampler) eventOf(id wire.EventID) event {
	series := s.byKey[s.group.Key]
	if series == nil && len(s.series) < mostSeries {
		series = newSeries()
		s.byKey[s.group.Key] = series
		s.series = append(s.series, series)
	}
	return event{series, s.tables.Event(id).WaitingTime}
}

func (s *Sampler) threadOf(id wire.ThreadID) thread {
	t := s.tables.Thread(id)
	var known thread
	known.id, _ = s.defined.threads.Of(Thread{t.Source, t.PID, t.TID, t.Comm.Value})
	if name := s.root.Name(t); name != "" {
		frame := s.defined.frameID(calltree.Frame{Name: name, Kind: calltree.Thread})
		known.root = s.defined.nodeID(Node{Frame: frame})
	}
	return known
}

// Add adds a sample of a group of events.
func (s *Sampler) Add(sample *wire.Sample, group *cost.Group) {
	s.group = group
	e := s.events.Get(sample.Event)
	row := Row{
		Cost: s.measure.Of(spill.TotalsOf(sample)).Float64(), Length: sample.Duration.Value,
		Stack: NodeID(sample.Stack), Thread: ThreadID(sample.Thread), inStream: true,
		Timed: sample.Time.Known, Waiting: e.waiting,
	}
	if e.series == nil || e.series.dropped || row.Cost == 0 {
		return
	}
	if row.Timed {
		_, origin := s.origins.Of(sample)
		row.Time = sample.Time.Value - origin
	}
	if row.Waiting {
		row.Length = max(row.Length, s.waits.Length(sample))
	}
	before := len(e.series.Rows)
	e.series.add(&row)
	s.rows += len(e.series.Rows) - before
	if s.rows > s.capacity {
		s.thinLargest()
	}
}

func (s *Sampler) thinLargest() {
	largest := s.series[0]
	for _, series := range s.series {
		if len(series.Rows) > len(largest.Rows) || largest.dropped {
			largest = series
		}
	}
	s.rows -= len(largest.Rows)
	if len(largest.Rows) < fewestRows {
		*largest = Series{dropped: true}
	} else {
		largest.thin()
	}
	s.rows += len(largest.Rows)
}

func (s *Sampler) eachRow(visit func(*Row)) {
	for _, series := range s.series {
		series.each(visit)
	}
}

// resolve gives the rows of this generation definitions that outlast it, and thins the rows until those fit.
func (s *Sampler) resolve() {
	for {
		s.eachRow(func(r *Row) {
			if r.inStream && !s.isFull() {
				s.resolveRow(r)
			}
		})
		if !s.isFull() {
			return
		}
		s.compact()
		for s.fullness() > 0.8 { // with less room than this, it would soon be full again
			s.thinLargest()
			s.compact()
		}
		s.defined.index()
	}
}

func (s *Sampler) resolveRow(r *Row) {
	thread := s.threads.Get(wire.ThreadID(r.Thread))
	r.Stack = s.stacks.Under(thread.root, wire.StackID(r.Stack))
	r.Thread, r.inStream = thread.id, false
}

func (s *Sampler) isFull() bool { return s.fullness() > 1 }

// fullness returns the share of its limit that the fullest table has reached.
func (s *Sampler) fullness() float64 {
	d := s.defined
	rows := max(len(d.nodes)/nodesPerRow, d.nameBytes/nameBytesPerRow, len(d.threads.Values)*3/4)
	return float64(rows) / float64(s.capacity)
}

func (s *Sampler) compact() {
	s.defined = s.defined.compacted(s.eachRow)
	s.sites.Reset()
	s.stacks.Reset()
	s.threads.Reset()
}

// Finish returns the Set of some groups, once the input has been read to its end.
func (s *Sampler) Finish(groups []*cost.Group) *Set {
	s.cancel()
	s.stacks.Release()
	set := &Set{Series: map[string]*Series{}}
	s.series = nil
	for _, group := range groups {
		if series := s.byKey[group.Key]; series != nil && !series.dropped {
			series.closeAll()
			set.Series[group.Key] = series
			s.series = append(s.series, series)
		}
	}
	s.compact()
	set.Nodes, set.Frames, set.Threads = s.defined.nodes, s.defined.frames.Values, s.defined.threads.Values
	for i := range set.Frames {
		f := &set.Frames[i]
		f.Name, f.Object = safetext.Line(f.Name), safetext.Line(f.Object)
		*f = s.tiers.Shown(*f)
	}
	return set
}
