// Package source writes the source code of functions, with the cost of each line.
package source

import (
	"strconv"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/listing"
	"github.com/profpipe/profpipe/internal/profile/annotate"
)

func list(p *listing.Printer, functions []*annotate.Function) error {
	for _, f := range functions {
		source := p.Source(f)
		p.Heading(f, source.Path)
		if source.Problem != nil {
			p.Problem("No source text: " + source.Problem.Error())
		}
		p.Table("Line", "Source", rowsOf(source.Lines))
	}
	return nil
}

func rowsOf(lines []annotate.Line) []listing.Row {
	var rows []listing.Row
	for _, line := range lines {
		if line.Elided > 0 {
			remark := diag.Count(uint64(line.Elided), "line") + " with no samples"
			rows = append(rows, listing.Row{Position: "...", Text: remark, IsRemark: true})
		}
		row := listing.Row{Cost: line.Cost, Position: strconv.FormatUint(uint64(line.Number), 10), Text: line.Text}
		if line.Number == 0 {
			row.Position, row.Text = "?", "(code with no line)"
		}
		rows = append(rows, row)
	}
	return rows
}
