package gperftools

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/machine/addrmap"
	"github.com/profpipe/profpipe/wire"
)

// legend is the text after the trailer, which says what the addresses mean.
type legend interface {
	// addLine reports whether it understood the line, which has no outer spaces.
	addLine(line string) bool
	addFrame(w *wire.Writer, address uint64, isReturn bool) wire.FrameID
}

const (
	maxLegendLines = addrmap.MaxRegions
	maxLegendSize  = 256 << 20
	maxPath        = 4096
)

// readLegend reads up to the end of the input, or to the header of another profile.
func readLegend(j *ingest.Job, to legend, offset *int64) error {
	text := &textReader{in: j.Reader}
	err := ingest.NewInput(j.Name, text).EachLine(func(l ingest.Line) error {
		if l.Number > maxLegendLines || text.size > maxLegendSize {
			return fmt.Errorf("the text after the samples is over the limit of %d lines or %d MiB", maxLegendLines, maxLegendSize>>20)
		}
		if line := bytes.TrimSpace(l.Text); len(line) > 0 && !to.addLine(string(line)) {
			j.Account.UnparsedLines++
			j.Log.Repeatf("%s: line %d of the text after the samples: not understood, and skipped: %.80q", j.Name, l.Number, line)
		}
		return nil
	})
	*offset += text.size
	return err
}

// textReader reads up to a zero byte, with which every header begins.
type textReader struct {
	in   *bufio.Reader
	size int64
}

func (r *textReader) Read(b []byte) (int, error) {
	if _, err := r.in.Peek(1); err != nil {
		return 0, err
	}
	ready, _ := r.in.Peek(min(len(b), r.in.Buffered()))
	ready, _, atHeader := bytes.Cut(ready, []byte{0})
	n, err := r.in.Discard(copy(b, ready))
	if r.size += int64(n); atHeader {
		err = io.EOF
	}
	return n, err
}

// memoryMap is the legend of a native profile.
type memoryMap struct {
	space addrmap.Space
	build string // what $build stands for in a path
}

func (m *memoryMap) addLine(line string) bool {
	if build, ok := strings.CutPrefix(line, "build="); ok {
		m.build = build
		return len(build) <= maxPath
	}
	if strings.Count(line, "$build") == 1 && m.build != "" {
		line = strings.Replace(line, "$build", m.build, 1)
	}
	r, ok := addrmap.ParseLine(line)
	if !ok {
		// Early versions wrote "START-LIMIT: PATH".
		span, name, _ := strings.Cut(line, ": ")
		r.Start, r.Limit, ok = addrmap.ParseRange(span)
		r.Object = addrmap.ObjectNamed(strings.TrimSpace(name), r.Start)
	}
	if ok {
		m.space.Add(&r)
	}
	return ok || line == "MAPPED_LIBRARIES:" || line == "--- Memory map: ---"
}

func (m *memoryMap) addFrame(w *wire.Writer, address uint64, isReturn bool) wire.FrameID {
	r, _ := m.space.Find(addrmap.Instruction(address, isReturn))
	if r == nil {
		r = &addrmap.Region{}
	}
	return w.AddFrame(r.Frame(w, address, isReturn))
}

// javaNames is the legend of the Java variant, whose addresses are only keys to
// lines such as "0x1f com.example.Main.run (Main.java:12)".
type javaNames struct{ lines map[uint64]string }

func (n *javaNames) addLine(line string) bool {
	space := strings.IndexAny(line, " \t")
	if space < 0 || !strings.HasPrefix(line, "0x") {
		return false
	}
	key, err := strconv.ParseUint(line[len("0x"):space], 16, 64)
	if err == nil {
		n.lines[key] = strings.TrimSpace(line[space:])
	}
	return err == nil
}

func (n *javaNames) addFrame(w *wire.Writer, key uint64, _ bool) wire.FrameID {
	function, number := wire.Function{Name: n.lines[key]}, uint32(0)
	if function.Name == "" {
		return 0
	}
	var mapping wire.MappingID
	if open := strings.LastIndex(function.Name, " ("); open > 0 && strings.HasSuffix(function.Name, ")") {
		place := function.Name[open+len(" (") : len(function.Name)-1]
		function.Name = strings.TrimSpace(function.Name[:open])
		colon := strings.LastIndexByte(place, ':')
		// A negative line is unknown, or marks a native method.
		line, err := strconv.ParseInt(place[colon+1:], 10, 32)
		if colon < 0 || errors.Is(err, strconv.ErrSyntax) {
			mapping = w.AddMapping(wire.Mapping{Object: w.AddObject(wire.Object{Path: place})}) // a library
		} else {
			function.File, number = place[:colon], uint32(max(line, 0))
		}
	}
	return w.AddFrame(wire.Frame{Mapping: mapping, Lines: []wire.Line{{Function: w.AddFunction(function), Line: number}}})
}
