package main

import (
	"errors"

	"github.com/profpipe/profpipe/internal/compare/runs"
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/stage"
)

// secondStream is the memory that reading a second input at the same time takes, beside what it gathers.
const secondStream = 30 * spill.MiB

// load reads the two sides, at once if there is memory for that, and gives up at the first failure.
func (c *command) load(s *stage.Stage, paths [2][]string, log *diag.Log) (sides [2]*runs.Side, err error) {
	memory := s.WorkingMemory()
	atOnce := memory > 3*secondStream
	if c.gather.By == rowkey.Line && atOnce { // the stage that adds lines has streams of its own, on each side
		atOnce = memory > 9*secondStream
		memory -= 2 * secondStream
	}
	if atOnce {
		memory = (memory - secondStream) / 2
	}
	c.gather.Memory = memory / 2
	// A log for each side keeps their messages in one order.
	logs := [2]*diag.Log{diag.NewHeld(), diag.NewHeld()}
	defer logs[1].PassTo(log)
	defer logs[0].PassTo(log)
	sides = [2]*runs.Side{runs.NewSide(c.gather), runs.NewSide(c.gather)}
	ended := make(chan error, len(sides))
	start := func(i int) {
		options := ingest.Options{Memory: memory / 2, Salvage: s.Salvage}
		go func() { ended <- c.loadSide(s, sides[i], paths[i], options, logs[i]) }()
	}
	start(0)
	for finished := range sides {
		if atOnce == (finished == 0) {
			start(1)
		}
		err := <-ended
		if s.Interrupted() {
			return sides, errors.New("interrupted: runs that were read in part cannot be compared")
		}
		if err != nil {
			return sides, err
		}
	}
	for i, side := range sides {
		if err := side.Finish(logs[i]); err != nil {
			return sides, err
		}
	}
	return sides, nil
}

func (c *command) loadSide(s *stage.Stage, side *runs.Side, paths []string, o ingest.Options, log *diag.Log) error {
	loader, err := runs.NewLoader(side, o, log)
	if err != nil {
		return err
	}
	defer loader.Close()
	for _, path := range paths {
		c.opening.Lock()
		in, done, err := s.Open(path)
		c.opening.Unlock()
		if err != nil {
			return err
		}
		err = loader.Load(in)
		done()
		if err != nil {
			return err
		}
	}
	return loader.Finish()
}
