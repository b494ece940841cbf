package gperftools

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/machine/addrmap"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// legend is the text after the trailer, which says what the addresses mean.
type legend interface {
	// addLine takes a line that has no outer spaces. It returns errNotUnderstood for one that is to be skipped.
	addLine(line string) error
	// held returns the memory that the lines so far take.
	held() spill.Bytes
	addFrame(w *wire.Writer, address uint64, isReturn bool) (wire.FrameID, error)
}

var errNotUnderstood = errors.New("not understood")

const (
	maxLegendLines = addrmap.MaxRegions
	maxLegendSize  = 256 << 20
	maxPath        = 4096
	// spareMemory is what a stage sets aside for a stream that it reads, which a legend can use in its place.
	spareMemory = 12 * spill.MiB
)

// readLegend reads up to the end of the input, or to the header of another profile.
func readLegend(j *ingest.Job, to legend, offset *int64) error {
	text := &textReader{in: j.Reader}
	err := ingest.NewInput(j.Name, text).EachLine(func(l ingest.Line) error {
		switch {
		case l.Number > maxLegendLines || text.size > maxLegendSize:
			return fmt.Errorf("the text after the samples is over the limit of %d lines or %d MiB",
				maxLegendLines, maxLegendSize>>20)
		case to.held() > spareMemory+j.Memory*3/4:
			return fmt.Errorf("the text after the samples does not fit in memory past line %d; raise --memory",
				l.Number)
		}
		line := bytes.TrimSpace(l.Text)
		if len(line) == 0 {
			return nil
		}
		err := to.addLine(string(line))
		if !errors.Is(err, errNotUnderstood) {
			return err
		}
		j.Account.UnparsedLines++
		j.Log.Repeatf("%s: line %d of the text after the samples: not understood, and skipped: %.80q",
			j.Name, l.Number, line)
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
	r.size += int64(n)
	if atHeader {
		err = io.EOF
	}
	return n, err
}

// memoryMap is the legend of a native profile.
type memoryMap struct {
	space addrmap.Space
	build string // what $build stands for in a path
	size  spill.Bytes
}

// mappingCost is the memory of a mapping in a Space, beside its line.
const mappingCost = 224

func (m *memoryMap) held() spill.Bytes { return m.size }

func (m *memoryMap) addLine(line string) error {
	if build, ok := strings.CutPrefix(line, "build="); ok && len(build) <= maxPath {
		m.build = build
		return nil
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
	switch {
	case ok:
		m.space.Add(&r)
		m.size += mappingCost + spill.Bytes(len(line))
	case line != "MAPPED_LIBRARIES:" && line != "--- Memory map: ---":
		return errNotUnderstood
	}
	return nil
}

func (m *memoryMap) addFrame(w *wire.Writer, address uint64, isReturn bool) (wire.FrameID, error) {
	r, _ := m.space.Find(addrmap.Instruction(address, isReturn))
	if r == nil {
		r = &addrmap.Region{}
	}
	return w.AddFrame(r.Frame(w, address, isReturn)), nil
}
