package stage

import (
	"fmt"
	"os"
	"strings"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/option"
)

// writeManual prints the command's documentation in one of its forms. The
// hidden flag --manual reaches them, for the release and for docs/commands.md.
func writeManual(c *Command, flags []option.Flag, form string) error {
	forms := map[string]func(*strings.Builder, *Command, []option.Flag){
		"help": writeHelp, "markdown": writeMarkdown, "man": writeMan,
		"bash": writeBashCompletion, "zsh": writeZshCompletion, "fish": writeFishCompletion,
	}
	write := forms[form]
	if write == nil {
		return diag.Usagef("--manual takes help, markdown, man, bash, zsh or fish")
	}
	var b strings.Builder
	write(&b, c, flags)
	_, err := os.Stdout.WriteString(b.String())
	return err
}

// spellings returns the flag's names with their dashes, the short one first.
func spellings(f option.Flag) []string {
	if len(f.Names) > 1 {
		return []string{"-" + f.Names[1], "--" + f.Name()}
	}
	return []string{"--" + f.Name()}
}

func valueName(f option.Flag) string {
	_, rest, _ := strings.Cut(f.Usage, "`")
	name, _, _ := strings.Cut(rest, "`")
	return name
}

func synopsis(f option.Flag) string {
	return strings.TrimSpace(strings.Join(spellings(f), ", ") + " " + valueName(f))
}

func plainUsage(f option.Flag) string { return strings.ReplaceAll(f.Usage, "`", "") }

// wrap fills text to 80 columns, starting in the given one.
func wrap(text string, indent int) string {
	var b strings.Builder
	column := indent
	for i, word := range strings.Fields(text) {
		if i > 0 && column+len(word) >= 80 {
			b.WriteString("\n" + strings.Repeat(" ", indent))
			column = indent
		} else if i > 0 {
			b.WriteByte(' ')
			column++
		}
		b.WriteString(word)
		column += len(word)
	}
	return b.String()
}

func writeHelp(b *strings.Builder, c *Command, flags []option.Flag) {
	fmt.Fprintf(b, "%s: %s\n\nUsage: %s [flags] %s\n", c.Name, c.Summary, c.Name, c.Arguments)
	for paragraph := range strings.SplitSeq(c.Description, "\n\n") {
		fmt.Fprintf(b, "\n%s\n", wrap(paragraph, 0))
	}
	b.WriteString("\nExamples:\n")
	for _, e := range c.Examples {
		fmt.Fprintf(b, "  # %s\n  %s\n", e.Does, e.Line)
	}
	b.WriteString("\nFlags:\n")
	const indent = 26
	for _, f := range flags {
		name := "  " + synopsis(f)
		if len(name) >= indent-1 {
			b.WriteString(name + "\n")
			name = ""
		}
		fmt.Fprintf(b, "%-*s%s\n", indent, name, wrap(plainUsage(f), indent))
	}
}

func writeMarkdown(b *strings.Builder, c *Command, flags []option.Flag) {
	fmt.Fprintf(b, "## %s\n\n    %s [flags] %s\n\n%s\n\n```sh\n", c.Name, c.Name, c.Arguments, c.Description)
	for _, e := range c.Examples {
		fmt.Fprintf(b, "# %s\n%s\n", e.Does, e.Line)
	}
	b.WriteString("```\n\n| option.Flag | Meaning |\n|---|---|\n")
	cell := strings.NewReplacer("|", `\|`)
	for _, f := range flags {
		fmt.Fprintf(b, "| `%s` | %s |\n", cell.Replace(synopsis(f)), cell.Replace(f.Usage))
	}
}

func writeMan(b *strings.Builder, c *Command, flags []option.Flag) {
	escaper := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "^", `\(ha`, "~", `\(ti`, "`", "")
	roff := func(text string) string { return `\&` + escaper.Replace(strings.Join(strings.Fields(text), " ")) }
	fmt.Fprintf(b, ".TH %s 1 \"\" profpipe \"User Commands\"\n.SH NAME\n%s \\- %s\n", strings.ToUpper(c.Name), escaper.Replace(c.Name), roff(c.Summary))
	fmt.Fprintf(b, ".SH SYNOPSIS\n.B %s\n%s\n.SH DESCRIPTION\n", escaper.Replace(c.Name), roff("[flags] "+c.Arguments))
	for paragraph := range strings.SplitSeq(c.Description, "\n\n") {
		fmt.Fprintf(b, ".PP\n%s\n", roff(paragraph))
	}
	b.WriteString(".SH OPTIONS\n")
	for _, f := range flags {
		fmt.Fprintf(b, ".TP\n\\fB%s\\fR\n%s\n", roff(synopsis(f)), roff(f.Usage))
	}
	b.WriteString(".SH EXAMPLES\n")
	for _, e := range c.Examples {
		fmt.Fprintf(b, ".PP\n%s\n.IP\n.EX\n%s\n.EE\n", roff(e.Does), roff(e.Line))
	}
	b.WriteString(".SH EXIT STATUS\n0 done; 1 failed; 2 wrong usage; 3 prof\\-cmp found a regression; 130 interrupted.\n" +
		".SH SEE ALSO\nprof\\-read(1), prof\\-filter(1), prof\\-sym(1), prof\\-agg(1), prof\\-write(1), prof\\-cmp(1)\n")
}
