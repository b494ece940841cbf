package aggregate

import "github.com/profpipe/profpipe/wire"

// EachBranch visits the taken branches of a row, and the ranges of code that ran
// between them, with the times that each was seen. A raw sample and the summary
// rows that prof-agg makes of it give the same, so neither has cycles.
func EachBranch(t *wire.Tables, s *wire.Sample, visit func(kind wire.RowKind, b wire.Branch, count uint64) error) error {
	count := uint64(1)
	if s.Count.Known {
		count = s.Count.Value
	}
	if s.Kind != wire.KindSample {
		return visit(s.Kind, s.Branches[0], count)
	}
	var newerID wire.FrameID // the source of the next branch in time
	var newer place
	for _, b := range s.Branches {
		from, to := placeOf(t, b.From), placeOf(t, b.To)
		if from != (place{}) || to != (place{}) { // hardware leaves unused entries zero
			if err := visit(wire.KindBranch, wire.Branch{From: b.From, To: b.To, Flags: b.Flags}, count); err != nil {
				return err
			}
		}
		if to.runsOnTo(newer) {
			if err := visit(wire.KindRange, wire.Branch{From: b.To, To: newerID}, count); err != nil {
				return err
			}
		}
		newerID, newer = b.From, from
	}
	return nil
}

// place locates an end of a branch. The zero value is nowhere.
type place struct {
	object   wire.ObjectID
	isOffset bool
	position uint64 // in the object if isOffset, else in the process
}

func placeOf(t *wire.Tables, id wire.FrameID) place {
	f := t.Frame(id)
	if f.Offset.Known {
		return place{t.Mapping(f.Mapping).Object, true, f.Offset.Value}
	}
	if f.Address.Value == 0 {
		return place{}
	}
	return place{t.Mapping(f.Mapping).Object, false, f.Address.Value}
}

// runsOnTo reports whether code could get from p to end without a jump. Where
// it could not, the hardware repeated an entry or filtered some out.
func (p place) runsOnTo(end place) bool {
	return p != (place{}) && p.object == end.object && p.isOffset == end.isOffset && p.position <= end.position
}
