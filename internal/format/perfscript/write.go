package perfscript

import (
	"fmt"
	"math"
	"math/bits"
	"strconv"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/wire"
)

// maxRepeats bounds the samples that one row may stand for.
const maxRepeats = 1 << 30

// madeUpInterval is the time that a sample is given where nothing tells how long it took.
const madeUpInterval = wire.Nanos(1e6)

// Write prints the samples in stream order, as perf script -F +pid --ns would.
// Other tools count samples, not periods, so a row that merges several is printed that many times.
func Write(j *render.Job) error {
	w := &writer{job: j, speller: newSpeller(j.In.Tables(), j.Memory)}
	events := cost.NewEvents(j.Query())
	var summaries, derived uint64
	asked := len(j.Query().Events) > 0
	err := j.In.Each(func(s *wire.Sample) error {
		switch {
		case events.Of(s.Event) == nil:
		case !asked && w.speller.events.Get(s.Event).derived:
			derived++
		case s.Kind != wire.KindSample:
			summaries++
		default:
			if err := w.row(s); err != nil {
				return err
			}
		}
		if j.In.Buffered() == 0 {
			return j.Out.Flush()
		}
		return nil
	})
	if err != nil {
		return err
	}
	if err := events.Unmatched(); err != nil {
		return err
	}
	if summaries > 0 {
		j.Log.Notef("leaving out %s of summed branches, which perf script text cannot hold",
			diag.Count(summaries, "row"))
	}
	if derived > 0 {
		j.Log.Notef("leaving out the derived event off-cpu; --event off-cpu or --event wall writes it")
	}
	if !w.begun {
		j.Log.Warnf("the input has no samples")
	}
	for _, gap := range cost.Gaps(j.In.Tables().TotalAccount()) {
		fmt.Fprintf(j.Out, "# incomplete : %s\n", gap)
	}
	if !w.begun || w.directive != (directive{}) {
		w.direct(directive{}) // so that other text may follow, and no text is empty
	}
	return nil
}

type writer struct {
	job       *render.Job
	speller   *speller
	directive directive // the one in force
	begun     bool
	warned    bool       // of a period that other tools cannot read
	clock     wire.Nanos // for samples that have no time
	body      []byte
}

func (w *writer) row(s *wire.Sample) error {
	repeats := max(s.Count.Value, 1)
	if repeats > maxRepeats {
		return fmt.Errorf("a row stands for %d samples, which is over the limit of %d for perf-script; "+
			"folded and pprof keep rows merged", repeats, maxRepeats)
	}
	thread, event := w.speller.threads.Get(s.Thread), w.speller.events.Get(s.Event)
	w.body = w.speller.appendBody(w.body[:0], s)
	withPeriod := event.unit != wire.UnitSamples || s.Weight != wire.WeightOf(repeats)

	d := directive{escapes: w.speller.escaped, madeUp: thread.madeUp | event.madeUp, emptyComm: thread.emptyComm}
	d.noWaits = w.directive.noWaits || event.isThreadTime || event.isSwitch && len(s.Fields) > 0
	if !s.Time.Known || s.Time.Value < 0 {
		d.madeUp |= hasTime
	}
	if s.Count.Value == 0 {
		d.madeUp |= hasCount
	}
	// Where the unit is already given, a weight of 1 need not change the directive back.
	withPeriod = withPeriod || w.directive.hasUnit && w.directive.unit == event.unit
	if withPeriod && event.unit != event.impliedUnit {
		d.hasUnit, d.unit = true, event.unit
	}
	if d != w.directive {
		w.direct(d)
	}
	w.begun = true

	share, extra, unit := divide(s.Weight, repeats)
	for i := range repeats {
		period := share
		if i < extra {
			period, _ = share.Add(unit) // no larger than the row's weight
		}
		b := append(w.job.Out.AvailableBuffer(), thread.text...)
		if s.CPU.Known {
			b = append(appendPadded(append(b, '['), uint64(s.CPU.Value), 10, len("000"), '0'), "] "...)
		}
		if d.madeUp.has(hasTime) {
			b = appendTime(b, w.tick(period, event.unit))
		} else {
			b = appendTime(b, s.Time.Value)
		}
		if withPeriod {
			b = w.appendPeriod(b, period)
		}
		w.job.Out.Write(append(b, event.text...))
		if _, err := w.job.Out.Write(w.body); err != nil {
			return err
		}
	}
	return nil
}

// direct writes a directive. At the top it goes between rules, as some tools know the format by them.
func (w *writer) direct(d directive) {
	w.directive = d
	if w.begun {
		w.job.Out.Write(d.append(nil))
	} else {
		fmt.Fprintf(w.job.Out, "%s\n%s%[1]s\n#\n", rule, d.append(nil))
	}
}

// tick makes up a time. Some tools weigh a sample by the gap to the next one.
func (w *writer) tick(period wire.Weight, unit string) wire.Nanos {
	now, step := w.clock, madeUpInterval
	if n, ok := period.Uint64(); ok && n < math.MaxInt32 && unit == wire.UnitNanoseconds {
		step = wire.Nanos(n)
	} else if ok && n < math.MaxInt32 && unit == wire.UnitSamples {
		step *= wire.Nanos(n)
	}
	w.clock += min(step, math.MaxInt64-now)
	return now
}

// divide splits a weight into parts that add up exactly: all are share, and the
// first extra ones have unit added. A whole weight gives whole parts.
func divide(weight wire.Weight, parts uint64) (share wire.Weight, extra uint64, unit wire.Weight) {
	if n, ok := weight.Uint64(); ok {
		return wire.WeightOf(n / parts), n % parts, wire.WeightOf(1)
	}
	hi, lo := weight.Abs().Bits()
	lo, extra = bits.Div64(uint64(hi)%parts, lo, parts)
	share, unit = wire.WeightFromBits(int64(uint64(hi)/parts), lo), wire.WeightFromBits(0, 1)
	if weight.Sign() < 0 {
		return share.Neg(), extra, unit.Neg()
	}
	return share, extra, unit
}

func (w *writer) appendPeriod(b []byte, period wire.Weight) []byte {
	if n, ok := period.Uint64(); ok {
		return append(appendPadded(b, n, 10, periodWidth, ' '), ' ')
	}
	if !w.warned {
		w.warned = true
		w.job.Log.Warnf("some periods, such as %s, are not whole 64-bit numbers; "+
			"prof-read takes them, but other tools may not", period)
	}
	return append(period.Append(b), ' ')
}

func appendTime(b []byte, t wire.Nanos) []byte {
	b = append(appendPadded(b, uint64(t/1e9), 10, 5, ' '), '.')
	return append(appendPadded(b, uint64(t%1e9), 10, 9, '0'), ": "...)
}

func appendPadded(b []byte, n uint64, base, width int, pad byte) []byte {
	var buffer [20]byte
	digits := strconv.AppendUint(buffer[:0], n, base)
	for range width - len(digits) {
		b = append(b, pad)
	}
	return append(b, digits...)
}
