package output

import (
	"encoding/csv"
	"slices"
	"strconv"

	"github.com/profpipe/profpipe/internal/diag/safetext"
)

func writeCSV(j *Job) error {
	titles := []string{"function"}
	ofChange := []string{"base", "new", "change", "low", "high", "share", "tested_change", "p", "significant"}
	for _, prefix := range []string{"", "total_"} {
		for _, title := range ofChange {
			titles = append(titles, prefix+title)
		}
	}
	out := csv.NewWriter(j.Out)
	_ = out.Write(append(titles, "regressed", "renamed_from", "unit")) // a failure lasts until Error
	for row := range rowsOf(j.Result) {
		name := []string{safetext.CSVCell(row.Function)}
		rest := []string{strconv.FormatBool(row.Regressed), safetext.CSVCell(row.RenamedFrom), safetext.CSVCell(j.Unit)}
		_ = out.Write(slices.Concat(name, row.cells(), row.Total.cells(), rest))
	}
	out.Flush()
	return out.Error()
}

func (c jsonChange) cells() []string {
	share := ""
	if c.Share != nil {
		share = c.Share.String()
	}
	return []string{
		c.Base.String(), c.New.String(), c.Change.String(), c.Interval[0].String(), c.Interval[1].String(),
		share, c.Tested.String(), strconv.FormatFloat(float64(c.P), 'g', 4, 32), strconv.FormatBool(c.Significant),
	}
}
