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
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/machine/symbolize"
	"github.com/profpipe/profpipe/internal/profile/texttable"
	"github.com/profpipe/profpipe/internal/stage"
	"github.com/profpipe/profpipe/wire"
)

type command struct {
	options compare.Options
	gather  runs.Options
	symbols symbolize.Options
	cutoff  wire.Opt[float64]
	format  output.Format
	divides []int      // where each --vs stands among the arguments
	opening sync.Mutex // a Stage opens one input at a time
}

func main() {
	var c command
	stage.Main(&stage.Command{
		Name:      "prof-cmp",
		Summary:   "say what got slower, whether it is real, and why",
		Arguments: "BASE NEW | BASE... --vs NEW...",
		Description: `Compares the runs of an old version with those of a new one. Each file is one run, in any format that
prof-read takes, or - for stdin. Changes are tested against the spread between runs, so give several a side.

A slowdown that hits all functions alike is reported apart. The cause is the deepest call path that accounts
for most of the growth beyond it.

The format is that of --format, else the one that the extension of -o stands for (.md, .json, .csv, .folded,
.html, .pb.gz), else text. The exit status is 3 if --fail-above finds a regression.`,
		Examples: []stage.Example{
			{Does: "What changed between two recordings", Line: "prof-cmp old.data new.data"},
			{Does: "A gate for CI, with a comment for the pull request", Line: "prof-cmp old/*.data --vs new/*.data --fail-above 3% -o comment.md"},
			{Does: "Recordings of fixed duration, which served 5200 and 4700 requests", Line: "prof-cmp --per 5200,4700 old.data new.data"},
			{Does: "A flame graph coloured by change", Line: "prof-cmp old.data new.data -o diff.html"},
		},
		Flags:        c.flags(),
		ReadsStreams: true,
		Run:          c.run,
	})
}

func (c *command) run(s *stage.Stage) error {
	basePaths, newPaths, err := c.check(s)
	if err != nil {
		return err
	}
	var result *compare.Result
	err = s.WriteFile(s.OutputPath, c.format.Binary, func(out *bufio.Writer, terminal *texttable.Terminal) error {
		sides, err := c.load(s, basePaths, newPaths)
		if err != nil {
			return err
		}
		if result, err = compare.Compare(sides[0], sides[1], c.options, s.Log); err != nil {
			return err
		}
		return c.format.Write(&output.Job{Result: result, Out: out, Terminal: terminal, Log: s.Log, Memory: s.WorkingMemory() / 2})
	})
	if result != nil && (!c.format.Plain || c.options.FailAbove.Known) {
		for _, warning := range result.Warnings {
			s.Log.Warnf("%s", warning)
		}
	}
	// A gate must not pass because its output went to head.
	if result != nil && result.Regressed && c.options.FailAbove.Known && (err == nil || errors.Is(err, syscall.EPIPE)) {
		return diag.WithStatus(diag.StatusRegressed, errors.New(output.Verdict(result)))
	}
	return err
}

// load reads the two sides at once, and gives up at the first failure.
func (c *command) load(s *stage.Stage, basePaths, newPaths []string) ([]*runs.Side, error) {
	sides, ended := []*runs.Side{{Options: c.gather}, {Options: c.gather}}, make(chan error, 2)
	for i, paths := range [][]string{basePaths, newPaths} {
		go func() { ended <- c.loadSide(s, sides[i], paths) }()
	}
	for range sides {
		if err := <-ended; s.Interrupted() {
			return nil, errors.New("interrupted: runs that were read in part cannot be compared")
		} else if err != nil {
			return nil, err
		}
	}
	return sides, nil
}

func (c *command) loadSide(s *stage.Stage, side *runs.Side, paths []string) error {
	loader, err := runs.NewLoader(side, ingest.Options{Memory: s.WorkingMemory() / 2, Salvage: s.Salvage}, c.symbols, s.Log)
	if err != nil {
		return err
	}
	defer loader.Close()
	for _, path := range paths {
		c.opening.Lock()
		in, done, err := s.Open(path)
		if c.opening.Unlock(); err != nil {
			return err
		}
		err = loader.Load(in)
		if done(); err != nil {
			return err
		}
	}
	return nil
}
