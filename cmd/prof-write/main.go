// Command prof-write turns a profpipe stream into a report or another tool's format.
package main

import (
	"bufio"
	"math"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/internal/stage"
)

type command struct {
	options render.Options
	format  *format.Format
	split   string
	list    bool
}

func main() {
	var c command
	stage.Main(&stage.Command{
		Name:      "prof-write",
		Summary:   "turn a sample stream into a report, a picture or another tool's format",
		Arguments: "[STREAM...]",
		Description: `Reads each STREAM, or stdin, and writes the format given by --format, else the one that the extension
of -o stands for (.html, .svg, .folded, .pb.gz, .pprof, .pgo, .speedscope.json, .csv, .jsonl, .perf), else a report.

A format that holds one event takes the one named by --event, else the one with the most samples.`,
		Examples: []stage.Example{
			{Does: "The ten hottest functions", Line: "prof-read perf.data | prof-write --top 10"},
			{Does: "An interactive flame graph", Line: "prof-read perf.data | prof-write -o flame.html"},
			{Does: "One pprof file for each process", Line: "prof-read perf.data | prof-write --format pprof --split pid -o cpu"},
			{Does: "What a stream holds, and what was lost", Line: "prof-read perf.data | prof-write --format info"},
		},
		Flags:        c.flags(),
		ReadsStreams: true,
		Run:          c.run,
	})
}

// formatFlags are those that only some formats honour.
var formatFlags = []string{"event", "weight", "top", "by", "sort", "root", "annotate", "min-share", "callers", "word-size", "binary", "ignore-build-id"}

func (c *command) flags() []stage.Flag {
	o, formats := &c.options, format.Writable()
	splits := []string{"event", "pid", "tid", "comm"}
	return []stage.Flag{
		stage.Choice("format,f", "write `FORMAT`: "+strings.Join(formats, ", "), formats, func(i int) { c.format = format.Named(formats[i]) }),
		stage.Events("show the event `NAME`; the events of one unit that it matches are added up", &o.Events),
		stage.Choice("weight", "measure samples by `period|count` (default: period)", []string{"period", "count"},
			func(i int) { o.Measure = render.Measure(i) }),
		stage.Int("top", "show the first `N` rows; 0 shows all (default: all, but a screenful on a terminal)", 0, math.MaxInt, &o.Top),
		stage.Value("by", "a report's rows: a `LIST` of function, line, dso, comm, pid, tid, cpu, label:KEY (default: function)", func(list string) (err error) {
			o.By, err = rowkey.Parse(o.By, list, rowkey.Function, rowkey.Line, rowkey.DSO, rowkey.Comm, rowkey.PID, rowkey.TID, rowkey.CPU, rowkey.AnyLabel)
			return err
		}),
		stage.Choice("sort", "order a report by `self|total` (default: self)", []string{"self", "total"}, func(i int) { o.SortTotal = i == 1 }),
		stage.Choice("root", "put `none|comm|pid|tid` below each stack (default: comm)", []string{"comm", "none", "pid", "tid"},
			func(i int) { o.Root = render.Root(i) }),
		stage.Switch("annotate", "add _[k], _[j] and _[i] to the folded names of kernel, JIT and inlined frames", &o.Annotate),
		stage.Percent("min-share", "fold frames below `PCT` of the total into their parent, in trees and flame graphs", &o.MinShare),
		stage.Switch("callers", "invert a tree or flame graph, so that it starts from the sampled functions", &o.Callers),
		stage.Choice("split", "write one file for each `event|pid|tid|comm`, named PREFIX.VALUE by -o PREFIX", splits, func(i int) { c.split = splits[i] }),
		stage.Switch("list", "with --split, print the samples, value and name of each file, with tabs between", &c.list),
		stage.Choice("word-size", "write a gperftools profile with slots of `32|64` bits (default: 32 if all addresses fit)", []string{"32", "64"},
			func(i int) { o.WordSize = 32 << i }),
		stage.Text("binary", "the program or library `FILE` that a compiler profile is for", &o.Binary),
		stage.Switch("ignore-build-id", "match --binary by name, even if its build ID differs from the recorded one", &o.IgnoreBuildID),
	}
}

func (c *command) run(s *stage.Stage) error {
	if c.format == nil {
		if c.format = format.ForOutput(s.OutputPath); c.format.Extensions == nil {
			render.WarnIfMisnamed(s.Log, s.OutputPath)
		}
	}
	for _, name := range formatFlags {
		if s.Given(name) && !slices.Contains(strings.Fields(c.format.Flags), name) {
			return diag.Usagef("--%s has no meaning for the format %s", name, c.format.Name)
		}
	}
	if c.list && c.split == "" {
		return diag.Usagef("--list needs --split")
	}
	if s.Given("top") && c.options.Top == 0 {
		c.options.Top = -1
	}
	c.options.Memory = s.WorkingMemory()
	job := render.Job{Options: c.options, In: s.Streams(), Log: s.Log}
	var err error
	if c.split != "" {
		err = c.writeSplit(s, job)
	} else {
		err = c.write(s, job, s.OutputPath)
	}
	if err == nil {
		s.WarnIfIncomplete(job.In.Tables().TotalAccount())
	}
	return err
}

func (c *command) write(s *stage.Stage, job render.Job, path string) error {
	return s.WriteFile(path, c.format.Binary, func(out *bufio.Writer, terminal *render.Terminal) error {
		job.Out, job.Terminal = out, terminal
		return c.format.Write(&job)
	})
}
