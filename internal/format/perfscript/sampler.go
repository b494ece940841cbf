package perfscript

import (
	"bytes"
	"fmt"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/waits"
	"github.com/profpipe/profpipe/wire"
)

// sampler turns headers into rows, and keeps track of the recording that they belong to.
type sampler struct {
	job     *ingest.Job
	row     wire.Sample // the open sample
	number  int64       // of its first line
	written uint64
	endings endings

	preamble      preamble
	source        wire.SourceID // 0 until the recording's first sample
	directive     directive
	payload       payloadReader
	switching     switching
	unusedRecords []string // their types

	// openings remembers headers by their text up to the time, which is all that is hard to parse.
	openings    map[string]opening
	maxOpenings int
	ending      ending
	threads     map[threadKey]wire.ThreadID
	events      map[eventKey]knownEvent
	// The last event, which is mostly the next one too.
	eventName   string
	eventPeriod bool
	event       wire.EventID
	plainEvent  wire.EventID // the last one that was found not to tell of waits
}

type opening struct {
	fields fields
	thread wire.ThreadID
	cpu    wire.Opt[uint32]
	padded bool
}

// ending is what the last header with a known opening had after its time, and what that was read as.
type ending struct {
	opening, fields fields
	text, event     []byte
	period          wire.Weight
	loose           bool
	score           int
}

type threadKey struct {
	comm     string // as in the text
	pid, tid wire.PID
	told     fields
}

type eventKey struct {
	name      string
	hasPeriod bool
}

type knownEvent struct {
	name string // as in the text
	id   wire.EventID
}

const (
	// openingCost is the share of the budget, in bytes, that allows one more opening and one more thread to be kept.
	openingCost      = 2048
	maxOpeningLength = 96
)

func newSampler(j *ingest.Job) sampler {
	return sampler{
		job: j, maxOpenings: int(j.Memory / openingCost),
		openings: map[string]opening{}, threads: map[threadKey]wire.ThreadID{}, events: map[eventKey]knownEvent{},
	}
}

// forget drops all that holds IDs, or that depends on how text is read.
func (s *sampler) forget() {
	clear(s.openings)
	clear(s.threads)
	clear(s.events)
	s.event, s.plainEvent = 0, 0
}

// describe takes in a comment. The first of a preamble ends the recording before it.
func (s *sampler) describe(key, value []byte) error {
	if string(key) == firstPreambleKey {
		if err := s.finishWaits(); err != nil {
			return err
		}
		s.preamble = preamble{}
		s.forget()
		if s.source != 0 {
			s.source = 0
			return s.job.End()
		}
	}
	if s.source == 0 {
		s.preamble.add(key, value)
	}
	return nil
}

func (s *sampler) follow(d directive) {
	if d != s.directive {
		s.directive = d
		s.forget()
	}
}

// findTime returns where the first word that could be a time begins, and where it
// ends. It looks past the columns in which a comm could imitate one.
func findTime(line []byte) (start, end int) {
	if len(line) <= commWidth {
		return 0, 0
	}
	colon := bytes.IndexByte(line[commWidth:min(len(line), maxOpeningLength)], ':')
	if colon < 0 {
		return 0, 0
	}
	end = commWidth + colon + 1
	for start = end; start > 0 && !isBlank(line[start-1]); {
		start--
	}
	return start, end
}

// recognise parses a header whose opening has been seen before, and gives what parseHeader would.
func (s *sampler) recognise(line []byte, h *header) bool {
	start, end := findTime(line)
	o, ok := s.openings[string(line[:start])]
	if !ok || end < len(line) && !isBlank(line[end]) {
		return false
	}
	t, decimals := parseTime(line[start:end])
	if decimals < microDecimals {
		return false
	}
	*h = header{
		fields: o.fields, thread: o.thread, cpu: o.cpu, padded: o.padded, time: t, firmTime: true, trust: certain,
	}
	if last := &s.ending; o.fields == last.opening && len(last.text) > 0 && bytes.Equal(line[end:], last.text) {
		h.fields, h.period, h.loose, h.score = last.fields, last.period, last.loose, last.score
		h.event, h.tail = last.event, line[len(line):]
		return true
	}
	h.parseEvent(&cursor{line: line, at: end, next: wordAt(line, end)})
	if last := &s.ending; len(h.tail) == 0 && !h.isRecord {
		last.opening = o.fields
		last.text = append(last.text[:0], line[end:]...)
		last.event = append(last.event[:0], h.event...)
		last.fields, last.period, last.loose, last.score = h.fields, h.period, h.loose, h.score
	}
	return true
}

// start opens a sample, whose header was parsed from line.
func (s *sampler) start(h *header, line []byte, number int64) {
	told := (h.fields | hasCount) &^ s.directive.madeUp
	s.number = number
	s.row = wire.Sample{CPU: h.cpu, Weight: wire.WeightOf(1), Branches: s.row.Branches[:0], Fields: s.row.Fields[:0]}
	if told.has(hasTime) {
		s.row.Time = h.time
	}
	if told.has(hasCount) {
		s.row.Count = wire.Some[uint64](1)
	}
	if told.has(hasPeriod) {
		s.row.Weight = h.period
	}
	s.begin(s.row.Time)
	s.row.Event = s.eventOf(h, told)
	s.row.Thread = s.threadOfLine(h, told, line)
}

// begin starts the recording, unless it has begun.
func (s *sampler) begin(firstTime wire.Opt[wire.Nanos]) {
	if s.source != 0 {
		return
	}
	s.preamble.source.FirstTime = firstTime
	if s.preamble.numbers == unknownNumbers {
		s.preamble.source.Traits |= wire.OffsetsInDoubt
	}
	s.source = s.job.Begin(s.preamble.source)
}

func (s *sampler) threadOfLine(h *header, told fields, line []byte) wire.ThreadID {
	if h.thread != 0 {
		return h.thread
	}
	id := s.threadOf(h, told)
	s.remember(h, line, id)
	return id
}

func (s *sampler) text(b []byte) string {
	if s.directive.escapes {
		return unescape(b)
	}
	return string(b)
}

func (s *sampler) threadOf(h *header, told fields) wire.ThreadID {
	if id, ok := s.threads[threadKey{string(h.comm), h.pid, h.tid, told}]; ok {
		return id
	}
	t := wire.Thread{Source: s.source}
	if s.directive.emptyComm {
		t.Comm = wire.Some("")
	} else if told.has(hasComm) {
		t.Comm = wire.Some(s.text(h.comm))
	}
	if told.has(hasPID) {
		t.PID = wire.Some(h.pid)
	}
	if told.has(hasTID) {
		t.TID = wire.Some(h.tid)
	}
	id := s.job.Out.AddThread(t)
	if len(s.threads) >= s.maxOpenings {
		clear(s.threads)
	}
	if len(h.comm) <= maxOpeningLength {
		s.threads[threadKey{string(h.comm), h.pid, h.tid, told}] = id
	}
	return id
}

// remember keeps a header's opening, if it reads the same whatever comes before and after it.
func (s *sampler) remember(h *header, line []byte, thread wire.ThreadID) {
	settled := h.firmID && h.firmTime && len(h.comm) <= commWidth && (len(h.comm) > 0 || h.padded || !isBlank(line[0]))
	if start, _ := findTime(line); !settled || start != h.timeStart {
		return
	}
	if len(s.openings) >= s.maxOpenings {
		clear(s.openings)
	}
	s.openings[string(line[:h.timeStart])] = opening{h.fields &^ (hasPeriod | hasEvent), thread, h.cpu, h.padded}
}

func (s *sampler) eventOf(h *header, told fields) wire.EventID {
	withPeriod := told.has(hasPeriod)
	if s.event != 0 && string(h.event) == s.eventName && withPeriod == s.eventPeriod {
		return s.event
	}
	known, ok := s.events[eventKey{string(h.event), withPeriod}]
	if !ok {
		known.name = string(h.event)
		name := ""
		if told.has(hasEvent) {
			name = s.text(h.event)
		}
		e := s.preamble.event(name, withPeriod)
		if s.directive.hasUnit {
			e.Unit = s.directive.unit
		}
		if derived, ok := waits.Event(name); ok && s.directive.noWaits {
			e = derived
		}
		known.id = s.job.Out.AddEvent(e)
		s.events[eventKey{known.name, withPeriod}] = known
	}
	s.event, s.eventName, s.eventPeriod = known.id, known.name, withPeriod
	return s.event
}

func (s *sampler) write(frames []wire.FrameID, isChain bool) error {
	s.written++
	if len(s.row.Branches) > wire.MaxStackDepth {
		return fmt.Errorf("line %d: the sample has more than the limit of %d branches", s.number, wire.MaxStackDepth)
	}
	if isChain {
		s.markIfCut(frames)
	}
	return s.writeRow(frames)
}
