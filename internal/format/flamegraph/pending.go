// Package flamegraph is not written yet.
package flamegraph

import (
	"errors"

	"github.com/profpipe/profpipe/internal/render"
)

func WritePage(*render.Job) error { return errors.ErrUnsupported }

func WriteSVG(*render.Job) error { return errors.ErrUnsupported }
