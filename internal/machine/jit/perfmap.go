package jit

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/diag/plaintext"
)

// maxName is the longest line of a map, or name in a jitdump, in bytes.
const maxName = 1 << 20

// mapParser reads perf-PID.map: lines of a start and a size in hex, then a name.
type mapParser struct {
	lines   int
	unended []byte // a last line with no newline, of which more may come
	// unfinished lists the code that such lines gave.
	unfinished []codeID
	bad        int
	firstBad   int
}

func (*mapParser) timed() bool { return false }

func (m *mapParser) isUnfinished(id codeID) bool {
	_, found := slices.BinarySearch(m.unfinished, id)
	return found
}

func (m *mapParser) flaw() error {
	bad, first := m.bad, m.firstBad
	if _, ok := parseMapLine(string(m.unended)); !ok {
		bad++
		if bad == 1 {
			first = m.lines + 1
		}
	}
	if bad == 0 {
		return nil
	}
	return fmt.Errorf("line %d: want START SIZE NAME, with numbers in hex (%s skipped)", first, diag.Count(bad, "line"))
}

func (m *mapParser) parse(rest *io.SectionReader, to *index) (int64, error) {
	text := plaintext.NewReader(rest)
	room := min(int64(len(m.unended))+3*rest.Size()+1, maxName) // decoding may make a byte three
	lines := bufio.NewReaderSize(io.MultiReader(bytes.NewReader(m.unended), text), int(room))
	for {
		line, err := lines.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			return 0, fmt.Errorf("line %d: longer than the limit of %d MiB", m.lines+1, maxName>>20)
		} else if err != nil && !errors.Is(err, io.EOF) {
			return 0, err
		}
		c, ok := parseMapLine(string(line))
		id := to.count()
		to.add(c)
		if err != nil {
			if to.count() > id {
				m.unfinished = append(m.unfinished, id)
			}
			m.unended = bytes.Clone(line)
			return rest.Size(), nil
		}
		m.lines++
		if !ok {
			m.bad++
			if m.bad == 1 {
				m.firstBad = m.lines
			}
		}
	}
}

// parseMapLine gives no code for a blank line.
func parseMapLine(text string) (c code, ok bool) {
	text = strings.Trim(text, " \t\n\x1a")
	if text == "" {
		return code{}, true
	}
	start, text, hasStart := cutHex(text)
	size, name, hasSize := cutHex(text)
	if !hasStart || !hasSize {
		return code{}, false
	}
	return code{start: start, size: size, name: name}, true
}

// cutHex splits off a number that more text follows. Java writes it with 0x.
func cutHex(text string) (number uint64, rest string, ok bool) {
	end := strings.IndexAny(text, " \t")
	if end < 0 {
		return 0, "", false
	}
	number, err := strconv.ParseUint(strings.TrimPrefix(strings.ToLower(text[:end]), "0x"), 16, 64)
	return number, strings.TrimLeft(text[end:], " \t"), err == nil
}
