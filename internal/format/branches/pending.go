// Package branches is not written yet.
package branches

import (
	"errors"

	"github.com/profpipe/profpipe/internal/render"
)

func Write(*render.Job) error { return errors.ErrUnsupported }
