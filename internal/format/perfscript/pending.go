// Package perfscript is not written yet.
package perfscript

import (
	"errors"

	"github.com/profpipe/profpipe/internal/ingest"
	"github.com/profpipe/profpipe/internal/render"
)

func Detect([]byte, bool) ingest.Confidence { return ingest.No }

func Read(*ingest.Job) error { return errors.ErrUnsupported }

func Write(*render.Job) error { return errors.ErrUnsupported }
