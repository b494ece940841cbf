// Package prfpr is not written yet.
package prfpr

import (
	"errors"

	"github.com/profpipe/profpipe/internal/ingest"
)

func Detect([]byte, bool) ingest.Confidence { return ingest.No }

func Read(*ingest.Job) error { return errors.ErrUnsupported }
