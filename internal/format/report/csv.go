package report

import (
	"encoding/csv"
	"slices"
	"strconv"

	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/ranking"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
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
	// Every row has an event, so --by event fills that column and adds none.
	columns := r.fields.all()
	eventCell := slices.Index(columns, rowkey.Event)
	for i, field := range columns {
		if i == eventCell {
			continue
		}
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
		for i, cell := range v.cells {
			switch {
			case i == eventCell:
				record[0] = safetext.CSVCell(cell)
			case isNumericField(columns[i], cell):
				record = append(record, cell)
			default:
				record = append(record, safetext.CSVCell(cell))
			}
		}
		return out.Write(record)
	})
	if err != nil {
		return err
	}
	out.Flush()
	return out.Error()
}

// isNumericField reports whether a cell is a field's number, which a
// spreadsheet should take as one even if it is negative.
func isNumericField(column rowkey.Field, cell string) bool {
	if _, isField := column.FieldName(); !isField {
		return false
	}
	_, err := strconv.ParseInt(cell, 10, 64)
	return err == nil
}
