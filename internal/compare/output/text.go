package output

import (
	"fmt"
	"slices"

	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/internal/profile/texttable"
)

func writeText(j *Job) error {
	r := plainReport(j.Result)
	texttable.Write(j.Out, j.Terminal, []texttable.Column{
		{Title: safetext.Line(r.title())},
		{Title: "Base", Right: true}, {Title: "New", Right: true}, {Title: "New/base", Right: true},
	}, r.summary())
	j.Out.WriteByte('\n')
	for i, f := range r.findings() {
		style := texttable.Plain
		if i == 0 && j.Regressed {
			style = texttable.Red
		}
		fmt.Fprintf(j.Out, "%-17s%s\n", f.label+":", style.Apply(safetext.Line(f.text), j.Terminal))
	}
	for _, t := range r.tables() {
		fmt.Fprintf(j.Out, "\n%s\n", texttable.Bold.Apply(t.title, j.Terminal))
		writeTextTable(j, t, r.nameTitle())
	}
	fmt.Fprintf(j.Out, "\n%s\n", texttable.Faint.Apply(r.legend(), j.Terminal))
	return nil
}

func writeTextTable(j *Job, t table, nameTitle string) {
	var columns []texttable.Column
	for _, title := range t.columns {
		columns = append(columns, texttable.Column{Title: title, Right: true})
	}
	columns = append(columns, texttable.Column{Title: "Real?"}, texttable.Column{Title: nameTitle, Shrink: true})
	layout := texttable.NewLayout(j.Terminal, columns...)
	cells := func(row tableRow) []string { return slices.Concat(row.numbers, []string{row.mark, row.name}) }
	for _, row := range t.rows {
		layout.Measure(cells(row))
	}
	layout.WriteTitles(j.Out)
	styles := map[string]texttable.Style{j.Words().More: texttable.Red, j.Words().Less: texttable.Green}
	for _, row := range t.rows {
		layout.WriteRow(j.Out, cells(row), slices.Repeat([]texttable.Style{styles[row.mark]}, len(columns))...)
	}
}
