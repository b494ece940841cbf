package perfdata

import (
	"github.com/profpipe/profpipe/internal/format/perfdata/perffile"
	"github.com/profpipe/profpipe/internal/format/tracepoint"
	"github.com/profpipe/profpipe/wire"
)

// details gives rows their fields, and the label of their cgroup.
type details struct {
	recording *perffile.Recording
	accesses  tracepoint.AccessSpeller
	cgroups   map[uint64]string // paths, by ID
	labels    *wire.Memo[uint64, wire.LabelsID]
}

// maxCgroups bounds a table from which no record ever removes an entry.
const maxCgroups = 1 << 17

func newDetails(out *wire.Writer, r *perffile.Recording) *details {
	d := &details{recording: r, cgroups: map[uint64]string{}}
	d.labels = wire.NewMemo(out.Tables(), func(id uint64) wire.LabelsID {
		return out.AddLabels([]wire.Label{{Key: "cgroup", Text: d.cgroups[id]}})
	})
	return d
}

// nameCgroup takes in a CGROUP record, and reports whether it was whole.
func (d *details) nameCgroup(rec *perffile.Record) bool {
	id, path, whole := d.recording.Cgroup(rec)
	if whole && len(d.cgroups) < maxCgroups {
		d.cgroups[id] = string(path)
		delete(d.labels.Map(), id)
	}
	return whole
}

// add adds a sample's details to its row, and reports whether they show that it was taken in an interrupt.
func (d *details) add(row *wire.Sample, e *perffile.Event, s *perffile.Sample) (inInterrupt bool) {
	if format := d.recording.Format(e); format != nil {
		row.Fields = format.Append(row.Fields, s.Payload)
		inInterrupt = format.InInterrupt(s.Payload)
	}
	if s.Access != (tracepoint.Access{}) {
		row.Fields = d.accesses.Append(row.Fields, s.Access)
	}
	if s.Cgroup != 0 && d.cgroups[s.Cgroup] != "" {
		row.Labels = d.labels.Get(s.Cgroup)
	}
	return inInterrupt
}
