package pprof

import (
	"bufio"
	"bytes"
	"io"
	"slices"

	"github.com/google/pprof/profile"
	"github.com/klauspost/compress/gzip"
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/wire"
)

// Write writes a gzipped profile with all events, and a sample for each distinct
// stack, thread and set of labels.
func Write(j *render.Job) error { return write(j, func(*gatherer) {}) }

// WriteForGo is Write with warnings of what would make the profile useless to go build -pgo.
func WriteForGo(j *render.Job) error {
	return write(j, func(g *gatherer) {
		switch p := g.profile; {
		case len(g.groups) == 0:
		case !slices.ContainsFunc(p.SampleType, func(t *profile.ValueType) bool {
			return isCount(t, countType) || t.Type == "cpu" && t.Unit == wire.UnitNanoseconds
		}):
			j.Log.Warnf("go build will refuse this profile, which has no count of samples; use a CPU profile, and choose its event with --event")
		case !g.hasCaller:
			j.Log.Warnf("go build will learn nothing from this profile, which has no callers; record with perf record -g")
		case !slices.ContainsFunc(p.Function, func(f *profile.Function) bool { return f.StartLine != 0 }):
			j.Log.Warnf("go build will refuse this profile, which lacks the lines on which functions start; pipe it through prof-sym")
		}
	})
}

func write(j *render.Job, check func(*gatherer)) error {
	g := newGatherer(j)
	defer g.tally.Close()
	if err := j.In.Each(g.add); err != nil {
		return err
	}
	groups, err := g.events.All()
	if err != nil {
		return err
	}
	columns := layOut(g.profile, groups, j.Measure)
	g.putProgramFirst(g.uses)
	describeRecordings(g.profile, g.tables)
	check(g)

	packed, err := gzip.NewWriterLevel(j.Out, gzipLevel)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(packed, 64<<10)
	samples := sampleWriter{out: out, values: make([]wire.Weight, len(g.profile.SampleType))}
	for _, group := range g.groups {
		samples.series = append(samples.series, columns[group])
	}
	if samples.stringBase, err = writeTables(out, g.profile, g.strings); err != nil {
		return err
	}
	if err := g.tally.Each(samples.add); err != nil {
		return err
	}
	if err := samples.flush(); err != nil {
		return err
	}
	if samples.rounded > 0 {
		j.Log.Warnf("pprof holds whole numbers, so the weights of %s were rounded", diag.Count(samples.rounded, "stack"))
	}
	if err := out.Flush(); err != nil {
		return err
	}
	return packed.Close()
}

const gzipLevel = 5

// describeRecordings sets the time and duration as pprof's own merging does, and
// notes in comments whatever makes the profile incomplete.
func describeRecordings(p *profile.Profile, t *wire.Tables) {
	for id := 1; id <= t.Sources(); id++ {
		if began := int64(t.Source(wire.SourceID(id)).WallTime.Value); began != 0 && (p.TimeNanos == 0 || began < p.TimeNanos) {
			p.TimeNanos = began
		}
	}
	account := t.TotalAccount()
	p.DurationNanos = int64(account.Elapsed)
	p.Comments = cost.Gaps(account)
}

// writeTables writes all but the samples. The strings of labels go after the
// library's, whose number it returns.
func writeTables(out io.Writer, p *profile.Profile, labelStrings []string) (stringBase uint64, err error) {
	var tables bytes.Buffer
	if err := p.WriteUncompressed(&tables); err != nil {
		return 0, err
	}
	if err := eachField(tables.Bytes(), func(f field) error {
		if f.number == profileString {
			stringBase++
		}
		return nil
	}); err != nil {
		return 0, err
	}
	for _, text := range labelStrings {
		tables.Write(appendBytes(tables.AvailableBuffer(), profileString, text))
	}
	_, err = tables.WriteTo(out)
	return stringBase, err
}
