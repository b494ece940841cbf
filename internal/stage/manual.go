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

func writeMarkdown(b *strings.Builder, c *Command, flags []option.Flag) {
	fmt.Fprintf(b, "## %s\n\n    %s [flags] %s\n\n%s\n\n```sh\n", c.Name, c.Name, c.Arguments, c.Description)
	for _, e := range c.Examples {
		fmt.Fprintf(b, "# %s\n%s\n", e.Does, e.Line)
	}
	b.WriteString("```\n")
	cell := strings.NewReplacer("|", `\|`)
	for _, group := range groupsOf(flags) {
		fmt.Fprintf(b, "\n| %s | Meaning |\n|---|---|\n", group.Heading)
		for _, f := range group.Flags {
			fmt.Fprintf(b, "| `%s` | %s |\n", cell.Replace(synopsis(f)), cell.Replace(f.Usage))
		}
	}
}

func writeMan(b *strings.Builder, c *Command, flags []option.Flag) {
	escaper := strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "^", `\(ha`, "~", `\(ti`, "`", "")
	roff := func(text string) string { return `\&` + escaper.Replace(strings.Join(strings.Fields(text), " ")) }
	fmt.Fprintf(b, ".TH %s 1 \"\" profpipe \"User Commands\"\n.SH NAME\n%s \\- %s\n",
		strings.ToUpper(c.Name), escaper.Replace(c.Name), roff(c.Summary))
	fmt.Fprintf(b, ".SH SYNOPSIS\n.B %s\n%s\n.SH DESCRIPTION\n",
		escaper.Replace(c.Name), roff("[flags] "+c.Arguments))
	for _, paragraph := range paragraphs(c.Description) {
		fmt.Fprintf(b, ".PP\n%s\n", roff(paragraph))
	}
	b.WriteString(".SH OPTIONS\n")
	for _, group := range groupsOf(flags) {
		fmt.Fprintf(b, ".SS %s\n", roff(group.Heading))
		for _, f := range group.Flags {
			fmt.Fprintf(b, ".TP\n\\fB%s\\fR\n%s\n", roff(synopsis(f)), roff(f.Usage))
		}
	}
	b.WriteString(".SH EXAMPLES\n")
	for _, e := range c.Examples {
		fmt.Fprintf(b, ".PP\n%s\n.IP\n.EX\n%s\n.EE\n", roff(e.Does), roff(e.Line))
	}
	b.WriteString(".SH EXIT STATUS\n" +
		"0 done; 1 failed; 2 wrong usage; 3 prof\\-cmp found a regression; 130 interrupted.\n" +
		".SH SEE ALSO\nprof\\-read(1), prof\\-filter(1), prof\\-sym(1), prof\\-agg(1), prof\\-write(1), " +
		"prof\\-cmp(1)\n")
}
