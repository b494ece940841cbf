package output

import (
	"fmt"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/internal/profile/texttable"
)

// GitHub refuses a comment of more than 65,536 characters, so names and tables are bounded.
const (
	longestName = 160
	mostRows    = 40
	// The warnings together get this many characters, and each at least shortestWarning.
	warningsRoom, shortestWarning = 12000, 150
)

func writeMarkdown(j *Job) error {
	quote := func(name string) string { return codeSpan(texttable.Truncate(safetext.Line(name), longestName)) }
	r := report{Result: j.Result, quote: quote, brief: true}
	fmt.Fprintf(j.Out, "### %s\n\n", r.headline())
	for _, f := range r.findings() {
		fmt.Fprintf(j.Out, "- **%s:** %s\n", f.label, f.text)
	}
	writeMarkdownWarnings(j)
	writeMarkdownTable(j, []string{r.title(), "Base", "New", "New/base"}, r.summary())
	for _, t := range r.tables() {
		fmt.Fprintf(j.Out, "\n#### %s\n", t.title)
		var rows [][]string
		shown := mostTelling(t.rows)
		for _, row := range shown {
			if row.mark != "" {
				row.mark = "**" + row.mark + "**"
			}
			rows = append(rows, slices.Concat([]string{row.name}, row.numbers, []string{row.mark}))
		}
		writeMarkdownTable(j, slices.Concat([]string{r.nameTitle()}, t.columns, []string{"Real?"}), rows)
		if left := len(t.rows) - len(shown); left > 0 {
			fmt.Fprintf(j.Out, "\nRows left out: %d. The text format has them all.\n", left)
		}
	}
	fmt.Fprintf(j.Out, "\n%s\n", r.legend())
	return nil
}

// headline gives the verdict, the cause and the change of the total, which is all that many will read.
func (r report) headline() string {
	var text string
	switch {
	case !r.Regressed:
		text = "No regression"
	case r.Causes[0].Common:
		text = "Regression in all functions alike"
	default:
		text = "Regression in " + r.quote(r.Causes[0].Function())
		if more := len(r.Causes) - 1; more > 0 {
			text += fmt.Sprintf(" and %d more", more)
		}
	}
	if r.Normalize {
		return text + ", by shares of each run"
	}
	text += ": total " + r.total()
	if r.Total.Regressed && !r.Causes[0].Common && r.Common.Low > 1 {
		text += "; " + r.allAlike()
	}
	return text
}

func writeMarkdownWarnings(j *Job) {
	shown := j.Warnings[:min(len(j.Warnings), warningsRoom/shortestWarning)]
	for _, warning := range shown {
		text := texttable.Truncate(safetext.Line(warning), warningsRoom/len(shown))
		fmt.Fprintf(j.Out, "- **Warning:** %s\n", codeSpan(text)) // it may name files
	}
	if left := len(j.Warnings) - len(shown); left > 0 {
		fmt.Fprintf(j.Out, "- Warnings left out: %d. The JSON format has them all.\n", left)
	}
}

// mostTelling keeps the significant rows first, and then the largest changes, in their order.
func mostTelling(rows []tableRow) []tableRow {
	keep, room := make([]bool, len(rows)), mostRows
	for _, significantOnly := range []bool{true, false} {
		for step := 0; step < len(rows) && room > 0; step++ {
			i := step / 2
			if step%2 == 1 {
				i = len(rows) - 1 - i
			}
			if !keep[i] && (rows[i].mark != "" || !significantOnly) {
				keep[i] = true
				room--
			}
		}
	}
	var kept []tableRow
	for i, row := range rows {
		if keep[i] {
			kept = append(kept, row)
		}
	}
	return kept
}

func writeMarkdownTable(j *Job, titles []string, rows [][]string) {
	line := func(cells []string) {
		for _, cell := range cells {
			// A table is divided before code spans are read, so they do not protect a bar.
			fmt.Fprintf(j.Out, "| %s ", strings.ReplaceAll(cell, "|", `\|`))
		}
		j.Out.WriteString("|\n")
	}
	j.Out.WriteByte('\n')
	line(titles)
	line(append([]string{":--"}, slices.Repeat([]string{"--:"}, len(titles)-1)...))
	for _, row := range rows {
		line(row)
	}
}

// codeSpan makes text literal, so that it is no markup, link, HTML or mention.
func codeSpan(text string) string {
	// A backslash would undo the escape of a bar after it.
	text = strings.ReplaceAll(text, `\|`, `\ |`)
	if !strings.Contains(text, "`") && text != "" {
		return "`" + text + "`"
	}
	fence := "``"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	return fence + " " + text + " " + fence
}
