// Package threads is not written yet.
package threads

import (
	"errors"

	"github.com/profpipe/profpipe/internal/render"
)

func Write(*render.Job) error { return errors.ErrUnsupported }
