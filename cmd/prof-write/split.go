package main

import (
	"errors"
	"fmt"
	"syscall"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/format/split"
	"github.com/profpipe/profpipe/internal/stage"
	"github.com/profpipe/profpipe/wire"
)

// writeSplit writes every file that it can: one process that a format refuses is no reason to lose the others.
func (c *command) writeSplit(s *stage.Stage, job render.Job) error {
	if s.OutputPath == "" {
		return diag.Usagef("--split needs -o PREFIX, for the names of its files")
	}
	if c.list {
		if err := s.CheckOutput(""); err != nil {
			return err
		}
	}
	job.In = s.Streams()
	parts, err := split.Divide(&job, c.split)
	if err != nil {
		return err
	}
	defer parts.Close()
	job.In = nil // its tables are freed before the parts need theirs
	if len(parts.List) == 0 {
		s.Log.Warnf("the input has no samples, so no file was written")
	}
	job.AddressBits = parts.WordSize
	job.Memory = job.Memory * 3 / 4 // the parts have the rest
	names, notes := split.NewNames(s.OutputPath, parts.List), split.NewNotes(s.Log)
	defer notes.Close()
	var paths []string
	for _, part := range parts.List {
		path := names.Path(part)
		if err := s.CheckOutput(path); err != nil {
			return err
		}
		paths = append(paths, path)
	}
	var firstFailure error
	failures := 0
	for i, part := range parts.List {
		path := paths[i]
		err := notes.About(path, func(log *diag.Log) error {
			return parts.Read(part, func(r *wire.Reader) error {
				job.In, job.Log = r, log
				return c.write(s, job, path)
			})
		})
		switch {
		case diag.StatusOf(err) == diag.StatusUsage:
			return err
		case err != nil:
			failures++
			if failures == 1 {
				// Not wrapped: a FIFO's EPIPE must not pass for success.
				firstFailure = fmt.Errorf("%s: %s", path, err.Error())
			}
		case c.list:
			_, err := fmt.Printf("%s\t%s\t%s\n", part.Samples, safetext.Line(part.Value.Value), path)
			if err != nil && !errors.Is(err, syscall.EPIPE) {
				return err
			}
		}
	}
	if failures > 0 {
		return fmt.Errorf("%w (%d of %s could not be written)",
			firstFailure, failures, diag.Count(len(parts.List), "file"))
	}
	s.WarnIfIncomplete(parts.Account)
	return nil
}
