// Package bolt is not written yet.
package bolt

import (
	"errors"

	"github.com/profpipe/profpipe/internal/render"
)

func Write(*render.Job) error { return errors.ErrUnsupported }
