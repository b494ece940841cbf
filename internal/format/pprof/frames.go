package pprof

import (
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/protobuf"
	"github.com/profpipe/profpipe/internal/machine/addrmap"
	"github.com/profpipe/profpipe/wire"
)

// definer turns the locations of a file into the frames of a stream, each when it is first used.
type definer struct {
	lookup
	out    *wire.Writer
	pruner pruner

	// By their IDs in the file.
	locations *wire.Memo[uint64, location]
	functions *wire.Memo[uint64, function]
	regions   *wire.Memo[uint64, *addrmap.Region]

	lines []wire.Line
}

type location struct {
	frame wire.FrameID
	drop  dropping
}

type function struct {
	id      wire.FunctionID
	dropped bool
}

func newDefiner(p *file, out *wire.Writer, pruner pruner) *definer {
	d := &definer{lookup: lookup{file: p}, out: out, pruner: pruner}
	d.locations = wire.NewMemo(out.Tables(), d.location)
	d.functions = wire.NewMemo(out.Tables(), d.function)
	d.regions = wire.NewMemo(out.Tables(), d.region)
	return d
}

// location never marks a return address: in this format a caller's address lies within its call.
func (d *definer) location(id uint64) location {
	message, err := d.file.locations.find(id)
	fields := d.numbers(message, err)
	address := fields[locationAddress]
	frame := d.regions.Get(fields[locationMapping]).Frame(d.out, address, false)
	if address == 0 {
		frame.Address, frame.Offset = wire.Opt[uint64]{}, wire.Opt[uint64]{}
	}

	d.lines = d.lines[:0]
	dropped := 0 // the lines up to the outermost one that drop_frames names
	d.fail(protobuf.EachField(message, func(f protobuf.Field) error {
		if f.Number != locationLine {
			return nil
		}
		if len(d.lines) == wire.MaxStackDepth {
			return fmt.Errorf("the lines of location %d are over the limit of %d", id, wire.MaxStackDepth)
		}
		line := d.numbers(f.Data, nil)
		function := d.functions.Get(line[lineFunction])
		d.lines = append(d.lines, wire.Line{
			Function: function.id, Line: ingest.Position(line[lineNumber]), Column: ingest.Position(line[lineColumn]),
		})
		if function.dropped {
			dropped = len(d.lines)
		}
		return nil
	}))

	lines, drop := d.lines, dropNothing
	switch {
	case dropped == 0:
	case dropped == len(lines):
		drop = dropWithCallees
	default:
		lines, drop = lines[dropped:], dropCallees
	}
	// A lone empty line names nothing, and would keep prof-sym from trying.
	if len(lines) != 1 || lines[0] != (wire.Line{}) {
		frame.Lines = lines
	}
	return location{d.out.AddFrame(frame), drop}
}

func (d *definer) region(id uint64) *addrmap.Region {
	message, err := d.file.mappings.find(id)
	if errors.Is(err, errUndefined) {
		return &addrmap.Region{} // as pprof takes it
	}
	m := d.numbers(message, err)
	object := addrmap.ObjectNamed(d.text(m[mappingFile]), m[mappingStart])
	object.BuildID = d.text(m[mappingBuildID])
	if binary, err := hex.DecodeString(object.BuildID); err == nil {
		object.BuildID = hex.EncodeToString(binary) // in lower case
	}
	return &addrmap.Region{Object: object, Start: m[mappingStart], Limit: m[mappingLimit], Offset: m[mappingOffset]}
}

func (d *definer) function(id uint64) function {
	fields := d.numbers(d.file.functions.find(id))
	name, systemName := d.text(fields[functionName]), d.text(fields[functionSystemName])
	f := ingest.FunctionOf(name, systemName, d.text(fields[functionFile]), fields[functionStartLine])
	return function{d.out.AddFunction(f), d.pruner.drops(f.Name)}
}
