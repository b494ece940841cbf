package output

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/profpipe/profpipe/internal/compare"
	"github.com/profpipe/profpipe/internal/compare/stats"
)

// table is the rows for one kind of cost.
type table struct {
	title   string
	columns []string
	rows    []tableRow
}

type tableRow struct {
	numbers []string
	mark    string // such as "slower" or "faster", if the change is significant
	name    string
}

// tables returns that of self cost and, if there are stacks, that of total cost.
func (r report) tables() []table {
	tables := []table{r.table("Self cost", func(row compare.Row) compare.Change { return row.Self })}
	hasCallees := func(row compare.Row) bool { return row.Self.Base != row.Total.Base || row.Self.New != row.Total.New }
	if slices.ContainsFunc(r.Rows, hasCallees) {
		tables = append(tables, r.table("Total cost", func(row compare.Row) compare.Change { return row.Total }))
	}
	return tables
}

func (r report) table(title string, of func(compare.Row) compare.Change) table {
	t := table{title: title, columns: []string{"Base", "New", "Change", "±", "Of total"}}
	if r.Discount != 1 {
		t.columns = append(t.columns, "Beyond common")
	}
	rows := slices.DeleteFunc(slices.Clone(r.Rows), func(row compare.Row) bool { return !r.Shows(of(row)) })
	r.SortByIncrease(rows, of)
	for _, row := range rows {
		c := of(row)
		line := tableRow{name: r.quote(row.Name) + r.remark(row), numbers: []string{
			r.amount(c.Base), r.amount(c.New), r.signedAmount(c.Difference()),
			r.amount(c.Margin), r.share(c.Difference()),
		}}
		if r.Discount != 1 {
			line.numbers = append(line.numbers, r.share(c.Test.Change))
		}
		if c.Test.Significant() {
			line.mark = r.mark(row, c)
		}
		t.rows = append(t.rows, line)
	}
	return t
}

func (r report) mark(row compare.Row, c compare.Change) string {
	switch {
	case c.Test.Change < 0:
		return r.Words().Less
	case row.Moved > c.Test.Change/2 && !row.Regressed:
		return "moved"
	}
	return r.Words().More
}

func (r report) remark(row compare.Row) string {
	switch {
	case row.Guessed:
		return " (likely renamed from " + r.quote(row.OldName) + ")"
	case row.OldName != "":
		return " (was " + r.quote(row.OldName) + ")"
	case row.Total.Base == 0 && row.Moved > row.Total.Test.Change/2:
		return " (new; took over existing cost)"
	case row.Total.Base == 0:
		return " (new)"
	case row.Total.New == 0:
		return " (gone)"
	}
	return ""
}

func (r report) nameTitle() string {
	return cmp.Or(map[string]string{"line": "Line", "dso": "Object", "comm": "Command"}[string(r.By)], "Function")
}

// legend explains the columns that are not plain.
func (r report) legend() string {
	return fmt.Sprintf("Costs are those of the average run, and ± gives a %.0f%% interval. "+
		"Shares are of the base's busy total.", 100*(1-stats.Alpha))
}
