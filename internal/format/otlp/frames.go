package otlp

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/protobuf"
	"github.com/profpipe/profpipe/internal/machine/addrmap"
	"github.com/profpipe/profpipe/internal/machine/perfpath"
	"github.com/profpipe/profpipe/wire"
)

// definer turns the entries of a dictionary into the definitions of a stream, each when it is first used.
// It remembers the first failure, so that its user checks once.
type definer struct {
	*message
	out *wire.Writer
	err error

	// By their indices in the dictionary.
	stacks     *wire.Memo[uint64, stack]
	locations  *wire.Memo[uint64, wire.FrameID]
	functions  *wire.Memo[uint64, wire.FunctionID]
	regions    *wire.Memo[uint64, addrmap.Region]
	attributes *wire.Memo[uint64, []wire.Label]
}

type stack struct {
	id    wire.StackID
	isCut bool
}

func newDefiner(out *wire.Writer) *definer {
	d := &definer{out: out}
	d.stacks = wire.NewMemo(out.Tables(), d.stack)
	d.locations = wire.NewMemo(out.Tables(), d.location)
	d.functions = wire.NewMemo(out.Tables(), d.function)
	d.regions = wire.NewMemo(out.Tables(), d.region)
	d.attributes = wire.NewMemo(out.Tables(), d.attribute)
	return d
}

// turnTo starts on another message, whose indices mean other things.
func (d *definer) turnTo(m *message) {
	d.message = m
	d.stacks.Reset()
	d.locations.Reset()
	d.functions.Reset()
	d.regions.Reset()
	d.attributes.Reset()
}

func (d *definer) fail(err error) { d.err = cmp.Or(d.err, err) }

func (d *definer) record(list *protobuf.List, position uint64) []byte {
	record, err := list.At(position)
	d.fail(err)
	return bytes.Clone(record)
}

func (d *definer) entry(table protobuf.Number, index uint64) []byte {
	switch length := d.tables[table].Len(); {
	case d.err != nil || index == 0 && length == 0:
		return nil
	case index >= length:
		d.fail(fmt.Errorf("it uses %s %d, and the dictionary has %d; it is damaged, or of an unknown version of OTLP",
			tableNouns[table], int64(index), length))
		return nil
	}
	return d.record(d.tables[table], index)
}

func (d *definer) text(index uint64) string { return string(d.entry(stringTable, index)) }

func (d *definer) numbers(message []byte) protobuf.Numbers {
	fields, err := protobuf.NumbersOf(message)
	d.fail(err)
	return fields
}

func (d *definer) eachField(message []byte, number protobuf.Number, visit func(protobuf.Field) error) {
	d.fail(protobuf.EachField(message, func(f protobuf.Field) error {
		if f.Number != number || d.err != nil {
			return d.err
		}
		return visit(f)
	}))
}

func (d *definer) eachNumber(message []byte, number protobuf.Number, visit func(uint64) error) {
	d.eachField(message, number, func(f protobuf.Field) error { return f.EachNumber(visit) })
}

func (d *definer) eachMessage(message []byte, number protobuf.Number, visit func([]byte)) {
	d.eachField(message, number, func(f protobuf.Field) error {
		if f.Encoding != protobuf.AsBytes {
			return protobuf.ErrMalformed
		}
		visit(f.Data)
		return nil
	})
}

var errTooDeep = fmt.Errorf("its stack is over the limit of %d frames", wire.MaxStackDepth)

// abortMarker stands for the location with which the eBPF profiler ends a stack that it could not unwind.
const abortMarker wire.FrameID = math.MaxUint32

func (d *definer) stack(index uint64) (s stack) {
	var frames []wire.FrameID
	d.eachNumber(d.entry(stackTable, index), stackLocations, func(location uint64) error {
		switch frame := d.locations.Get(location); {
		case frame == abortMarker:
			s.isCut = true
		case len(frames) == wire.MaxStackDepth:
			return errTooDeep
		default:
			frames = append(frames, frame)
		}
		return d.err
	})
	s.id = d.out.AddStack(frames)
	return s
}

// location never marks a return address: in this format a caller's address lies within its call.
func (d *definer) location(index uint64) wire.FrameID {
	entry := d.entry(locationTable, index)
	fields := d.numbers(entry)
	var attributes labelSet
	d.addAttributes(&attributes, entry, locationAttributes)
	frameType := attributes.takeText(frameTypeKey).Value
	if frameType == "abort-marker" {
		return abortMarker
	}

	region := d.regions.Get(fields[locationMapping])
	if frameType == "kernel" && region.Object.Kind == wire.ObjectUser && region.Object.Path != "" {
		buildID := region.Object.BuildID
		region.Object = perfpath.KernelObject(region.Object.Path)
		region.Object.BuildID = buildID
	}
	frame := region.Frame(d.out, fields[locationAddress], false)
	switch frameType {
	case "kernel":
		frame.Mode = wire.ModeKernel
	case "cpython", "perl", "php", "ruby":
		frame.Mode, frame.Kind = wire.ModeUser, wire.FrameInterpreted
	case "":
	default:
		frame.Mode = wire.ModeUser
	}
	kind := slices.Index(frameKinds[:], attributes.takeText(frameKindKey).Value)
	if kind > 0 {
		frame.Kind = wire.FrameKind(kind)
	}
	if fields[locationAddress] == 0 {
		frame.Address, frame.Offset = wire.Opt[uint64]{}, wire.Opt[uint64]{}
	}
	frame.Lines = d.lines(entry)
	return d.out.AddFrame(frame)
}

func (d *definer) lines(location []byte) (lines []wire.Line) {
	d.eachMessage(location, locationLine, func(message []byte) {
		if len(lines) == wire.MaxStackDepth {
			d.fail(errTooDeep)
			return
		}
		line := d.numbers(message)
		lines = append(lines, wire.Line{
			Function: d.functions.Get(line[lineFunction]),
			Line:     ingest.Position(line[lineNumber]), Column: ingest.Position(line[lineColumn]),
		})
	})
	// A lone empty line names nothing, and would keep prof-sym from trying.
	if len(lines) == 1 && lines[0] == (wire.Line{}) {
		return nil
	}
	return lines
}

func (d *definer) region(index uint64) addrmap.Region {
	entry := d.entry(mappingTable, index)
	fields := d.numbers(entry)
	var attributes labelSet
	d.addAttributes(&attributes, entry, mappingAttributes)
	object := addrmap.ObjectNamed(d.text(fields[mappingFile]), fields[mappingStart])
	object.BuildID = strings.ToLower(attributes.takeText(buildIDKey).Value)
	return addrmap.Region{
		Object: object, Start: fields[mappingStart], Limit: fields[mappingLimit], Offset: fields[mappingOffset],
	}
}

func (d *definer) function(index uint64) wire.FunctionID {
	fields := d.numbers(d.entry(functionTable, index))
	name, systemName := d.text(fields[functionName]), d.text(fields[functionSystemName])
	f := ingest.FunctionOf(name, systemName, d.text(fields[functionFile]), fields[functionStartLine])
	return d.out.AddFunction(f)
}
