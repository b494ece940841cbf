package pprof

import (
	"bufio"
	"slices"

	"github.com/klauspost/compress/gzip"
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/wire"
)

// Write writes a gzipped profile with all events, and a sample for each distinct
// stack, thread and set of labels.
func Write(j *render.Job) error { return write(j, newGatherer(j), func(*header) {}) }

// WriteForGo is Write for go build -pgo. It warns of what would make the profile useless for that.
func WriteForGo(j *render.Job) error {
	suitsGo := func(t valueType) bool { return isCount(t, countType) || t == valueType{"cpu", wire.UnitNanoseconds} }
	g := newGatherer(j)
	g.onlySureCalls = true
	return write(j, g, func(h *header) {
		switch {
		case len(g.groups) == 0:
		case !slices.ContainsFunc(h.sampleTypes, suitsGo):
			j.Log.Warnf("go build will refuse this profile, which has no count of samples; " +
				"use a CPU profile, and choose its event with --event")
		case !g.hasCaller:
			j.Log.Warnf("go build will learn nothing from this profile, which has no callers; " +
				"record with perf record -g")
		case !g.hasStartLines:
			j.Log.Warnf("go build will refuse this profile, which lacks the lines on which functions start; " +
				"pipe it through prof-sym")
		}
	})
}

const gzipLevel = 5

func write(j *render.Job, g *gatherer, check func(*header)) error {
	defer g.close()
	if err := j.In.Each(g.add); err != nil {
		return err
	}
	j.In.Release()
	g.stacks.Release()
	groups, err := g.events.All()
	if err != nil {
		return err
	}
	h := describeRecordings(g.tables)
	columns := layOut(h, groups, j.Measure)
	check(h)

	packed, err := gzip.NewWriterLevel(j.Out, gzipLevel)
	if err != nil {
		return err
	}
	// The tables come before the samples, so that a file which is cut still has its names.
	out := bufio.NewWriterSize(packed, 64<<10)
	out.Write(h.appendTo(nil, g.indexOf))
	if err := g.writeTo(out); err != nil {
		return err
	}
	samples := sampleWriter{out: out, values: make([]wire.Weight, len(h.sampleTypes))}
	for _, group := range g.groups {
		samples.columns = append(samples.columns, columns[group])
	}
	if err := g.tally.Each(samples.add); err != nil {
		return err
	}
	if err := samples.flush(); err != nil {
		return err
	}
	if samples.rounded > 0 {
		j.Log.Warnf("pprof holds whole numbers, so the weights of %s were rounded",
			diag.Count(samples.rounded, "stack"))
	}
	if err := out.Flush(); err != nil {
		return err
	}
	return packed.Close()
}

// describeRecordings sets the time and duration as pprof's own merging does, and
// notes in comments whatever makes the profile incomplete.
func describeRecordings(t *wire.Tables) *header {
	account := t.TotalAccount()
	h := &header{duration: int64(account.Elapsed), comments: cost.Gaps(account)}
	for id := range wire.SourceID(t.Sources()) {
		began := int64(t.Source(id + 1).WallTime.Value)
		if began != 0 && (h.time == 0 || began < h.time) {
			h.time = began
		}
	}
	return h
}
