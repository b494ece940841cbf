package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// patience is the time after which a job is not run again.
const patience = 20 * time.Second

// bench is one run of the benchmark.
type bench struct {
	root    string // the source
	cache   string // the traces; jobs run here
	scratch string // our commands, and what jobs write
	runs    int

	measured map[job]measurement
	samples  map[string]int64 // by trace
}

func newBench(root, cache string, runs int) (*bench, error) {
	b := &bench{runs: runs, measured: map[job]measurement{}, samples: map[string]int64{}}
	var rootErr, cacheErr, err error
	b.root, rootErr = filepath.Abs(root)
	b.cache, cacheErr = filepath.Abs(cache)
	if err := errors.Join(rootErr, cacheErr, os.MkdirAll(cache, 0o777)); err != nil {
		return nil, err
	}
	b.scratch, err = os.MkdirTemp("", "profpipe-bench-")
	return b, err
}

func (b *bench) close() { _ = os.RemoveAll(b.scratch) }

// build compiles the commands as a release does.
func (b *bench) build() error { return b.buildInto(b.scratch) }

func (b *bench) buildInto(folder string, flags ...string) error {
	build := []string{"build", "-trimpath", "-pgo=auto", "-tags=urfave_cli_no_docs", "-o", folder + "/"}
	cmd := exec.Command("go", slices.Concat(build, flags, []string{"./cmd/..."})...)
	cmd.Dir, cmd.Env, cmd.Stderr = b.root, append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("building the commands: %w", err)
	}
	return nil
}

// result is what became of a row.
type result struct {
	row        row
	ours, peer measurement
	checks     []check
	skipped    string // the program that is not installed
	err        error
}

func (b *bench) measureRow(r row) result {
	res := result{row: r, skipped: r.peer.missingProgram()}
	if res.skipped == "" {
		res.err = b.fill(&res)
	}
	return res
}

func (b *bench) fill(res *result) error {
	r := res.row
	for _, name := range r.traces() {
		if err := b.warm(name); err != nil {
			return err
		}
	}
	if err := b.measure(max(b.runs, r.leastRuns), r.ours, r.peer); err != nil {
		return err
	}
	res.ours, res.peer = b.measured[r.ours], b.measured[r.peer]
	for _, judge := range r.targets {
		c, err := judge(b, res)
		if err != nil {
			return err
		}
		res.checks = append(res.checks, c)
	}
	return nil
}

// warm brings a trace into the page cache.
func (b *bench) warm(name string) error {
	f, err := os.Open(filepath.Join(b.cache, name))
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, f)
	return errors.Join(err, f.Close())
}

// measure measures the jobs that it has not yet. They take turns, so that a machine whose speed drifts favours neither.
func (b *bench) measure(runs int, jobs ...job) error {
	all, spent := map[job][]measurement{}, map[job]time.Duration{}
	for range runs {
		for _, j := range jobs {
			if _, done := b.measured[j]; done || j == "" || spent[j] >= patience {
				continue
			}
			m, err := b.runner().run(j)
			if err != nil {
				return err
			}
			all[j], spent[j] = append(all[j], m), spent[j]+m.wall
		}
	}
	for j, list := range all {
		b.measured[j] = medianOf(list)
	}
	return nil
}

// medianOf returns the run of median wall time, with each stage's greatest peak over all runs.
func medianOf(all []measurement) measurement {
	slices.SortFunc(all, func(a, b measurement) int { return cmp.Compare(a.wall, b.wall) })
	median := all[len(all)/2]
	for _, m := range all {
		for i, s := range m.stages {
			median.stages[i].peak = max(median.stages[i].peak, s.peak)
		}
	}
	return median
}

func (b *bench) runner() runner { return runner{dir: b.cache, commands: b.scratch, out: b.scratch} }

// sampleCount returns the number of samples in a trace.
func (b *bench) sampleCount(name string) (int64, error) {
	if count, ok := b.samples[name]; ok {
		return count, nil
	}
	j := job("prof-read --leaf-only " + name +
		" | prof-agg --by none --frames dso | prof-write --format folded --weight count > OUT/counts")
	if _, err := b.runner().run(j); err != nil {
		return 0, err
	}
	text, err := os.ReadFile(filepath.Join(b.scratch, "counts"))
	if err != nil {
		return 0, err
	}
	var total int64
	for line := range strings.Lines(string(text)) {
		count, err := strconv.ParseInt(strings.TrimSpace(line[strings.LastIndexByte(line, ' ')+1:]), 10, 64)
		if err != nil {
			return 0, fmt.Errorf("counting the samples of %s: %w", name, err)
		}
		total += count
	}
	if total == 0 {
		return 0, fmt.Errorf("%s has no samples", name)
	}
	b.samples[name] = total
	return total, nil
}
