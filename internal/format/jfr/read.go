package jfr

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/jfr/jfrfile"
	"github.com/profpipe/profpipe/wire"
)

// Read reads a row for each event that has a cost. Files that were joined give a recording for each JVM.
func Read(j *ingest.Job) error {
	r := reader{job: j}
	err := jfrfile.EachChunk(j.Input, j.Memory, r.readChunk)
	damage, isDamage := errors.AsType[*jfrfile.DamageError](err)
	switch {
	case errors.Is(err, errInterrupted):
		j.Account.CutShort = true
	case isDamage && j.Account.Skipped > 0:
		j.CutShortf("%v; kept the samples that are whole, and left out %d more", damage, j.Account.Skipped)
	case isDamage:
		j.CutShortf("%v; kept the samples that are whole", damage)
	case err != nil:
		return err
	case !r.hasSamples:
		j.Log.Warnf("%s: the recording has no CPU, wall-clock, allocation or lock events; record with settings=profile",
			j.Name)
	}
	return nil
}

var errInterrupted = errors.New("interrupted")

type reader struct {
	job        *ingest.Job
	current    *recording
	hasSamples bool
}

// recording is the chunks of one run of a JVM.
type recording struct {
	process            wire.Thread
	jdk, asyncProfiler *recorder
}

func (r *recording) recorderOf(c *jfrfile.Chunk) *recorder {
	if isFromAsyncProfiler(c) {
		return r.asyncProfiler
	}
	return r.jdk
}

// excludes reports whether a chunk is of another JVM. In containers, many have the same pid.
func (r *recording) excludes(c *jfrfile.Chunk, found jvm) bool {
	earlier := r.recorderOf(c).jvm
	otherPID := found.pid != 0 && r.process.PID.Known && found.pid != r.process.PID.Value
	otherStart := found.startTime != 0 && earlier.startTime != 0 && found.startTime != earlier.startTime
	return otherPID || otherStart
}

func (r *reader) readChunk(c *jfrfile.Chunk) error {
	j := r.job
	if j.At != nil && j.Interrupted != nil && j.Interrupted() {
		return errInterrupted
	}
	found, err := jvmOf(c)
	if err != nil {
		return err
	}
	if r.current != nil && r.current.excludes(c, found) {
		r.current = nil
		if err := j.End(); err != nil {
			return err
		}
	}
	isFirst := r.current == nil
	if isFirst {
		r.current = &recording{jdk: newRecorder(false), asyncProfiler: newRecorder(true)}
	}
	recorder := r.current.recorderOf(c)
	if found.startTime != 0 {
		recorder.jvm = found
	}
	if err := recorder.readSettings(c); err != nil {
		return err
	}
	if isFirst {
		r.begin(c, recorder, found)
	}
	recorder.elapsed += c.Duration()
	j.Account.Elapsed = max(j.Account.Elapsed, recorder.elapsed)
	if err := r.noteOmissions(c); err != nil {
		return err
	}
	return writeSamples(j, c, recorder, r.current.process)
}

func (r *reader) begin(c *jfrfile.Chunk, recorder *recorder, found jvm) {
	source := wire.Source{
		Clock: "realtime", CPUs: found.cpus, Events: declaredEvents(c, recorder),
		FirstTime: wire.Some(c.Start()), WallTime: wire.Some(c.Start()),
	}
	if found.arguments != "" {
		source.Command = "java " + found.arguments
	}
	r.current.process.Source = r.job.Begin(source)
	if found.pid > 0 {
		r.current.process.PID = wire.Some(found.pid)
	}
}

// declaredEvents lists the events that are switched on or present, with the sampler's own as the default.
func declaredEvents(c *jfrfile.Chunk, r *recorder) wire.EventList {
	var events []wire.DeclaredEvent
	declare := func(e wire.Event, isSampler bool) {
		if !slices.ContainsFunc(events, func(d wire.DeclaredEvent) bool { return d.Name == e.Name }) {
			events = append(events, wire.DeclaredEvent{Name: e.Name, Unit: e.Unit, Default: isSampler && events == nil})
		}
	}
	for i := range kinds {
		k := &kinds[i]
		switch {
		case r.enabled[k.typeName] || c.Type(k.typeName).Events > 0:
			declare(r.eventOf(k), k.running || k.event == eventWall)
		case k.event == eventWall && r.samplesWallClockToo():
			declare(r.wallClock(), true)
		case k.event == eventCPU && !r.isAsyncProfiler:
			// With --jfrsync, a later chunk has async-profiler's samples in place of the JDK's.
			declare(wire.Event{Name: eventCPU, Unit: wire.UnitNanoseconds}, true)
		}
	}
	return wire.NewEventList(events...)
}

// noteOmissions records what the chunk has, or should have had, that gives no rows.
func (r *reader) noteOmissions(c *jfrfile.Chunk) error {
	j, source := r.job, r.current.process.Source
	for _, t := range c.Types() {
		isRead := slices.ContainsFunc(kinds[:], func(k kind) bool { return k.typeName == t.Name })
		isSetting := strings.HasPrefix(t.Name, "jdk.Active")
		switch {
		case t.Events == 0:
		case isRead:
			r.hasSamples = true
		case t.Field("stackTrace") != jfrfile.NoField && !isSetting:
			j.Out.AddNote(source, wire.Note{Topic: wire.NoteUnused, Text: t.Name + " events"})
		}
	}
	losses := c.Type("jdk.CPUTimeSamplesLost")
	if losses.Events == 0 {
		return nil
	}
	var lost uint64
	_, err := c.Each([]*jfrfile.Type{losses}, func(_ int, e *jfrfile.Record) error {
		lost += uint64(uint32(e.Number(e.Field("lostSamples"))))
		return nil
	})
	text := fmt.Sprintf("the JVM lost %s of %s, so its totals are low", diag.Count(lost, "sample"), eventCPUTime)
	j.Out.AddNote(source, wire.Note{Topic: wire.NoteWarning, Text: text})
	j.Log.Repeatf("%s: %s", j.Name, text)
	return err
}
