package otlp

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/format/protobuf"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/profile/eventname"
	"github.com/profpipe/profpipe/wire"
)

// recording is the resources of one host, within which pids and times mean something.
type recording struct {
	host        string
	resources   []uint64
	events      []wire.Event
	defaultType string
	gaps        wire.Account

	start, firstTime wire.Opt[wire.Nanos]
	end              wire.Nanos
}

const (
	maxEvents = 1 << 10
	maxName   = 1 << 10 // of a host, a sample type or a unit, which stay in memory
)

// resource is what the attributes of a resource and of its scopes say.
type resource struct {
	labels                  labelSet
	host, gaps, defaultType string
	recording               uint64
}

func (d *definer) resource(position uint64) (r resource) {
	description := d.record(d.descriptions, position)
	var scope labelSet
	d.addPairs(&scope, "", description, scopeAttribute, 0)
	d.addPairs(&r.labels, "", description, resourceAttribute, 0)
	r.defaultType = d.name(scope.takeText(defaultTypeKey).Value)
	r.host = d.name(r.labels.takeText(hostKey).Value)
	r.gaps = r.labels.takeText(incompleteKey).Value
	r.recording = takeNumber[uint64](&r.labels, recordingKey).Value
	return r
}

func (d *definer) name(text string) string {
	if len(text) > maxName {
		d.fail(fmt.Errorf("the name %.40q is over the limit of %d bytes", text, maxName))
	}
	return text
}

// recordings groups the resources of the message, in the order of their first appearance.
func (d *definer) recordings() (all []*recording) {
	type identity struct {
		host   string
		number uint64
	}
	known := map[identity]*recording{}
	for position, profiles := range d.resources {
		described := d.resource(uint64(position))
		r := known[identity{described.host, described.recording}]
		if r == nil {
			r = &recording{host: described.host, gaps: cost.ParseGaps(strings.Split(described.gaps, gapSeparator))}
			known[identity{described.host, described.recording}] = r
			all = append(all, r)
		}
		r.resources = append(r.resources, uint64(position))
		r.defaultType = cmp.Or(r.defaultType, described.defaultType)
		for profile := profiles.start; profile < profiles.end && d.err == nil; profile++ {
			d.addProfile(r, profile)
		}
	}
	return all
}

func (d *definer) addProfile(r *recording, position uint64) {
	header := d.record(d.headers, position)
	event := d.event(header)
	isSame := func(e wire.Event) bool { return e.Name == event.Name && e.Unit == event.Unit }
	if !slices.ContainsFunc(r.events, isSame) {
		r.events = append(r.events, event)
	}
	if len(r.events) > maxEvents {
		d.fail(fmt.Errorf("the sample types are over the limit of %d", maxEvents))
	}

	fields := d.numbers(header)
	d.eachField(header, profileTime, func(f protobuf.Field) error {
		if f.Encoding == protobuf.AsFixed64 { // it was a varint once
			fields[profileTime] = binary.LittleEndian.Uint64(f.Data)
		}
		return nil
	})
	start := wire.Nanos(min(fields[profileTime], math.MaxInt64))
	duration := max(wire.Nanos(fields[profileDuration]), 0)
	r.start = earlier(r.start, wire.Opt[wire.Nanos]{Value: start, Known: start != 0})
	r.end = max(r.end, start+min(duration, math.MaxInt64-start))
	r.firstTime = earlier(r.firstTime, d.profiles[position].firstTime)
}

func (d *definer) valueType(header []byte, number protobuf.Number) valueType {
	fields := d.numbers(descend(header, number))
	return valueType{d.name(d.text(fields[valueTypeName])), d.name(d.text(fields[valueTypeUnit]))}
}

// event returns what a profile samples.
func (d *definer) event(header []byte) wire.Event {
	sampleType, periodType := d.valueType(header, profileSampleType), d.valueType(header, profilePeriodType)
	period := uint64(max(int64(d.numbers(header)[profilePeriod]), 0))
	if sampleType == (valueType{}) {
		sampleType = plainCount
	}
	e := wire.Event{Name: sampleType.name, Unit: cmp.Or(sampleType.unit, wire.UnitCount)}
	if sampleType == plainCount {
		e.Unit = wire.UnitSamples
	}
	unit, _ := cost.BaseUnit(e.Unit)
	isTime := unit == wire.UnitNanoseconds
	// The eBPF profiler calls its waits off_cpu, and once called them events.
	e.WaitingTime = isTime && (e.Name == "off_cpu" || e.Name == "events" || eventname.IsOffCPU(e.Name))
	e.RunningTime = isTime && e.Name == "cpu" || eventname.MeasuresRunningTime(e.Name)
	switch {
	case periodType.unit == e.Unit:
		e.Period = period
	case e.Unit == wire.UnitSamples && periodType == valueType{"cpu", wire.UnitNanoseconds} && period > 0:
		e.RunningTime, e.Frequency = true, (1e9+period/2)/period
	}
	return e
}

// source describes a recording. Its default event is the one that the file names, or else is no wait.
func (r *recording) source() wire.Source {
	s := wire.Source{Host: r.host, WallTime: r.start}
	if r.firstTime.Known {
		s.Clock, s.FirstTime, s.WallTime = "realtime", r.firstTime, r.firstTime
	}
	chosen := slices.IndexFunc(r.events, func(e wire.Event) bool { return e.Name == r.defaultType })
	if chosen < 0 && slices.ContainsFunc(r.events, func(e wire.Event) bool { return e.WaitingTime }) {
		chosen = slices.IndexFunc(r.events, func(e wire.Event) bool { return !e.WaitingTime })
	}
	if chosen >= 0 {
		var declared []wire.DeclaredEvent
		for i, e := range r.events {
			declared = append(declared, wire.DeclaredEvent{Name: e.Name, Unit: e.Unit, Default: i == chosen})
		}
		s.Events = wire.NewEventList(declared...)
	}
	return s
}
