// Package autofdo is not written yet.
package autofdo

import (
	"errors"

	"github.com/profpipe/profpipe/internal/render"
)

func Write(*render.Job) error { return errors.ErrUnsupported }
