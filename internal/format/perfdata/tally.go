package perfdata

import (
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/perfdata/perffile"
	"github.com/profpipe/profpipe/wire"
)

// tally counts the records that give no sample: those that say that some are missing, and those of no use.
type tally struct {
	job       *ingest.Job
	recording *perffile.Recording

	// A full buffer's losses are announced when it has room again, and since
	// Linux 6.0 perf adds their total at the end, with those that never were.
	announced, total wire.Account
	hardwareTrace    bool
	counts           bool // of perf stat
	unknown          uint64
	firstUnknown     perffile.Record
	// unused counts the records of each known type that nothing acts on.
	unused [128]uint64
}

func (t *tally) note(rec *perffile.Record) {
	switch rec.Type {
	case perffile.TypeLost, perffile.TypeLostSamples:
		count, whole := t.recording.Lost(rec)
		switch lost := (wire.Account{Lost: count}); {
		case !whole:
			t.recording.Malformed(rec)
		case rec.Type == perffile.TypeLost:
			t.announced.Add(lost)
		case t.recording.Time(rec, t.recording.Owner(rec)) == 0:
			t.total.Add(lost)
		default: // dropped by the hardware, and in neither sum
			t.job.Account.Add(lost)
		}
	case perffile.TypeAuxtrace:
		t.hardwareTrace = true
		t.noteUnused(rec)
	case perffile.TypeStat:
		t.counts = true
		t.noteUnused(rec)
	default:
		if rec.Type < perffile.TypeAttr || !rec.Type.Known() { // perf's own records describe the recording
			t.noteUnused(rec)
		}
	}
}

func (t *tally) noteUnused(rec *perffile.Record) {
	if rec.Type.Known() {
		t.unused[rec.Type]++
		return
	}
	if t.unknown == 0 {
		t.firstUnknown = perffile.Record{Type: rec.Type, Offset: rec.Offset}
	}
	t.unknown++
}

// listUnused leaves notes for --format info.
func (t *tally) listUnused(source wire.SourceID) {
	var list []string
	for kind, count := range t.unused {
		if count > 0 {
			list = append(list, diag.Count(count, "record")+" of type "+perffile.Type(kind).String())
		}
	}
	if t.unknown > 0 {
		list = append(list, diag.Count(t.unknown, "record")+" of unknown type")
	}
	for _, text := range append(list, t.recording.Unused()...) {
		t.job.Out.AddNote(source, wire.Note{Topic: wire.NoteUnused, Text: text})
	}
}

func (t *tally) report() {
	j := t.job
	j.Account.Add(wire.Account{Lost: max(t.announced.Lost, t.total.Lost)})
	if t.hardwareTrace {
		j.Log.Repeatf("%s: skipped a hardware trace (Intel PT, CoreSight ETM or Arm SPE); to turn it into samples, "+
			"run perf inject --itrace=i100usg --strip -i FILE -o decoded.data, "+
			"or pipe in perf script --itrace=i100usg", j.Name)
	}
	if t.counts {
		j.Log.Repeatf("%s: skipped the counts of perf stat record, which are not samples; perf stat report shows them",
			j.Name)
	}
	if t.unknown > 0 {
		j.Log.Repeatf("%s: skipped %s of unknown type, the first of type %d at byte %d; prof-read --dump lists them",
			j.Name, diag.Count(t.unknown, "record"), uint32(t.firstUnknown.Type), t.firstUnknown.Offset)
	}
}
