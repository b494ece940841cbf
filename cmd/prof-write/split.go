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
	// Unlike the caller's, a Reader of our own frees its tables before the parts need theirs.
	job.In = s.Streams()
	parts, err := split.Divide(&job, split.Key(c.split))
	if err != nil {
		return err
	}
	defer parts.Close()
	job.In = nil
	if len(parts.List) == 0 {
		s.Log.Warnf("the input has no samples, so no file was written")
	}
	job.AddressBits = parts.WordSize
	job.Memory = job.Memory * 3 / 4 // the parts have the rest
	names, notes := split.NewNames(s.OutputPath, parts.List), split.NewNotes(s.Log)
	defer notes.Close()
	var firstFailure error
	failures := 0
	for _, part := range parts.List {
		path := names.Path(part)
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
			if failures++; failures == 1 {
				firstFailure = fmt.Errorf("%s: %s", path, err.Error()) // not wrapped: a FIFO's EPIPE must not pass for success
			}
		case c.list:
			if _, err := fmt.Printf("%s\t%s\t%s\n", part.Samples, safetext.Line(part.Value.Value), path); err != nil && !errors.Is(err, syscall.EPIPE) {
				return err
			}
		}
	}
	if failures > 0 {
		return fmt.Errorf("%w (%d of %s could not be written)", firstFailure, failures, diag.Count(len(parts.List), "file"))
	}
	if !s.Interrupted() { // else the caller warns
		s.WarnIfIncomplete(parts.Account)
	}
	return nil
}
