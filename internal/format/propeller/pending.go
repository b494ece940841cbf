// Package propeller is not written yet.
package propeller

import (
	"errors"

	"github.com/profpipe/profpipe/internal/render"
)

func WriteClusters(*render.Job) error { return errors.ErrUnsupported }

func WriteSymbolOrder(*render.Job) error { return errors.ErrUnsupported }

func WriteLegacy(*render.Job) error { return errors.ErrUnsupported }
