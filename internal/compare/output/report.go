package output

import (
	"math"
	"strconv"
	"strings"

	"github.com/profpipe/profpipe/internal/compare"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/wire"
)

// report words a comparison for people; the text and Markdown formats lay it out.
type report struct {
	*compare.Result
	// quote makes text from a profile safe to stand in a sentence or a cell.
	quote func(string) string
	brief bool // long paths are shortened
}

// plainReport returns a report for a format that escapes whole lines or cells itself.
func plainReport(r *compare.Result) report {
	return report{Result: r, quote: func(name string) string { return name }}
}

func (r report) amount(cost float64) string {
	if r.Unit == compare.UnitPercent {
		return fixed(cost, 2) + "%"
	}
	return amountIn(cost, r.Unit)
}

// amountIn keeps three digits of a cost, be it a mean of runs or divided by their work.
func amountIn(value float64, unit string) string {
	if size := math.Abs(value); size > 0 {
		step := min(math.Pow(10, math.Floor(math.Log10(size))-2), 1)
		value = math.Round(value/step) * step
	}
	return cost.Amount(value, unit)
}

func (r report) signedAmount(change float64) string {
	switch {
	case math.Abs(change) <= 1e-12*max(r.Base.Cost, r.New.Cost):
		return "0"
	case change > 0:
		return "+" + r.amount(change)
	}
	return r.amount(change)
}

// fixed formats v with so many decimals, and never as minus zero.
func fixed(v float64, decimals int) string {
	text := strconv.FormatFloat(v, 'f', decimals, 64)
	if strings.Trim(text, "-0.") == "" {
		return strings.TrimPrefix(text, "-")
	}
	return text
}

func signedPercent(fraction float64) string {
	text := fixed(100*fraction, 1)
	if fraction > 0 && text != "0.0" {
		text = "+" + text
	}
	return text + "%"
}

func (r report) share(cost float64) string {
	if s := r.Share(cost); s.Known {
		return signedPercent(s.Value)
	}
	return ""
}

func ratio(base, next float64) string {
	if base == 0 {
		return ""
	}
	return fixed(next/base, 2)
}

// title names what was measured.
func (r report) title() string {
	title := r.quote(r.Event.Name)
	switch {
	case r.Normalize:
		title += ", as shares of each run"
	case r.Per.Known:
		title += ", per unit of work"
	}
	return title
}

// summary returns rows of a label, base, new and new/base, leaving out what the input does not say.
func (r report) summary() (rows [][]string) {
	add := func(label string, base, next float64, format func(float64) string) {
		rows = append(rows, []string{label, format(base), format(next), ratio(base, next)})
	}
	number := func(v float64) string { return amountIn(v, "") }
	in := func(unit string) func(float64) string {
		return func(v float64) string { return amountIn(v, unit) }
	}
	known := func(format func(float64) string) func(float64) string {
		return func(v float64) string {
			if v == 0 {
				return "?"
			}
			return format(v)
		}
	}
	add("Runs", float64(r.Base.Runs), float64(r.New.Runs), number)
	if r.Base.Samples.Known && r.New.Samples.Known {
		add("Samples", r.Base.Samples.Value, r.New.Samples.Value, number)
	}
	add("CPUs", r.Base.CPUs, r.New.CPUs, known(number))
	add("Elapsed", r.Base.Elapsed, r.New.Elapsed, known(in(wire.UnitNanoseconds)))
	add("Idle", r.Base.Idle, r.New.Idle, in(r.Event.Unit))
	add("Busy", r.Base.Busy, r.New.Busy, in(r.Event.Unit))
	if r.Per.Known {
		add("Work", r.Per.Value.Base, r.Per.Value.New, number)
		add("Busy per work", r.Base.Cost, r.New.Cost, r.amount)
	}
	return rows
}
