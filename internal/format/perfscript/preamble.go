package perfscript

import (
	"bytes"
	"math"

	"github.com/profpipe/profpipe/internal/profile/eventname"
	"github.com/profpipe/profpipe/wire"
)

// preamble is what perf script --header tells of a recording.
type preamble struct {
	source  wire.Source
	events  []wire.Event
	numbers chainNumbers
}

const (
	firstPreambleKey  = "captured on"
	maxPreambleEvents = 256
)

// cutComment splits "# key : value".
func cutComment(line []byte) (key, value []byte) {
	key, value, _ = bytes.Cut(line[1:], []byte(":"))
	return bytes.TrimSpace(key), bytes.TrimSpace(value)
}

func (p *preamble) add(key, value []byte) {
	switch string(key) {
	case versionKey:
		p.numbers = chainNumbersOf(string(value))
	case "hostname":
		p.source.Host = string(value)
	case "os release":
		p.source.Kernel = string(value)
	case "arch":
		p.source.Arch = string(value)
	case "cmdline":
		p.source.Command = string(value)
	case "nrcpus online":
		if n, ok := parseDecimal(value); ok && n <= math.MaxUint32 {
			p.source.CPUs = uint32(n)
		}
	case "event":
		if e := parseEventComment(value); e.Name != "" && eventname.Base(e.Name) != "dummy" &&
			len(p.events) < maxPreambleEvents {
			p.events = append(p.events, e)
		}
	}
}

// parseEventComment reads "name = cycles, ..., { sample_period, sample_freq } = 4000, ..., freq = 1, ...".
func parseEventComment(value []byte) (e wire.Event) {
	var rate uint64
	isFrequency := false
	for attribute := range bytes.SplitSeq(value, []byte(", ")) {
		key, text, _ := bytes.Cut(attribute, []byte(" = "))
		switch string(key) {
		case "name":
			e.Name = string(text[:min(len(text), 1024)])
		case "sample_freq }":
			rate, _ = parseDecimal(text)
		case "freq":
			isFrequency = string(text) == "1"
		}
	}
	if isFrequency {
		e.Frequency = rate
	} else {
		e.Period = rate
	}
	return e
}

// event describes the event of that name. Samples that name none are of the preamble's, if it has just one.
func (p *preamble) event(name string, hasPeriod bool) wire.Event {
	e := wire.Event{Name: name}
	for _, listed := range p.events {
		if listed.Name == name || name == "" && len(p.events) == 1 {
			e = listed
		}
	}
	e.Unit, e.RunningTime = unitOf(e.Name, hasPeriod), eventname.MeasuresRunningTime(e.Name)
	e.WaitingTime = hasPeriod && eventname.IsOffCPU(e.Name)
	return e
}

func unitOf(event string, hasPeriod bool) string {
	switch {
	case !hasPeriod:
		return wire.UnitSamples
	case eventname.IsClock(event), eventname.IsOffCPU(event):
		return wire.UnitNanoseconds
	}
	return wire.UnitCount
}
