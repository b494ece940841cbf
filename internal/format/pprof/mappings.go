package pprof

import (
	"math"

	"github.com/profpipe/profpipe/internal/format/protobuf"
	"github.com/profpipe/profpipe/internal/machine/addrmap"
	"github.com/profpipe/profpipe/internal/machine/perfpath"
	"github.com/profpipe/profpipe/internal/spill/spool"
)

// mapping is a mapping of the profile being written. Unlike other definitions, it changes as it is used.
type mapping struct {
	fields        protobuf.Numbers
	file, buildID string
	isProgram     bool
	position      uint32 // in its set's list
	samples       uint64 // in whose stacks it is the innermost program
}

// note sets one of the flags that say what the mapping's locations have.
func (m *mapping) note(flag fieldNumber, has bool) {
	if has {
		m.fields[flag] = 1
	}
}

// mappingSet holds the mappings that may still change, and has the earlier ones encoded.
type mappingSet struct {
	list     []*mapping
	byRegion map[addrmap.Region]*mapping
	lastID   uint64
	encoded  *spool.Buffer
}

func (s *mappingSet) of(at addrmap.Location) *mapping {
	m := s.byRegion[at.Region]
	if m == nil {
		s.lastID++
		m = &mapping{
			fields: protobuf.Numbers{
				definitionID: s.lastID, mappingStart: at.Start, mappingLimit: at.Limit, mappingOffset: at.Offset,
			},
			file: at.Name(), buildID: at.Object.BuildID, isProgram: perfpath.IsProgram(at.Name()),
			position: uint32(len(s.list)),
		}
		s.byRegion[at.Region] = m
		s.list = append(s.list, m)
	}
	if at.Open {
		m.fields[mappingLimit] = max(m.fields[mappingLimit], min(at.Address.Value, math.MaxUint64-1)+1)
	}
	return m
}

// flush encodes the mappings, and forgets them.
func (s *mappingSet) flush(indexOf func(string) uint64) error {
	if s.encoded.Size() == 0 {
		s.putProgramFirst()
	}
	for _, m := range s.list {
		m.fields[mappingFile], m.fields[mappingBuildID] = indexOf(m.file), indexOf(m.buildID)
		if _, err := s.encoded.Write(protobuf.AppendBytes(nil, profileMapping, m.fields.AppendTo(nil))); err != nil {
			return err
		}
	}
	s.list = nil
	clear(s.byRegion)
	return nil
}

// putProgramFirst moves the mapping of the busiest program to the front, where pprof expects it.
func (s *mappingSet) putProgramFirst() {
	byFile := map[string]uint64{}
	for _, m := range s.list {
		byFile[m.file] += m.samples
	}
	best := -1
	for i, m := range s.list {
		if m.isProgram && (best < 0 || byFile[m.file] > byFile[s.list[best].file]) {
			best = i
		}
	}
	if best > 0 {
		s.list[0], s.list[best] = s.list[best], s.list[0]
	}
}
