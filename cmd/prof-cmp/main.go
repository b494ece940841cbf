// Command prof-cmp says what got slower between two sets of profiles, whether it is real, and why.
package main

import (
	"bufio"
	"errors"
	"sync"
	"syscall"

	"github.com/profpipe/profpipe/internal/compare"
	"github.com/profpipe/profpipe/internal/compare/output"
	"github.com/profpipe/profpipe/internal/compare/runs"
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/profile/texttable"
	"github.com/profpipe/profpipe/internal/stage"
	"github.com/profpipe/profpipe/wire"
)

type command struct {
	options compare.Options
	gather  runs.Options
	cutoff  wire.Opt[float64]
	format  output.Format
	divides []int      // where each --vs stands among the arguments
	opening sync.Mutex // a Stage opens one input at a time
}

const description = `Compares the runs of an old version with those of a new one. Each file is one run, in any format
that prof-read takes, or - for stdin. Changes are tested against the spread between runs, so give several a side;
prof-ab records them.

A regression is significant growth of the total, or of a function beyond the rest. Cost that only moved between
functions is not growth. With fewer than three runs a side, a slowdown of all functions alike by up to 10% is put
down to the machine.

The format is that of --format, else the one that the extension of -o stands for (.md, .json, .csv, .folded,
.html, .pb.gz), else text. The exit status is 3 if --fail-above finds a regression, and 1 if the sides cannot
be matched.`

func main() {
	var c command
	stage.Main(&stage.Command{
		Name:        "prof-cmp",
		Summary:     "say what got slower, whether it is real, and why",
		Arguments:   "BASE NEW | BASE... --vs NEW...",
		Description: description,
		Examples: []stage.Example{
			{Does: "What changed between two recordings", Line: "prof-cmp old.data new.data"},
			{
				Does: "A gate for CI, with a comment for the pull request",
				Line: "prof-cmp old/*.data --vs new/*.data --fail-above 3% -o comment.md",
			},
			{
				Does: "Recordings of fixed duration, which served 5200 and 4700 requests",
				Line: "prof-cmp --per 5200,4700 old.data new.data",
			},
			{Does: "A flame graph coloured by change", Line: "prof-cmp old.data new.data -o diff.html"},
		},
		Flags:        c.flags(),
		ReadsStreams: true,
		Run:          c.run,
	})
}

func (c *command) run(s *stage.Stage) error {
	paths, err := c.check(s)
	if err != nil {
		return err
	}
	var result *compare.Result
	err = s.WriteFile(s.OutputPath, c.format.Binary, func(out *bufio.Writer, terminal *texttable.Terminal) error {
		log := diag.NewHeld()
		defer log.PassTo(s.Log)
		sides, err := c.load(s, paths, log)
		if err != nil {
			return err
		}
		defer sides[0].Close()
		defer sides[1].Close()
		c.options.Memory = s.HeapMemory()
		result, err = compare.Compare(sides[0], sides[1], c.options, log)
		if err != nil {
			return err
		}
		return c.format.Write(&output.Job{
			Result: result, Warnings: log.PassTo(s.Log),
			Out: out, Terminal: terminal, Log: s.Log, Memory: s.WorkingMemory() * 3 / 4,
		})
	})
	// A gate must not pass because its output went to head.
	written := err == nil || errors.Is(err, syscall.EPIPE)
	if written && result != nil && result.Regressed && c.options.FailAbove.Known {
		return diag.WithStatus(diag.StatusRegressed, errors.New(output.Verdict(result)))
	}
	return err
}
