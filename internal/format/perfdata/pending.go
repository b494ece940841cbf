// Package perfdata is not written yet.
package perfdata

import (
	"errors"
	"io"

	"github.com/profpipe/profpipe/internal/ingest"
)

func Detect([]byte, bool) ingest.Confidence { return ingest.No }

func Read(*ingest.Job) error { return errors.ErrUnsupported }

func Dump(*ingest.Job, io.Writer) error { return errors.ErrUnsupported }
