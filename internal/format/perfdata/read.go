// Package perfdata reads what perf record writes: files, pipes and folders.
//
// Package perffile divides the input into records, timeorder sorts them, and
// this package replays them on a [process.Machine] and writes the samples.
package perfdata

import (
	"io"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/perfdata/perffile"
)

// Detect goes by the magic number.
func Detect(head []byte, _ bool) ingest.Confidence {
	if perffile.Starts(head) {
		return ingest.Sure
	}
	return ingest.No
}

// Read reads each recording in the input, and writes its samples in the order of their times.
func Read(j *ingest.Job) error {
	var current *sorter
	watch := func(r io.Reader) io.Reader {
		return watchIdle(r, j.Waiting, func() error {
			if current == nil {
				return nil
			}
			return current.idle()
		})
	}
	begun := false
	return perffile.Each(j, watch, func(recording *perffile.Recording) error {
		if begun {
			if err := j.End(); err != nil {
				return err
			}
		}
		begun = true
		r := newReplay(j, recording)
		defer r.close()
		current = newSorter(r)
		defer func() {
			current.close()
			current = nil
		}()
		if err := recording.Records(current.add); err != nil {
			return err
		}
		if err := current.finish(); err != nil {
			return err
		}
		return r.finish()
	})
}
