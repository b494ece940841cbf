// Package ranking orders the rows of a table by their costs, within a memory budget, and applies --top.
package ranking

import (
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/profile/texttable"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/spill/sortkey"
	"github.com/profpipe/profpipe/wire"
)

// Table holds rows in sections, such as one for each event. Sections come in the order
// of their keys, and rows by their costs, the largest first, and then by their keys.
type Table struct {
	// The paths of rows are (section, costs and key). Before them, (section) has its whole and its number of rows.
	rows *spill.Tally
	key  sortkey.Key
}

// Row is a row of a [Table].
type Row struct {
	// Before, lowest first, counts for more than the costs. It puts a table in time order.
	Before int64
	Costs  [2]wire.Weight
	Key    string
	Totals spill.Totals
}

// Section describes a part of a [Table].
type Section struct {
	Key  string
	Rows int
	// Whole is what shares are of. It adds magnitudes, since in a difference gains and losses must not cancel.
	Whole wire.Weight
}

// New returns an empty Table that keeps about budget bytes in memory. Close it.
func New(budget spill.Bytes) *Table { return &Table{rows: spill.NewTally(budget)} }

// Close frees the Table's memory and file.
func (t *Table) Close() { t.rows.Close() }

// Add adds a row, whose key no other in the section has. part is what it adds to the section's whole.
func (t *Table) Add(section string, row Row, part wire.Weight) error {
	if err := t.rows.AddStrings(spill.Totals{Weight: part.Abs(), Count: 1}, section); err != nil {
		return err
	}
	row.code(t.key.Start())
	return t.rows.AddStrings(row.Totals, section, string(t.key.Bytes()))
}

func (r *Row) code(k *sortkey.Key) {
	sortkey.Signed(k, &r.Before)
	sortkey.Descending(k, &r.Costs[0])
	sortkey.Descending(k, &r.Costs[1])
	sortkey.Rest(k, &r.Key)
}

// Each visits the rows that limit shows, each with its place in its section, from 0. The arguments are reused.
func (t *Table) Each(limit Limit, visit func(section *Section, place int, row *Row) error) error {
	var section Section
	var row Row
	place := 0
	return t.rows.Each(func(path []string, _ int, totals spill.Totals) error {
		if len(path) == 1 {
			section, place = Section{Key: path[0], Rows: int(totals.Count), Whole: totals.Weight}, 0
			return nil
		}
		if place == limit.Shown(section.Rows) {
			return nil
		}
		row.code(sortkey.Read(path[1]))
		row.Totals = totals
		place++
		return visit(&section, place-1, &row)
	})
}

// Limit is how many rows of a section to show. The zero value shows all.
type Limit struct {
	rows      int
	byDefault bool
}

// LimitOf returns the limit for a value of --top: 0 if it was not given, and negative for all. By default
// a terminal gets a screenful, so that the first rows stay in sight, and any other output gets all.
func LimitOf(top int, terminal *texttable.Terminal, screenful int) Limit {
	if top == 0 && terminal != nil {
		return Limit{screenful, true}
	}
	return Limit{rows: max(top, 0)}
}

// Shown returns how many of so many rows are shown.
func (l Limit) Shown(rows int) int {
	if l.rows == 0 {
		return rows
	}
	return min(rows, l.rows)
}

// Note returns a line about the rows that were left out without the user's asking, or "" if none was.
func (l Limit) Note(rows int) string {
	if more := rows - l.Shown(rows); l.byDefault && more > 0 {
		return diag.Count(more, "row") + " more; --top 0 shows all"
	}
	return ""
}
