package perffile

import (
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/ingest"
)

// Live reports whether the recording comes through a pipe, perhaps as perf makes it.
func (r *Recording) Live() bool { return r.job.At == nil && r.shared != nil }

// EachMmap reads a recording in file mode once more from its start, and passes each mapping to
// visit. It does not disturb a reading that is under way, to which it leaves the report of any damage.
func (r *Recording) EachMmap(visit func(*Mmap)) {
	if r.reopen == nil {
		return
	}
	quiet := &ingest.Job{Options: r.job.Options, Input: r.job.Input, Log: diag.Discard()}
	_ = r.reopen(quiet, func(again *Recording) error {
		return again.Records(func(rec *Record) error {
			if rec.Type != TypeMmap && rec.Type != TypeMmap2 {
				return nil
			}
			if m, whole := again.Mmap(rec); whole {
				visit(&m)
			}
			return nil
		})
	})
}

// reopenAt reads the recording that starts at an offset of the input, with a scanner of its own.
func (in *input) reopenAt(start int64, j *ingest.Job, read func(*Recording) error) error {
	again := &input{job: j, scanner: newScanner(nil), at: in.at, base: in.base, size: in.size}
	again.seek(start, in.size)
	r, err := again.open()
	if err != nil {
		return err
	}
	return read(r)
}
