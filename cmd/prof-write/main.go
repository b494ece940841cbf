// Command prof-write turns a profpipe stream into a report or another tool's format.
package main

import (
	"bufio"
	"strings"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format"
	"github.com/profpipe/profpipe/internal/format/codec"
	"github.com/profpipe/profpipe/internal/format/option"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/format/split"
	"github.com/profpipe/profpipe/internal/profile/texttable"
	"github.com/profpipe/profpipe/internal/stage"
)

type command struct {
	options render.Options
	formats format.Table
	format  *codec.Format
	split   split.Key
	list    bool
}

func main() {
	c := command{formats: format.NewTable().Writable()}
	stage.Main(&stage.Command{
		Name:      "prof-write",
		Summary:   "turn a sample stream into a report, a picture or another tool's format",
		Arguments: "[STREAM...]",
		Description: `Reads each STREAM, or stdin, and writes the format given by --format, else the one that the
extension of -o stands for, such as .html, .svg, .folded, .pb.gz, .pgo, .speedscope.json, .csv or .jsonl. Without
-o, and for .txt, .log or no extension, it writes a report.

A format that holds one event takes the one named by --event, else the one that the input names as its default,
else the one with the most samples.`,
		Examples: []stage.Example{
			{Does: "The ten hottest functions", Line: "prof-read perf.data | prof-write --top 10"},
			{Does: "An interactive flame graph", Line: "prof-read perf.data | prof-write -o flame.html"},
			{
				Does: "One pprof file for each process",
				Line: "prof-read perf.data | prof-write --format pprof --split pid -o cpu",
			},
			{Does: "What a stream holds, and what was lost", Line: "prof-read perf.data | prof-write --format info"},
		},
		Flags:        c.flags(),
		ReadsStreams: true,
		Run:          c.run,
	})
}

func (c *command) flags() []option.Flag {
	names := c.formats.Names()
	splitFlag := option.Value("split",
		"write one file for each `event|pid|tid|comm|label:KEY`, named PREFIX.VALUE by -o PREFIX",
		func(text string) (err error) {
			c.split, err = split.ParseKey(text)
			return err
		})
	splitFlag.Choices = []string{"event", "pid", "tid", "comm", "label:"}
	files := option.Grouped("Format and files",
		option.Choice("format,f", "write `FORMAT`: "+strings.Join(names, ", "), names,
			func(i int) { c.format = c.formats[i] }),
		splitFlag,
		option.Switch("list", "with --split, print the samples, value and name of each file, with tabs between",
			&c.list))
	return append(files, c.formats.WriteFlags(&c.options)...)
}

func (c *command) run(s *stage.Stage) error {
	if c.format == nil {
		named, err := c.formats.ForOutput(s.OutputPath)
		if err != nil {
			return err
		}
		c.format = named
	}
	if err := c.formats.CheckWriteFlags(c.format, s.Given); err != nil {
		return err
	}
	if c.list && c.split == "" {
		return diag.Usagef("--list needs --split")
	}
	c.options.Memory = s.WorkingMemory()
	job := render.Job{Options: c.options, Log: s.Log}
	if c.split != "" {
		return c.writeSplit(s, job)
	}
	job.In = s.Streams()
	if err := c.write(s, job, s.OutputPath); err != nil {
		return err
	}
	s.WarnIfIncomplete(job.In.Tables().TotalAccount())
	return nil
}

func (c *command) write(s *stage.Stage, job render.Job, path string) error {
	return s.WriteFile(path, c.format.Binary, func(out *bufio.Writer, terminal *texttable.Terminal) error {
		job.Out, job.Path, job.Terminal = out, path, terminal
		return c.format.Write(&job)
	})
}
