// Package timeline measures time from the first sample of each recording.
package timeline

import "github.com/profpipe/profpipe/wire"

// Origins knows when each recording of a stream began.
type Origins struct {
	tables *wire.Tables
	first  []wire.Opt[wire.Nanos] // by source
}

// NewOrigins returns the Origins of a Reader's tables.
func NewOrigins(t *wire.Tables) *Origins { return &Origins{tables: t} }

// Of returns the time of the first sample in the recording of s, which must have
// a time. Where the source does not say, that is the first that Of was shown.
func (o *Origins) Of(s *wire.Sample) (wire.SourceID, wire.Nanos) {
	id := o.tables.Thread(s.Thread).Source
	for len(o.first) <= int(id) {
		o.first = append(o.first, o.tables.Source(wire.SourceID(len(o.first))).FirstTime)
	}
	if !o.first[id].Known {
		o.first[id] = s.Time
	}
	return id, o.first[id].Value
}

// Into returns how far a row, which must have a time, lies into one of the equal spans of its recording.
func (o *Origins) Into(s *wire.Sample, span wire.Nanos) wire.Nanos {
	_, origin := o.Of(s)
	into := (s.Time.Value - origin) % span
	if into < 0 {
		into += span
	}
	return into
}
