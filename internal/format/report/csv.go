package report

import (
	"encoding/csv"
	"strconv"

	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/ranking"
)

// WriteCSV writes the rows of the report, those of all events in one table.
func (o Options) WriteCSV(j *render.Job) error {
	r, err := rank(j, o)
	if err != nil {
		return err
	}
	defer r.rows.Close()
	out := csv.NewWriter(j.Out)
	record := []string{"event", "unit", "self", "total", "self_percent", "total_percent", "samples"}
	for _, field := range r.fields.all() {
		record = append(record, safetext.CSVCell(string(field)))
	}
	if err := out.Write(record); err != nil {
		return err
	}
	err = r.each(ranking.LimitOf(j.Top, nil, 0), func(v *row) error {
		group, samples := r.groups[v.group], ""
		if v.samples.Known {
			samples = strconv.FormatUint(v.samples.Value, 10)
		}
		record = append(record[:0], safetext.CSVCell(group.Event.Name), safetext.CSVCell(j.Measure.Unit(group)))
		record = append(record, v.self.String(), v.total.String())
		record = append(record, percentage(v.self, v.whole), percentage(v.total, v.whole), samples)
		for _, cell := range v.cells {
			record = append(record, safetext.CSVCell(cell))
		}
		return out.Write(record)
	})
	if err != nil {
		return err
	}
	out.Flush()
	return out.Error()
}
