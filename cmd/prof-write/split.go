package main

import (
	"errors"

	"github.com/profpipe/profpipe/internal/render"
	"github.com/profpipe/profpipe/internal/stage"
)

func (c *command) writeSplit(*stage.Stage, render.Job) error { return errors.ErrUnsupported }
