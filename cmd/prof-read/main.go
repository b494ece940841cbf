// Command prof-read turns profiles into a profpipe stream.
package main

import (
	"bufio"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/format"
	"github.com/profpipe/profpipe/internal/format/codec"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/option"
	"github.com/profpipe/profpipe/internal/machine/symbolize"
	"github.com/profpipe/profpipe/internal/profile/texttable"
	"github.com/profpipe/profpipe/internal/stage"
	"github.com/profpipe/profpipe/wire"
)

type command struct {
	options ingest.Options
	symbols symbolize.Options
	formats format.Table
	format  *codec.Format
	dump    bool
}

func main() {
	c := command{formats: format.NewTable().Readable()}
	stage.Main(&stage.Command{
		Name:      "prof-read",
		Summary:   "turn profiles into a sample stream",
		Arguments: "[FILE...]",
		Description: `Reads each FILE, or stdin, and writes one stream. The format is found by content, and input may be
gzip, zstd or xz compressed. Frames of a perf.data recording are named from symbol tables, and stacks
recorded with --call-graph dwarf are unwound.`,
		Examples: []stage.Example{
			{Does: "The hottest functions of a recording", Line: "prof-read perf.data | prof-write"},
			{
				Does: "A flame graph, with no perf.data on disk",
				Line: "perf record -g -o - -- ./prog | prof-read | prof-write -o flame.html",
			},
			{
				Does: "Save a stream, to be named on another machine",
				Line: "prof-read --no-symbols --label host=web1 perf.data -o web1.prof",
			},
		},
		Flags:         c.flags(),
		ReadsStreams:  true,
		WritesStream:  true,
		KeepsWarnings: true,
		Run:           c.run,
	})
}

func (c *command) flags() []option.Flag {
	o := &c.options
	names := c.formats.Names()
	reading := option.Grouped("Reading",
		option.Choice("format,f", "read as `FORMAT`, whatever the content: "+strings.Join(names, ", "), names,
			func(i int) { c.format = c.formats[i] }),
		option.Labels("tag every sample with `KEY=VALUE`; may be repeated", &o.Labels),
		option.Switch("strict", "fail if a recording is cut short or has parts that cannot be read", &o.Strict),
		option.Switch("no-symbols", "leave naming to prof-sym, but record build IDs and name JIT code", &o.NoSymbols),
		option.Switch("leaf-only", "keep only the sampled frame, and skip call chains and unwinding", &o.LeafOnly))
	particular := append(c.formats.ReadFlags(),
		option.Switch("dump,D", "print each raw record of a perf.data file on a line, then their totals", &c.dump))
	return slices.Concat(reading, option.Search(&c.symbols.Search),
		option.Grouped("For particular formats", particular...))
}

func (c *command) run(s *stage.Stage) error {
	if c.format != nil {
		if err := c.formats.CheckReadFlags(c.format, s.Given); err != nil {
			return err
		}
	}
	c.options.Memory, c.options.Salvage = s.WorkingMemory(), s.Salvage
	c.options.PassUnknown = true
	if c.dump {
		return s.WriteFile(s.OutputPath, false, func(out *bufio.Writer, _ *texttable.Terminal) error {
			return c.eachInput(s, nil, func(j *ingest.Job) error { return c.formats.Dump(j, out) })
		})
	}
	return s.WriteStream(func(w *wire.Writer) (err error) {
		c.options.Symbols, err = symbolize.New(c.symbols, s.Log)
		if err != nil {
			return err
		}
		defer c.options.Symbols.Close()
		if s.TellsLaterStages() {
			c.options.Symbols.Pipeline.Later = w
		}
		return c.readAll(s, w)
	})
}

func (c *command) readAll(s *stage.Stage, w *wire.Writer) error {
	read := map[string]bool{}
	err := c.eachInput(s, w, func(j *ingest.Job) error {
		err := c.formats.Read(j, c.format)
		read[j.Format()] = true
		return err
	})
	if err != nil {
		return err
	}
	// This is no error, as a job may give the same flags for files of several formats.
	for _, name := range c.formats.UnusedReadFlags(read, s.Given) {
		s.Log.Notef("--%s changed nothing, as no input is in a format that has that flag", name)
	}
	return nil
}

func (c *command) eachInput(s *stage.Stage, w *wire.Writer, read func(*ingest.Job) error) error {
	for _, path := range s.Inputs() {
		in, done, err := s.Open(path)
		if err != nil {
			return err
		}
		if in.Waiting != nil || !s.Interrupted() {
			err = read(&ingest.Job{Options: c.options, Input: in, Out: w, Log: s.Log})
		}
		done()
		if err != nil {
			return err
		}
	}
	return nil
}
