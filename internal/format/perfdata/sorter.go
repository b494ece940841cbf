package perfdata

import (
	"encoding/binary"
	"math"

	"github.com/profpipe/profpipe/internal/format/perfdata/perffile"
	"github.com/profpipe/profpipe/internal/format/perfdata/timeorder"
	"github.com/profpipe/profpipe/wire"
)

// sorter hands a recording's records to a replay in the order of their times.
//
// perf empties each CPU's buffer in turn, and then writes a FINISHED_ROUND. A
// CPU may add a record just after its turn, so that marker only promises that
// nothing is still to come from before the newest time of the round before it.
type sorter struct {
	replay *replay
	queue  *timeorder.Queue
	// use is s.useSaved; a method value would be allocated at each round.
	use     func([][]byte) error
	records [timeorder.MaxBatch]perffile.Record
	samples [timeorder.MaxBatch]perffile.Sample

	newest, newestAtRound uint64
	betweenRounds         bool
}

func newSorter(r *replay) *sorter {
	s := &sorter{replay: r, queue: timeorder.NewQueue(r.Memory * 2 / 5)}
	s.use = s.useSaved
	return s
}

func (s *sorter) add(rec *perffile.Record) error {
	r := s.replay
	s.betweenRounds = rec.Type == perffile.TypeFinishedRound
	event := r.recording.Owner(rec)
	time := r.recording.Time(rec, event)
	if rec.Type < perffile.TypeAttr && r.givesWaits() {
		r.watchLosses(rec, event, wire.Nanos(time))
	}
	switch rec.Type {
	case perffile.TypeFinishedRound:
		if r.recording.Folder {
			return nil // the next file starts again from the beginning
		}
		safe := s.newestAtRound
		s.newestAtRound = s.newest
		return s.release(safe)
	case perffile.TypeSample, perffile.TypeMmap, perffile.TypeMmap2, perffile.TypeComm, perffile.TypeFork,
		perffile.TypeExit, perffile.TypeKernelSymbol, perffile.TypeDeferredChain, perffile.TypeCgroup,
		perffile.TypeSwitch, perffile.TypeSwitchCPUWide:
	default:
		r.tally.note(rec)
		return nil
	}
	if time == 0 {
		if err := r.apply(rec, event); err != nil || r.Waiting == nil {
			return err
		}
		return r.Out.Drain()
	}
	s.newest = max(s.newest, time)
	r.evidence.newest = wire.Nanos(s.newest)
	room, err := s.queue.Add(time, savedHeader+len(rec.Body))
	if err == nil {
		save(room, rec, event)
	}
	return err
}

func (s *sorter) release(limit uint64) error {
	if err := s.queue.Release(limit, s.use); err != nil {
		return err
	}
	if s.replay.Waiting == nil {
		return nil // a file keeps no one waiting, and full batches are quicker
	}
	return s.replay.Out.Drain()
}

// useSaved decodes all the samples of a batch first, so that the cache misses of their stacks can overlap.
func (s *sorter) useSaved(batch [][]byte) error {
	r := s.replay
	var decoded [timeorder.MaxBatch]bool
	var events [timeorder.MaxBatch]*perffile.Event
	for i, saved := range batch {
		rec := &s.records[i]
		events[i] = r.restore(rec, saved)
		decoded[i] = rec.Type == perffile.TypeSample && r.recording.Sample(rec, events[i], &s.samples[i])
		if !decoded[i] {
			s.samples[i].Chain = nil
		}
	}
	if r.rows != nil {
		r.rows.stacks.expect(s.samples[:len(batch)])
	}
	for i := range batch {
		var err error
		if decoded[i] {
			err = r.applySample(&s.records[i], events[i], &s.samples[i])
		} else {
			err = r.apply(&s.records[i], events[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// idle releases what a quiet pipe has delivered, as the round that would vouch
// for it may be long in coming. Within a round it cannot: the other CPUs' records are on their way.
func (s *sorter) idle() error {
	if !s.betweenRounds {
		return nil
	}
	return s.finish()
}

func (s *sorter) finish() error { return s.release(math.MaxUint64) }

func (s *sorter) close() { s.queue.Close() }

// A saved record is its offset, misc field, event and type, and then its body.
const savedHeader = 13

func save(room []byte, rec *perffile.Record, event *perffile.Event) {
	binary.LittleEndian.PutUint64(room, uint64(rec.Offset))
	binary.LittleEndian.PutUint16(room[8:], rec.Misc)
	binary.LittleEndian.PutUint16(room[10:], uint16(event.Index))
	room[12] = byte(rec.Type)
	copy(room[savedHeader:], rec.Body)
}

// restore undoes save, and returns the record's event.
func (r *replay) restore(rec *perffile.Record, saved []byte) *perffile.Event {
	rec.Offset = int64(binary.LittleEndian.Uint64(saved))
	rec.Misc = binary.LittleEndian.Uint16(saved[8:])
	rec.Type = perffile.Type(saved[12])
	rec.Body = saved[savedHeader:]
	return r.recording.Events[binary.LittleEndian.Uint16(saved[10:])]
}
