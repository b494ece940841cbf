package speedscope

import (
	"fmt"
	"strings"

	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// The parts of a sample's path in the Tally that sorts them. Numbers take a
// token for each byte, so that no sample has to define one of its own.
const (
	atGroup  = 0
	atThread = 1
	atTime   = 2
	atSerial = atTime + 8 // keeps the stream's order where times tie or are unknown
	atName   = atSerial + 4
	atStack  = atName + 1
)

// timeline puts samples in order of thread, then time.
type timeline struct {
	job    *render.Job
	frames *frameTable
	tally  *spill.Tally
	traits map[*cost.Group]*traits
	bytes  *spill.Slice[wire.Opt[spill.Token]] // by their values
}

// traits tells what the rows of an event have been like.
type traits struct{ untimed, merged bool }

type sample struct {
	startsThread bool
	threadName   string
	// isIdleTask marks tid 0, which runs on every CPU at once.
	isIdleTask bool
	gap        uint64 // the nanoseconds since the thread's last sample, or 0
	stack      string // in JSON
	totals     spill.Totals
}

func newTimeline(j *render.Job, frames *frameTable, memory spill.Bytes) *timeline {
	return &timeline{job: j, frames: frames, tally: spill.NewTally(memory), traits: map[*cost.Group]*traits{}}
}

func (t *timeline) close() { t.tally.Close() }

func (t *timeline) read(events *cost.Events) error {
	type groupEntry struct {
		token  spill.Token
		traits *traits
	}
	tables := t.job.In.Tables()
	groups := spill.NewCache(t.tally, tables, func(id wire.EventID) groupEntry {
		g := events.Of(id)
		if t.traits[g] == nil {
			t.traits[g] = new(traits)
		}
		return groupEntry{t.tally.Token(g.Key), t.traits[g]}
	})
	threads := spill.NewCache(t.tally, tables, func(id wire.ThreadID) [2]spill.Token {
		thread := tables.Thread(id)
		return [2]spill.Token{t.tally.Token(identityOf(thread)), t.tally.Token(nameOf(thread))}
	})
	var text []byte
	stacks := spill.NewCache(t.tally, tables, func(id wire.StackID) spill.Token {
		text = t.frames.appendStack(text[:0], id)
		return t.tally.TokenBytes(text)
	})
	t.bytes = spill.NewSlice[wire.Opt[spill.Token]](t.tally)
	var serial uint64
	path := make([]spill.Token, atStack+1)
	return t.job.In.Each(func(s *wire.Sample) error {
		if g, err := events.Add(s); g == nil || err != nil {
			return err
		}
		group, thread := groups.Get(s.Event), threads.Get(s.Thread)
		group.traits.note(s)
		path[atGroup], path[atThread] = group.token, thread[0]
		path[atName], path[atStack] = thread[1], stacks.Get(s.Stack)
		t.putNumber(path[atTime:atSerial], uint64(s.Time.Value)^1<<63)
		t.putNumber(path[atSerial:atName], serial)
		serial++
		if err := t.frames.checkRoom(); err != nil {
			return err
		}
		return t.tally.Add(spill.TotalsOf(s), path)
	})
}

func (t *traits) note(s *wire.Sample) {
	t.untimed = t.untimed || !s.Time.Known
	t.merged = t.merged || s.Duration.Known || s.Count.Value != 1
}

func (t *timeline) putNumber(tokens []spill.Token, n uint64) {
	for i := len(tokens) - 1; i >= 0; i, n = i-1, n>>8 {
		token := t.bytes.At(int(byte(n)))
		if !token.Known {
			*token = wire.Some(t.tally.TokenBytes([]byte{byte(n)}))
		}
		tokens[i] = token.Value
	}
}

// each visits the samples of a group. The sample is reused.
func (t *timeline) each(g *cost.Group, visit func(*sample) error) error {
	var s sample
	var last uint64
	return t.tally.Each(func(path []string, shared int, totals spill.Totals) error {
		if path[atGroup] != g.Key {
			return nil
		}
		var time uint64
		for _, digit := range path[atTime:atSerial] {
			time = time<<8 | uint64(digit[0])
		}
		s = sample{
			startsThread: shared <= atThread, threadName: path[atName],
			isIdleTask: strings.HasSuffix(path[atThread], idleMark),
			stack:      path[atStack], totals: totals,
		}
		if !s.startsThread && !s.isIdleTask {
			s.gap = time - last
		}
		last = time
		return visit(&s)
	})
}

const idleMark = "\x00idle"

// identityOf returns a key that sorts by ID, and that a thread keeps when it takes another name.
func identityOf(t wire.Thread) string {
	if !t.PID.Known && !t.TID.Known {
		return "~" + t.Comm.Value + "~"
	}
	key := fmt.Sprintf("%08x %08x %t %08x %t %016x",
		t.Source, uint32(t.PID.Value), t.PID.Known, uint32(t.TID.Value), t.TID.Known, t.StartTime.Value)
	if t.TID.Value == 0 && t.PID.Value == 0 {
		key += idleMark
	}
	return key
}

func nameOf(t wire.Thread) string {
	var parts []string
	if t.Comm.Value != "" {
		parts = append(parts, t.Comm.Value)
	}
	if t.PID.Known {
		parts = append(parts, fmt.Sprint("pid: ", t.PID.Value))
	}
	if t.TID.Known {
		parts = append(parts, fmt.Sprint("tid: ", t.TID.Value))
	}
	return strings.Join(parts, " ")
}
