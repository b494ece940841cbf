package branch

import (
	"github.com/profpipe/profpipe/internal/aggregate"
	"github.com/profpipe/profpipe/wire"
)

// Sum is how often one branch or range was seen under one event.
type Sum struct {
	sumKey
	Count uint64
}

type sumKey struct {
	From, To wire.FrameID
	Event    wire.EventID
	Kind     wire.RowKind
	Flags    wire.BranchFlags
}

// sumBits sizes a direct-mapped cache for the hot branches of a large program.
const sumBits = 15

// EachSum reads a stream, and gives visit its branches and ranges, most repeats
// already added together. It gives sample, if set, every row that is a sample.
func EachSum(r *wire.Reader, visit func(*Sum) error, sample func(*wire.Sample) error) error {
	slots := make([]Sum, 1<<sumBits)
	var used []uint16 // so that many small inputs do not each cost a scan of the slots
	defer r.OnGenerationEnd(func() error {
		for _, i := range used {
			if err := visit(&slots[i]); err != nil {
				return err
			}
			slots[i] = Sum{}
		}
		used = used[:0]
		return nil
	})()

	var event wire.EventID
	add := func(kind wire.RowKind, b wire.Branch, count uint64) (err error) {
		key := sumKey{b.From, b.To, event, kind, b.Flags}
		hash := (uint64(b.From)<<32 | uint64(b.To)) ^ uint64(event)<<52 ^ uint64(kind)<<28 ^ uint64(b.Flags)<<24
		i := uint16(hash * 0x9e3779b97f4a7c15 >> (64 - sumBits))
		switch slot := &slots[i]; {
		case count == 0:
		case slot.Count == 0:
			used, *slot = append(used, i), Sum{key, count}
		case slot.sumKey == key && slot.Count+count > count:
			slot.Count += count
		default:
			err = visit(slot)
			*slot = Sum{key, count}
		}
		return err
	}
	return r.Each(func(s *wire.Sample) error {
		if sample != nil && s.Kind == wire.KindSample {
			if err := sample(s); err != nil {
				return err
			}
		}
		event = s.Event
		return aggregate.EachBranch(r.Tables(), s, add)
	})
}
