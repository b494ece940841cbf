package otlp

import (
	"encoding/binary"
	"math"

	"github.com/profpipe/profpipe/internal/format/protobuf"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/spill/spool"
	"github.com/profpipe/profpipe/wire"
)

// sampleEncoder encodes the sorted rows ahead of the output, where each message comes after its size.
type sampleEncoder struct {
	*gatherer
	samples *spool.Buffer
	outline *outline
	rounded uint64

	// The profile and the sample in hand.
	conversion         cost.Conversion
	identity           string // a string of sampleLevel
	countAttribute     []byte
	values, timestamps []byte
	message            []byte
}

// maxTimestamps is the most bytes of them in one sample, so that no reader has to hold many.
const maxTimestamps = 256 << 10

const sourceIDSize = 4

func (e *sampleEncoder) add(path []string, shared int, totals spill.Totals) error {
	if shared <= sampleLevel || len(e.timestamps) >= maxTimestamps {
		if err := e.flush(); err != nil {
			return err
		}
	}
	if shared <= resourceLevel {
		key := path[resourceLevel]
		source := wire.SourceID(binary.BigEndian.Uint32([]byte(key[:sourceIDSize])))
		if err := e.outline.startResource(source, key[sourceIDSize:]); err != nil {
			return err
		}
	}
	group := e.groupOf(path)
	if shared <= profileLevel {
		e.outline.startProfile(groupPlace(path))
		e.conversion = cost.Convert(group.Event.Unit, group.FinestUnit())
	}
	e.identity = path[sampleLevel]

	weight, err := e.conversion.Apply(totals.Weight)
	if err != nil {
		return err
	}
	value, err := weight.Round()
	if err != nil {
		return err
	}
	if wire.WeightOfInt(value) != weight {
		e.rounded++
	}
	e.values = binary.AppendUvarint(e.values, uint64(value))

	isImplied := group.Event.Unit == wire.UnitSamples && totals.Count == uint64(max(value, -value))
	if time := path[timeLevel]; time != "" {
		e.timestamps = binary.LittleEndian.AppendUint64(e.timestamps, binary.BigEndian.Uint64([]byte(time)))
	} else if !totals.Uncounted && !isImplied {
		e.countAttribute = e.appendAttribute(nil, numberLabel(countKey, int64(min(totals.Count, math.MaxInt64))))
	}
	return nil
}

// flush encodes the sample in hand.
func (e *sampleEncoder) flush() error {
	if len(e.values) == 0 {
		return nil
	}
	attributesStart := e.identity[0]
	sample := []byte(e.identity[1:attributesStart])
	sample = appendPacked(sample, sampleAttributes, append([]byte(e.identity[attributesStart:]), e.countAttribute...))
	sample = appendPacked(sample, sampleValues, e.values)
	sample = appendPacked(sample, sampleTimestamps, e.timestamps)
	e.values, e.timestamps, e.countAttribute = e.values[:0], e.timestamps[:0], nil

	e.message = protobuf.AppendBytes(e.message[:0], profileSample, sample)
	e.outline.growProfile(len(e.message))
	_, err := e.samples.Write(e.message)
	return err
}

// encode encodes the rows of the groups that are shown.
func (e *sampleEncoder) encode(isShown map[*cost.Group]bool) error {
	sharedWithLast := 0 // the strings shared with the last path that was not left out
	err := e.tally.Each(func(path []string, shared int, totals spill.Totals) error {
		shared = min(shared, sharedWithLast)
		if !isShown[e.groupOf(path)] {
			sharedWithLast = shared
			return nil
		}
		sharedWithLast = len(path)
		return e.add(path, shared, totals)
	})
	if err != nil {
		return err
	}
	return e.flush()
}

func groupPlace(path []string) uint32 { return binary.BigEndian.Uint32([]byte(path[profileLevel])) }

func (e *sampleEncoder) groupOf(path []string) *cost.Group { return e.groups.Values[groupPlace(path)] }
