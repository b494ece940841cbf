package ingest

import (
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/wire"
)

// WarnOfDropped says what a later version put in a stream, and its Reader has left out.
func WarnOfDropped(log *diag.Log, r *wire.Reader) {
	if dropped := r.Dropped(); len(dropped) > 0 {
		log.Warnf("a later profpipe wrote this stream, and these parts of it were left out: %s; upgrade to keep them",
			diag.List(dropped, 10))
	}
}
