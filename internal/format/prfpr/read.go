// Package prfpr reads the reports of IRIX's kernel profiler. docs/prfpr.md describes them.
//
// A report has intervals, an interval has a block for each CPU, and a block has a row for each
// function, with its percentage of that CPU's samples. Each such row becomes one of the stream.
package prfpr

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"strings"
	"time"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/wire"
)

// BelowCutoff names the time of the functions that prfpr left out.
const BelowCutoff = "[below cutoff]"

type reader struct {
	*ingest.Job
	origin wire.Source
	source wire.SourceID // 0 until the report's first CPU
	line   int64

	inInterval bool
	longest    uint64 // the most samples of any CPU in this interval
	block      block
	failure    string // what prfpr said in place of a report
	sawText    bool
	sawCPU     bool
	period     wire.Nanos
}

// block is the rows of one CPU in one interval.
type block struct {
	cpuHeader
	listed  share
	counted uint64 // the samples of the rows so far
	damaged bool   // a row is missing, so the rest is not known to be below the cutoff
}

// Read reads one row for each function of each CPU in each interval.
func (o Options) Read(j *ingest.Job) error {
	r := reader{Job: j, period: o.Period}
	err := j.EachLine(func(line ingest.Line) error {
		r.line = line.Number
		if err := r.readLine(line); err != nil {
			return fmt.Errorf("line %d: %w", line.Number, err)
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case !r.sawCPU && r.failure != "":
		return fmt.Errorf("prfpr failed, and wrote no samples: %.200s", r.failure)
	case !r.sawCPU:
		return errors.New(`this is no prfpr report: no line is like "CPU 0 - 50000 total samples; cutoff 1.000000"`)
	}
	return r.abandonInterval()
}

func (r *reader) readLine(line ingest.Line) error {
	text := strings.TrimSpace(string(ingest.Plain(line.Text)))
	if text == "" {
		return nil
	}
	first := !r.sawText
	r.sawText = true
	if header, ok := parseCPUHeader(text); ok {
		return r.startBlock(header)
	}
	if strings.HasPrefix(text, "error: ") {
		r.failure, r.block.damaged = text, true
		if r.sawCPU {
			r.CutShortf("line %d: prfpr failed (%.200s); the rest of the report was read", r.line, text)
		}
		return nil
	}
	if isTime(text) {
		return r.abandonInterval()
	}
	row, isRow := parseRow(text)
	if isRow && r.inInterval {
		// A function may be called Total, but its figure has four decimals, and fits in its CPU.
		fits := r.block.samples > 0 && row.share <= wholeCPU
		switch {
		case row.name == "Total" && (row.decimals != 4 || !fits || r.block.listed+row.share > wholeCPU+roundingSlack):
			return r.endInterval()
		case fits && (line.Ended || row.decimals == 4):
			return r.addRow(row)
		}
	}
	if uname := strings.Fields(text); first && !isRow || strings.HasPrefix(text, "IRIX") && len(uname) >= 5 {
		return r.startReport(uname)
	}
	r.Unparsed(line.Number, line.Text)
	r.block.damaged = true
	if strings.HasPrefix(text, "CPU ") || strings.Contains(text, " total samples") {
		return r.endBlock() // the rows after a damaged heading are not this CPU's
	}
	return nil
}

// startReport takes the output of uname -a: system, host, release, version and machine.
func (r *reader) startReport(uname []string) error {
	if err := r.abandonInterval(); err != nil {
		return err
	}
	r.origin = (wire.Source{})
	if len(uname) >= 5 && strings.HasPrefix(uname[0], "IRIX") {
		r.origin = wire.Source{Host: uname[1], Kernel: uname[2], Arch: uname[len(uname)-1]}
	}
	if r.source == 0 {
		return nil
	}
	r.source = 0
	return r.End()
}

func (r *reader) startBlock(h cpuHeader) error {
	if err := r.endBlock(); err != nil {
		return err
	}
	if r.source == 0 {
		r.origin.FirstTime = wire.Some[wire.Nanos](0)
		r.source = r.Begin(r.origin)
	}
	if h.samples > uint64((math.MaxInt64-r.Account.Elapsed)/r.tick()) {
		return wire.ErrOverflow
	}
	r.block, r.longest = block{cpuHeader: h}, max(r.longest, h.samples)
	r.inInterval, r.sawCPU = true, true
	return nil
}

func (r *reader) tick() wire.Nanos {
	if r.period > 0 {
		return r.period
	}
	return wire.Nanos(time.Millisecond)
}

// addRow rounds the running total to find the row's count, so that a CPU's counts add up to its heading.
func (r *reader) addRow(row row) error {
	b := &r.block
	b.listed += row.share
	if row.share == 0 {
		return nil
	}
	count := b.samplesIn(min(b.listed, wholeCPU)) - b.counted
	b.counted += count
	return r.write(row, count)
}

// samplesIn returns the whole number of samples nearest to s, which is at most the whole CPU.
func (b *block) samplesIn(s share) uint64 {
	hi, lo := bits.Mul64(b.samples, uint64(s))
	quotient, remainder := bits.Div64(hi, lo, uint64(wholeCPU))
	return quotient + 2*remainder/uint64(wholeCPU)
}

func (r *reader) write(row row, count uint64) error {
	event := wire.Event{Name: "cpu-time", Unit: "milliseconds", Period: 1, RunningTime: true}
	if r.period > 0 {
		event.Unit, event.Period = wire.UnitNanoseconds, uint64(r.period)
	}
	// Shares and weights both count millionths, so the product is exact.
	hi, lo := bits.Mul64(r.block.samples*event.Period, uint64(row.share))
	w := r.Out
	function := w.AddFunction(wire.Function{Name: row.name})
	frame := w.AddFrame(wire.Frame{Mode: wire.ModeKernel, Lines: []wire.Line{{Function: function}}})
	return r.Write(&wire.Sample{
		Event:    w.AddEvent(event),
		Thread:   w.AddThread(wire.Thread{Source: r.source}),
		Stack:    w.AddCall(0, frame),
		CPU:      wire.Some(r.block.cpu),
		Time:     wire.Some(r.Account.Elapsed),
		Duration: wire.Some(wire.Nanos(r.block.samples) * r.tick()),
		Count:    wire.Some(count),
		Weight:   wire.WeightFromBits(int64(hi), lo),
	})
}

// roundingSlack is more than the rounding of a CPU's rows can add to their sum.
const roundingSlack = wholeCPU / 1000

// endBlock accounts for the samples that no row lists.
func (r *reader) endBlock() error {
	b := &r.block
	defer func() { *b = block{} }()
	switch rest := b.samples - b.counted; {
	case b.listed > wholeCPU+roundingSlack:
		r.Log.Repeatf("%s: line %d: the rows of CPU %d before this line add up to %.2f%%; a heading may be missing",
			r.Name, r.line, b.cpu, 100*float64(b.listed)/float64(wholeCPU))
	case b.damaged:
		r.Account.Skipped += rest
	case rest > 0:
		return r.write(row{name: BelowCutoff, share: wholeCPU - b.listed}, rest)
	}
	return nil
}

func (r *reader) endInterval() error {
	err := r.endBlock()
	r.Account.Elapsed += wire.Nanos(r.longest) * r.tick()
	r.inInterval, r.longest = false, 0
	return err
}

// abandonInterval ends an interval that lacks its last line, if there is one.
func (r *reader) abandonInterval() error {
	if !r.inInterval {
		return nil
	}
	r.CutShortf("line %d: an interval ends without its Total line, so rows may be missing; those before were kept",
		r.line)
	r.block.damaged = true
	return r.endInterval()
}
