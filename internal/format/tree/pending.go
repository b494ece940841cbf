// Package tree is not written yet.
package tree

import (
	"errors"

	"github.com/profpipe/profpipe/internal/render"
)

func Write(*render.Job) error { return errors.ErrUnsupported }
