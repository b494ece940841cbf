package stackdump

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/wire"
)

// record is one key of a map or an aggregation, and its value.
type record struct {
	mapName string
	stacks  [][]string // each from its leaf; a key may hold the kernel's and the user's
	thread  wire.Thread
	labels  []wire.Label
	value   wire.Weight
	count   wire.Opt[uint64] // where the value has one beside its sum
	counted bool             // the value is surely a count, as a histogram's is
	// unmistakable is set if no other kind of text has this shape.
	unmistakable bool
}

// addKey takes a part of the key that is no stack. The first text is the thread's name, and the first number its pid.
func (r *record) addKey(text string) {
	text = strings.TrimSpace(text)
	pid := parsePID(text)
	switch {
	case text == "":
	case pid.Known && !r.thread.PID.Known:
		r.thread.PID = pid
	case !isNumber(text) && !r.thread.Comm.Known:
		r.thread.Comm = wire.Some(text)
	default:
		r.labels = append(r.labels, wire.Label{Key: "key", Text: text})
	}
}

// line is a line of a record that has not ended yet.
type line struct {
	number int64
	indent int
	text   string // trimmed; empty for a blank line
}

// parser turns lines into records.
type parser struct {
	emit     func(*record) error
	unparsed func(number int64, text string)
	banner   banner

	pending      []line
	pendingSize  int
	inMap        bool // pending begins with bpftrace's "@name["
	dtraceMargin int  // the indentation of the pending frames, if they are DTrace's
	sawDTrace    bool
	histogram    *record  // whose buckets are being read
	otherMaps    []string // the names of the maps that have no stacks
}

func (p *parser) line(number int64, raw []byte) error {
	full := strings.TrimRight(string(ingest.Plain(raw)), " \t\r\n")
	full = strings.TrimPrefix(full, "^C") // the terminal's echo
	l := line{number: number, text: strings.TrimLeft(full, " \t")}
	margin := full[:len(full)-len(l.text)]
	l.indent = len(margin) + 7*strings.Count(margin, "\t")

	if p.histogram != nil {
		if p.addBucket(l.text) {
			return nil
		}
		if err := p.endHistogram(); err != nil {
			return err
		}
	}
	switch {
	case isNoise(l):
		p.sawDTrace = p.sawDTrace || isProbeLine(l.text)
		return nil
	case isBanner(l.text):
		p.banner = parseBanner(l.text)
		return nil
	case startsMap(l.text):
		p.dropPending()
		p.inMap = true
		return p.mapLine(l)
	case p.inMap:
		return p.mapLine(l)
	}
	return p.blockLine(l)
}

// isNoise knows the tools' own messages, which can fall within a record where stderr goes to the same file.
func isNoise(l line) bool {
	for _, prefix := range [...]string{"WARNING: ", "dtrace: ", "Attaching ", "Attached ", "Detaching...", "Lost "} {
		if strings.HasPrefix(l.text, prefix) {
			return true
		}
	}
	return isProbeLine(l.text)
}

// isProbeLine knows DTrace's heading, and the line with a CPU, a probe's ID and its name.
func isProbeLine(text string) bool {
	if !strings.Contains(text, "  ") || !strings.Contains(text, ":") {
		return false
	}
	words := strings.Fields(text)
	return len(words) == 3 && strings.Contains(words[2], ":") &&
		(words[0] == "CPU" || isNumber(words[0]) && isNumber(words[1]))
}

func (p *parser) hold(l line) error {
	p.pending = append(p.pending, l)
	p.pendingSize += len(l.text)
	if len(p.pending) > wire.MaxStackDepth || p.pendingSize > ingest.MaxLine {
		return fmt.Errorf("line %d: the stack is over the limit of %d frames and %d MiB",
			l.number, wire.MaxStackDepth, ingest.MaxLine>>20)
	}
	return nil
}

// takePending returns the held lines, which are good until the next is held.
func (p *parser) takePending() []line {
	lines := p.pending
	p.pending, p.pendingSize, p.inMap, p.dtraceMargin = p.pending[:0], 0, false, 0
	return lines
}

func (p *parser) dropPending() {
	for _, l := range p.takePending() {
		if l.text != "" {
			p.unparsed(l.number, l.text)
		}
	}
}

// finish ends the input. What is then pending is a stack without its value.
func (p *parser) finish() error {
	if p.histogram != nil {
		return p.endHistogram()
	}
	if p.endsInBareNumber() {
		return p.endBlock(p.takePending())
	}
	return nil
}

// addBucket takes a line of a histogram: bpftrace's "[4, 8)  12 |@@@  |", or DTrace's "1024 |@@@  12".
func (p *parser) addBucket(text string) bool {
	before, after, isBucket := strings.Cut(text, "|")
	if strings.HasSuffix(after, "|") {
		after = before
	}
	count, err := wire.ParseWeight(lastWord(after))
	if !isBucket || err != nil {
		return false
	}
	sum, err := p.histogram.value.Add(count)
	p.histogram.value = sum
	return err == nil
}

func (p *parser) endHistogram() error {
	r := p.histogram
	p.histogram, r.counted = nil, true
	return p.emit(r)
}

func lastWord(text string) string {
	text = strings.TrimRight(text, " \t")
	return text[strings.LastIndexAny(text, " \t")+1:]
}

func isNumber(text string) bool {
	digits := strings.TrimPrefix(text, "-")
	return digits != "" && strings.Trim(digits, "0123456789") == ""
}

func parsePID(text string) wire.Opt[wire.PID] {
	pid, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		return wire.Opt[wire.PID]{}
	}
	return wire.Some(wire.PID(pid))
}
