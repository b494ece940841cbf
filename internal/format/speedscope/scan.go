package speedscope

import (
	"math"

	"github.com/profpipe/profpipe/internal/format/jsonscan"
)

// document is a file as it has been scanned. Its frames, and a profile's unit, may follow the samples.
type document struct {
	in      *jsonscan.Scanner
	backlog *jsonscan.Backlog

	name, exporter string
	active         int64 // the index of the profile that the viewer opens
	frames         []fileFrame
	profiles       []fileProfile
}

type fileFrame struct {
	name, file   string
	line, column uint32
}

type fileProfile struct {
	kind, name, unit string
	end              jsonscan.Decimal
	whole            bool

	stacks     jsonscan.List // indexes of frames from the root, and endOfStack after each sample's
	weights    jsonscan.List // decimals
	events     jsonscan.List // opens or closes, the index of a frame, and a decimal
	stackCount int64
}

// Marks in the backlog.
const (
	endOfStack = -1
	opens      = 0
	closes     = 1
)

// What the tables take for each entry, with their slack and the caches that follow them.
const (
	fileFrameCost   = 96
	fileProfileCost = 256
)

func (d *document) scan() {
	in := d.in
	for key := range in.Keys {
		switch string(key) {
		case "name":
			d.name = in.Text()
		case "exporter":
			d.exporter = in.Text()
		case "activeProfileIndex":
			d.active, _ = in.Int(0)
		case "shared":
			d.scanShared()
		case "profiles":
			for range in.Entries {
				d.scanProfile()
			}
		}
	}
}

func (d *document) scanShared() {
	for key := range d.in.Keys {
		if string(key) != "frames" {
			continue
		}
		for range d.in.Entries {
			d.scanFrame()
		}
	}
}

func (d *document) scanFrame() {
	in := d.in
	position := func() uint32 {
		n, _ := in.Int(0) // py-spy writes null
		return uint32(min(max(n, 0), math.MaxUint32))
	}
	var f fileFrame
	for key := range in.Keys {
		switch string(key) {
		case "name":
			f.name = in.Text()
		case "file":
			f.file = in.Text()
		case "line":
			f.line = position()
		case "col":
			f.column = position()
		}
	}
	if !in.OK() {
		return
	}
	// Exporters list the frames of one file together, and its path is most of their size.
	if last := len(d.frames) - 1; last >= 0 && d.frames[last].file == f.file {
		f.file = d.frames[last].file
	} else {
		in.Spend(len(f.file))
	}
	d.frames = append(d.frames, f)
	in.Spend(fileFrameCost + len(f.name))
}

func (d *document) scanProfile() {
	in := d.in
	var p fileProfile
	for key := range in.Keys {
		switch string(key) {
		case "type":
			p.kind = in.Text()
		case "name":
			p.name = in.Text()
		case "unit":
			p.unit = in.Text()
		case "endValue":
			p.end, _ = in.Decimal()
		case "samples":
			d.scanStacks(&p)
		case "weights":
			d.scanWeights(&p)
		case "events":
			d.scanEvents(&p)
		}
	}
	p.whole = in.OK()
	// A profile that is cut before its type or its unit cannot be weighed.
	if p.whole || p.kind != "" && p.unit != "" {
		d.profiles = append(d.profiles, p)
		in.Spend(fileProfileCost + len(p.name))
	}
}

func (d *document) scanStacks(p *fileProfile) {
	in := d.in
	p.stacks, p.stackCount = d.backlog.Start(), 0
	for range in.Entries {
		in.Require(in.AtArray(), "a list of frames")
		for range in.Entries {
			index, ok := in.Int(0)
			if in.Require(ok && index >= 0, "the index of a frame") {
				d.backlog.Append(&p.stacks, index)
			}
		}
		if in.OK() {
			d.backlog.Append(&p.stacks, endOfStack)
			p.stackCount++
		}
	}
}

func (d *document) scanWeights(p *fileProfile) {
	p.weights = d.backlog.Start()
	for range d.in.Entries {
		weight, ok := d.in.Decimal()
		if d.in.Require(ok, "a weight") {
			d.backlog.Append(&p.weights, weight.Digits, weight.Exponent)
		}
	}
}

func (d *document) scanEvents(p *fileProfile) {
	in := d.in
	p.events = d.backlog.Start()
	for range in.Entries {
		var kind string
		var index int64
		var at jsonscan.Decimal
		var hasFrame, hasTime bool
		for key := range in.Keys {
			switch string(key) {
			case "type":
				kind = in.Text()
			case "frame":
				index, hasFrame = in.Int(0)
			case "at":
				at, hasTime = in.Decimal()
			}
		}
		isValid := hasFrame && index >= 0 && hasTime && (kind == "O" || kind == "C")
		if !in.Require(isValid, "an event that opens or closes a frame") {
			return
		}
		action := int64(opens)
		if kind == "C" {
			action = closes
		}
		d.backlog.Append(&p.events, action, index, at.Digits, at.Exponent)
	}
}
