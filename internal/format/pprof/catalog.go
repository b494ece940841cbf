package pprof

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"github.com/google/pprof/profile"
	"github.com/profpipe/profpipe/internal/machine/addrmap"
	"github.com/profpipe/profpipe/wire"
)

// catalog gathers the mappings, functions and locations of a profile across
// generations, numbering them as they are first used.
type catalog struct {
	profile *profile.Profile
	tables  *wire.Tables

	mappings  map[addrmap.Region]*profile.Mapping
	functions map[functionKey]*profile.Function
	locations map[string]*profile.Location

	functionOf *wire.Cache[wire.FunctionID, *profile.Function]
	key        []byte
}

type functionKey struct {
	name, linkageName, file string
	startLine               uint32
}

func newCatalog(t *wire.Tables) *catalog {
	c := &catalog{
		profile: &profile.Profile{}, tables: t, mappings: map[addrmap.Region]*profile.Mapping{},
		functions: map[functionKey]*profile.Function{}, locations: map[string]*profile.Location{},
	}
	c.functionOf = wire.NewCache(t, func(id wire.FunctionID) *profile.Function { return c.function(t.Function(id)) })
	return c
}

func (c *catalog) function(f wire.Function) *profile.Function {
	key := functionKey{f.Name, f.LinkageName, f.File, f.StartLine}
	v := c.functions[key]
	if v == nil {
		v = &profile.Function{
			ID:   uint64(len(c.functions) + 1),
			Name: f.Name, SystemName: systemName(f), Filename: f.File, StartLine: int64(f.StartLine),
		}
		c.functions[key], c.profile.Function = v, append(c.profile.Function, v)
	}
	return v
}

// systemName is empty where pprof would otherwise take a name for one still to
// be simplified, and cut out all that stands between <> or ().
func systemName(f wire.Function) string {
	if f.LinkageName == "" && (strings.Contains(f.Name, "<") || strings.Contains(f.Name, "::") && strings.Contains(f.Name, "(")) {
		return ""
	}
	return cmp.Or(f.LinkageName, f.Name)
}

func (c *catalog) location(id wire.FrameID) *profile.Location {
	frame := c.tables.Frame(id)
	at := addrmap.Locate(c.tables, &frame)
	address := at.Address.Value
	if frame.Return && address > at.Start {
		address-- // pprof looks addresses up as they are
	}
	var mapping *profile.Mapping
	key := binary.AppendUvarint(c.key[:0], 0)
	// Names with no mapping get an empty one, which tells pprof not to look for a binary.
	if at.Region != (addrmap.Region{}) || len(frame.Lines) > 0 {
		mapping = c.mapping(at)
		key = binary.AppendUvarint(key[:0], mapping.ID)
	}
	key = binary.AppendUvarint(key, address)
	for _, l := range frame.Lines {
		key = binary.AppendUvarint(key, c.functionOf.Get(l.Function).ID)
		key = binary.AppendUvarint(binary.AppendUvarint(key, uint64(l.Line)), uint64(l.Column))
	}
	c.key = key
	if known := c.locations[string(key)]; known != nil {
		return known
	}
	v := &profile.Location{ID: uint64(len(c.locations) + 1), Mapping: mapping, Address: address}
	for _, l := range frame.Lines {
		f := c.functionOf.Get(l.Function)
		v.Line = append(v.Line, profile.Line{Function: f, Line: int64(l.Line), Column: int64(l.Column)})
		mapping.HasFunctions = true
		mapping.HasFilenames = mapping.HasFilenames || f.Filename != ""
		mapping.HasLineNumbers = mapping.HasLineNumbers || l.Line != 0
		mapping.HasInlineFrames = mapping.HasInlineFrames || len(frame.Lines) > 1
	}
	c.locations[string(key)], c.profile.Location = v, append(c.profile.Location, v)
	return v
}

func (c *catalog) mapping(at addrmap.Location) *profile.Mapping {
	m := c.mappings[at.Region]
	if m == nil {
		m = &profile.Mapping{
			ID:    uint64(len(c.mappings) + 1),
			Start: at.Start, Limit: at.Limit, Offset: at.Offset, File: at.Name(), BuildID: at.Object.BuildID,
		}
		c.mappings[at.Region], c.profile.Mapping = m, append(c.profile.Mapping, m)
	}
	if at.Open {
		m.Limit = max(m.Limit, min(at.Address.Value, math.MaxUint64-1)+1)
	}
	return m
}

// putProgramFirst moves the mapping of the busiest program to the front, where
// pprof expects it. uses counts how often each location was seen, by ID less one.
func (c *catalog) putProgramFirst(uses []uint64) {
	mappings := c.profile.Mapping
	byFile := map[string]uint64{}
	for i, l := range c.profile.Location {
		if l.Mapping != nil {
			byFile[l.Mapping.File] += uses[i]
		}
	}
	best := -1
	for i, m := range mappings {
		if addrmap.IsProgram(m.File) && (best < 0 || byFile[m.File] > byFile[mappings[best].File]) {
			best = i
		}
	}
	if best > 0 {
		slices.Reverse(mappings[:best])
		slices.Reverse(mappings[:best+1])
	}
	for i, m := range mappings {
		m.ID = uint64(i + 1)
	}
}
