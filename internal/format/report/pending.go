// Package report is not written yet.
package report

import (
	"errors"

	"github.com/profpipe/profpipe/internal/render"
)

func Write(*render.Job) error { return errors.ErrUnsupported }

func WriteCSV(*render.Job) error { return errors.ErrUnsupported }
