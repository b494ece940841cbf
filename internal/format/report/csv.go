package report

import (
	"encoding/csv"
	"strconv"

	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/internal/format/render"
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
	for _, group := range r.groups {
		whole := r.wholes[group.Key]
		record = append(record[:0], safetext.CSVCell(group.Event.Name), safetext.CSVCell(j.Measure.Unit(group)))
		err := r.each(group, j.Top, func(v *row) error {
			samples := ""
			if v.samples.Known {
				samples = strconv.FormatUint(v.samples.Value, 10)
			}
			record = append(record[:2], v.self.String(), v.total.String(), percentage(v.self, whole), percentage(v.total, whole), samples)
			for _, cell := range v.cells {
				record = append(record, safetext.CSVCell(cell))
			}
			return out.Write(record)
		})
		if err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}
