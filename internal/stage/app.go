package stage

import (
	"cmp"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/option"
	"github.com/urfave/cli/v2"
)

// newApp declares a command to the library, which parses its flags and prints its help.
// The first flag whose value is refused leaves its error in invalid, since the library would reword it.
func newApp(c *Command, flags []option.Flag, invalid *error) *cli.App {
	app := &cli.App{
		Name: c.Name, Usage: c.Summary, ArgsUsage: c.Arguments, Description: c.Description,
		// A file may be called help, and -v is taken, so --help and --version are ordinary flags.
		HideHelp: true, HideVersion: true,
		// The library would print to stdout, which is our data channel, and exit by itself.
		OnUsageError:   func(_ *cli.Context, err error, _ bool) error { return diag.WithStatus(diag.StatusUsage, err) },
		ExitErrHandler: func(*cli.Context, error) {},
	}
	cli.HelpFlag = nil
	for _, f := range flags {
		app.Flags = append(app.Flags, cliFlag(f, invalid))
	}
	return app
}

func cliFlag(f option.Flag, invalid *error) cli.Flag {
	return &cli.GenericFlag{Name: f.Name(), Usage: f.Usage, Value: flagValue{f, invalid}}
}

// flagValue adapts a flag to the library.
type flagValue struct {
	option.Flag
	invalid *error
}

func (v flagValue) String() string { return "" }

func (v flagValue) Set(text string) error {
	err := v.Flag.Set(text)
	if err != nil {
		*v.invalid = diag.Usagef("--%s %q: %w", v.Name(), text, err)
	}
	return err
}

// flagGroup is the flags under one heading.
type flagGroup struct {
	Heading string
	Flags   []option.Flag
}

// groupsOf keeps the order of declaration, in which prof-filter applies its flags. The library would sort them.
func groupsOf(flags []option.Flag) []flagGroup {
	var groups []flagGroup
	for _, f := range flags {
		heading := cmp.Or(f.Group, "Flags")
		i := slices.IndexFunc(groups, func(g flagGroup) bool { return g.Heading == heading })
		if i < 0 {
			i = len(groups)
			groups = append(groups, flagGroup{Heading: heading})
		}
		groups[i].Flags = append(groups[i].Flags, f)
	}
	return groups
}

const helpTemplate = `{{.Name}}: {{.Summary}}

Usage: {{.Name}} [flags] {{.Arguments}}
{{range paragraphs .Description}}
{{wrap . 0}}
{{end}}
Examples:
{{range .Examples}}  # {{.Does}}
  {{.Line}}
{{end}}{{range groups}}
{{.Heading}}:
{{range .Flags}}  {{synopsis .}}
      {{wrap (usage .) 6}}
{{end}}{{end}}`

func writeHelp(b *strings.Builder, c *Command, flags []option.Flag) {
	cli.HelpPrinterCustom(b, helpTemplate, c, map[string]any{
		"wrapAt":     func() int { return 79 },
		"paragraphs": paragraphs,
		"groups":     func() []flagGroup { return groupsOf(flags) },
		"synopsis":   synopsis,
		"usage":      plainUsage,
	})
}

// paragraphs returns those of a description, each on one line.
func paragraphs(description string) (all []string) {
	for paragraph := range strings.SplitSeq(description, "\n\n") {
		all = append(all, strings.Join(strings.Fields(paragraph), " "))
	}
	return all
}
