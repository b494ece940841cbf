package pprof

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/internal/format/protobuf"
	"github.com/profpipe/profpipe/internal/machine/addrmap"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/spill/spool"
	"github.com/profpipe/profpipe/wire"
)

// catalog numbers the strings, mappings, functions and locations of a profile as they are first used,
// across generations. It encodes each at once into a spool, and keeps only a digest to know it again.
//
// When it is full it forgets them all, and what is used again is defined again under a new
// ID. pprof takes equal definitions for one, so the file only gets larger. The limit is
// the same under any budget, so that the output is too.
type catalog struct {
	tables *wire.Tables

	// The encoded fields of each table, and the last ID given out in it.
	strings, functions, locations section
	mappings                      mappingSet

	ids        spill.Digests
	functionOf *wire.Cache[wire.FunctionID, definedFunction]

	hasStartLines bool
	err           error // the first failure to spool
	key, message  []byte
}

type section struct {
	*spool.Buffer
	field  fieldNumber
	lastID uint32
}

type definedFunction struct {
	id      uint32
	hasFile bool
}

// mappingSize is the memory of a mapping, in digests.
const mappingSize = 24

func newCatalog(t *wire.Tables, forSpools spill.Bytes) *catalog {
	c := &catalog{
		tables:    t,
		strings:   section{Buffer: spool.New(forSpools / 2), field: profileString},
		functions: section{Buffer: spool.New(forSpools / 8), field: profileFunction},
		locations: section{Buffer: spool.New(forSpools / 4), field: profileLocation},
		mappings:  mappingSet{encoded: spool.New(forSpools / 8), byRegion: map[addrmap.Region]*mapping{}},
	}
	c.functionOf = wire.NewCache(t, func(id wire.FunctionID) definedFunction { return c.function(t.Function(id)) })
	c.fail(c.strings.add(nil)) // the first string must be the empty one
	return c
}

func (c *catalog) spools() []*spool.Buffer {
	return []*spool.Buffer{c.mappings.encoded, c.locations.Buffer, c.functions.Buffer, c.strings.Buffer}
}

func (c *catalog) close() {
	for _, s := range c.spools() {
		s.Close()
	}
}

func (c *catalog) fail(err error) { c.err = cmp.Or(c.err, err) }

func (c *catalog) isFull() bool {
	return c.ids.Len()+mappingSize*len(c.mappings.list) >= spill.MostDigests
}

// forget empties the catalog. The caller forgets the IDs that it holds.
func (c *catalog) forget() {
	c.fail(c.mappings.flush(c.indexOf))
	c.ids.Reset()
	c.functionOf.Reset()
}

// writeTo writes all the tables.
func (c *catalog) writeTo(out io.Writer) error {
	c.forget()
	for _, s := range c.spools() {
		_, err := io.Copy(out, s.Reader())
		c.fail(err)
	}
	return c.err
}

func (s *section) add(content []byte) error {
	var head [2 * binary.MaxVarintLen64]byte
	tag := append(head[:0], byte(s.field<<3)|byte(protobuf.AsBytes))
	if _, err := s.Write(binary.AppendUvarint(tag, uint64(len(content)))); err != nil {
		return err
	}
	_, err := s.Write(content)
	return err
}

// define returns the ID of a string, or of a message that lacks only its ID, and adds it if it is new.
func (c *catalog) define(s *section, content []byte) uint32 {
	c.key = append(append(c.key[:0], byte(s.field)), content...)
	if id, isNew := c.ids.Intern(c.key, s.lastID+1); !isNew {
		return id
	}
	if s.lastID == math.MaxUint32 {
		c.fail(fmt.Errorf("the profile's definitions are over the limit of %d", s.lastID))
	}
	s.lastID++
	if s.field != profileString {
		c.key = append(protobuf.AppendNumber(c.key[:0], definitionID, uint64(s.lastID)), content...)
		content = c.key
	}
	c.fail(s.add(content))
	return s.lastID
}

// indexOf returns the position of a text in the table of strings.
func (c *catalog) indexOf(text string) uint64 {
	if text == "" {
		return 0
	}
	return c.labelIndexOf(text)
}

// labelIndexOf never returns 0, not even for empty text: pprof would take that for no label at all.
func (c *catalog) labelIndexOf(text string) uint64 {
	return uint64(c.define(&c.strings, safetext.UTF8(text)))
}

func (c *catalog) function(f wire.Function) definedFunction {
	c.hasStartLines = c.hasStartLines || f.StartLine != 0
	fields := protobuf.Numbers{
		functionName: c.indexOf(f.Name), functionSystemName: c.indexOf(systemName(f)),
		functionFile: c.indexOf(f.File), functionStartLine: uint64(f.StartLine),
	}
	var message [4 * (1 + binary.MaxVarintLen64)]byte
	return definedFunction{c.define(&c.functions, fields.AppendTo(message[:0])), f.File != ""}
}

// systemName is empty where pprof would otherwise take a name for one still to
// be simplified, and cut out all that stands between <> or ().
func systemName(f wire.Function) string {
	hasArguments := strings.Contains(f.Name, "::") && strings.Contains(f.Name, "(")
	if f.LinkageName == "" && (hasArguments || strings.Contains(f.Name, "<")) {
		return ""
	}
	return cmp.Or(f.LinkageName, f.Name)
}

// location returns the ID of a frame's location, and its mapping if it has one.
func (c *catalog) location(id wire.FrameID) (uint32, *mapping) {
	frame := c.tables.Frame(id)
	at := addrmap.Locate(c.tables, &frame)
	fields := protobuf.Numbers{locationAddress: at.Address.Value}
	if frame.Return && at.Address.Value > at.Start {
		fields[locationAddress]-- // pprof looks addresses up as they are
	}
	var m *mapping
	// Names with no mapping get an empty one, which tells pprof not to look for a binary.
	if at.Region != (addrmap.Region{}) || len(frame.Lines) > 0 {
		m = c.mappings.of(at)
		fields[locationMapping] = m.fields[definitionID]
	}
	c.message = fields.AppendTo(c.message[:0])
	for _, l := range frame.Lines {
		function := c.functionOf.Get(l.Function)
		line := protobuf.Numbers{
			lineFunction: uint64(function.id), lineNumber: uint64(l.Line), lineColumn: uint64(l.Column),
		}
		var encoded [3 * (1 + binary.MaxVarintLen64)]byte
		c.message = protobuf.AppendBytes(c.message, locationLine, line.AppendTo(encoded[:0]))

		m.note(mappingHasFunctions, true)
		m.note(mappingHasFilenames, function.hasFile)
		m.note(mappingHasLineNumbers, l.Line != 0)
		m.note(mappingHasInlineFrames, len(frame.Lines) > 1)
	}
	return c.define(&c.locations, c.message), m
}
