package v8

import (
	"cmp"
	"errors"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/jsonscan"
	"github.com/profpipe/profpipe/wire"
)

// Decimal places from the file's units of time to nanoseconds.
const (
	fromMicroseconds = 3
	fromSeconds      = 9
)

// part is a CPU profile, or as much of one as an event of a trace has. Any of its lists may be empty.
type part struct {
	firstNode, endNode nodeIndex
	firstEdge, endEdge int

	samples    jsonscan.List // IDs of nodes
	lines      jsonscan.List // at which the samples' leaves were
	deltas     jsonscan.List // nanoseconds before each sample, which may be negative
	timestamps jsonscan.List // in place of deltas, in the old layout
	hasSamples bool          // the list is there, if empty

	start, end wire.Opt[jsonscan.Decimal]
	nested     bool // it has the old layout, in which start and end are in seconds
}

// cpuScanner reads the parts of CPU profiles.
type cpuScanner struct {
	*nodeTable
	backlog *jsonscan.Backlog
}

func newCPUScanner(in *jsonscan.Scanner) cpuScanner {
	return cpuScanner{newNodeTable(in), in.NewBacklog()}
}

func (s cpuScanner) scanPart() part {
	p := part{firstNode: nodeIndex(len(s.nodes)), firstEdge: len(s.edges)}
	s.scanInto(&p)
	p.endNode, p.endEdge = nodeIndex(len(s.nodes)), len(s.edges)
	return p
}

func (s cpuScanner) scanInto(p *part) {
	for key := range s.in.Keys {
		switch string(key) {
		case "nodes":
			for range s.in.Entries {
				s.scanNode(0)
			}
		case "head":
			p.nested = true
			s.scanNode(0)
		case "samples":
			p.hasSamples = s.in.AtArray()
			p.samples = s.scanList(0)
		case "lines":
			p.lines = s.scanList(0)
		case "timeDeltas":
			p.deltas = s.scanList(fromMicroseconds)
		case "timestamps":
			p.timestamps = s.scanList(fromMicroseconds)
		case "startTime":
			p.start.Value, p.start.Known = s.in.Decimal()
		case "endTime":
			p.end.Value, p.end.Known = s.in.Decimal()
		case wrapper, "cpuProfile":
			s.scanInto(p)
		}
	}
}

// scanList takes what is no number for 0, as other events of a trace may use the same keys.
func (s cpuScanner) scanList(places int) jsonscan.List {
	list := s.backlog.Start()
	for range s.in.Entries {
		if n, _ := s.in.Int(places); s.in.OK() {
			s.backlog.Append(&list, n)
		}
	}
	return list
}

// time converts the part's start or end.
func (p *part) time(d wire.Opt[jsonscan.Decimal]) wire.Opt[wire.Nanos] {
	places := fromMicroseconds
	if p.nested {
		places = fromSeconds
	}
	if nanos, ok := d.Value.Scaled(places); ok && d.Known {
		return wire.Some(wire.Nanos(nanos))
	}
	return wire.Opt[wire.Nanos]{}
}

func readCPUProfile(j *ingest.Job, in *jsonscan.Scanner) error {
	s := newCPUScanner(in)
	defer s.backlog.Close()
	whole := s.scanPart()
	if in.Refusal() != nil || len(s.nodes) == 1 || s.hasSizes {
		return cmp.Or(in.Refusal(), errors.New(`there is no CPU profile: it would have "nodes" and "samples"`))
	}
	p := &profile{parts: []part{whole}, start: whole.time(whole.start), end: whole.time(whole.end)}
	return writeProfiles(j, s, []*profile{p})
}
