package compare

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/profpipe/profpipe/internal/compare/stats"
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/profile/cost"
)

// warnOfGaps names the runs that are incomplete, and passes on what earlier stages said of them.
func (r *Result) warnOfGaps(log *diag.Log) {
	var incomplete []string
	var kinds []string
	byKind, told := map[string][]string{}, map[string]bool{}
	for _, run := range r.sides.runs() {
		for _, warning := range run.Warnings {
			// Runs mostly have the same warnings, but for their names and counts.
			if kind := strings.Map(withoutDigits, warning); !told[kind] {
				told[kind] = true
				log.Warnf("%s", warning)
			}
		}
		account := run.Account
		account.CutStacks = 0 // their cost is all there
		gaps := strings.Join(cost.Gaps(account), ", ")
		if gaps == "" {
			continue
		}
		// Only a few runs are named, and those must not hide another kind of gap.
		kind := strings.Map(withoutDigits, gaps)
		if byKind[kind] == nil {
			kinds = append(kinds, kind)
		}
		byKind[kind] = append(byKind[kind], fmt.Sprintf("%s (%s)", run.Name, gaps))
	}
	for _, kind := range kinds {
		incomplete = append(incomplete, diag.List(byKind[kind], 3))
	}
	if len(incomplete) > 0 {
		log.Warnf("the costs of incomplete runs are too low: %s", strings.Join(incomplete, "; "))
	}
}

func withoutDigits(r rune) rune {
	if '0' <= r && r <= '9' {
		return -1
	}
	return r
}

func (r *Result) warnOfVerdict(model *stats.Model, log *diag.Log) {
	if model.Blind() {
		log.Warnf("the input has no sample counts, and too few functions to tell noise from change; " +
			"compare several runs a side")
	}
	if r.IsBlunt() {
		log.Warnf("%s", r.Sensitivity())
	}
	words, change := r.Words(), r.Common.Ratio-1
	if r.Total.Excused && !r.Regressed {
		log.Warnf("the total is %.1f%% %s, which is put down to %s, as a common %s of up to %.0f%% is with fewer "+
			"than %d runs a side; record more runs, or give --absolute", 100*r.Share(r.Total.Change).Value,
			words.More, words.Chance, words.Increase, 100*MachineAllowance, stats.EnoughRuns)
	}
	switch {
	case r.Normalize || math.Abs(change) < MachineAllowance-rounding || r.Common.Low < 1 && r.Common.High > 1:
	case !r.Per.Known && math.Abs(r.New.Busy-r.Base.Busy) < 0.02*r.Base.Busy:
		log.Warnf("most functions changed by %+.0f%% while the total stayed the same, as in recordings of fixed "+
			"duration; give the work that each side did with --per", 100*change)
	case change < 0:
		log.Warnf("all functions alike are %.0f%% %s; a run that did less work looks the same", -100*change, words.Less)
	case words.IsTime:
		log.Warnf("all functions alike are %.0f%% slower, as after a lost -O2; "+
			"if the sides come from different machines, give --normalize", 100*change)
	}
}

// IsBlunt reports whether a gate passed that would also have passed twice the growth that it is to stop.
func (r *Result) IsBlunt() bool {
	return r.FailAbove.Known && !r.Regressed && r.RunsNeeded > 0 && r.Detectable > 2*r.limit()
}

// Sensitivity says what the runs could have detected, if they were too few or too noisy for the Threshold.
func (r *Result) Sensitivity() string {
	if r.RunsNeeded == 0 {
		return ""
	}
	return fmt.Sprintf("these runs could detect only growth of %.1f%% of the total or more; "+
		"detecting %s would take about %d runs a side",
		100*r.Share(r.Detectable).Value, r.ThresholdText(), r.RunsNeeded)
}

// ThresholdText returns the Threshold as the user would type it.
func (r *Result) ThresholdText() string {
	return strconv.FormatFloat(100*r.Threshold(), 'g', 6, 64) + "%"
}
