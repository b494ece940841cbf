package stage

import (
	"fmt"
	"strings"

	"github.com/profpipe/profpipe/internal/format/option"
)

// The completions are static, so pressing Tab never runs a command.

func writeBashCompletion(b *strings.Builder, c *Command, flags []option.Flag) {
	function := "_" + strings.ReplaceAll(c.Name, "-", "_")
	fmt.Fprintf(b, "%s() {\n  local words=\n  case $3 in\n", function)
	var names []string
	for _, f := range flags {
		names = append(names, "--"+f.Name())
		if f.Choices != nil {
			fmt.Fprintf(b, "    %s) words='%s' ;;\n", strings.Join(spellings(f), "|"), strings.Join(f.Choices, " "))
		}
	}
	fmt.Fprintf(b, "    *) [[ $2 == -* ]] && words='%s' ;;\n  esac\n", strings.Join(names, " "))
	fmt.Fprintf(b, "  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n}\ncomplete -o default -F %s %s\n",
		function, c.Name)
}

func writeZshCompletion(b *strings.Builder, c *Command, flags []option.Flag) {
	escape := strings.NewReplacer("'", `'\''`, "[", `\[`, "]", `\]`, ":", `\:`, `\`, `\\`).Replace
	fmt.Fprintf(b, "#compdef %s\n_arguments \\\n", c.Name)
	for _, f := range flags {
		value := ""
		if f.Choices != nil {
			value = fmt.Sprintf(":%s:(%s)", escape(valueName(f)), strings.Join(f.Choices, " "))
		} else if !f.IsSwitch {
			value = fmt.Sprintf(":%s:_files", escape(valueName(f)))
		}
		for _, spelling := range spellings(f) {
			fmt.Fprintf(b, "  '*%s[%s]%s' \\\n", spelling, escape(plainUsage(f)), value)
		}
	}
	b.WriteString("  '*:file:_files'\n")
}

func writeFishCompletion(b *strings.Builder, c *Command, flags []option.Flag) {
	escape := strings.NewReplacer("'", `\'`, `\`, `\\`).Replace
	for _, f := range flags {
		fmt.Fprintf(b, "complete -c %s -l %s", c.Name, f.Name())
		if len(f.Names) > 1 {
			b.WriteString(" -s " + f.Names[1])
		}
		if f.Choices != nil {
			fmt.Fprintf(b, " -x -a '%s'", strings.Join(f.Choices, " "))
		} else if !f.IsSwitch {
			b.WriteString(" -r")
		}
		fmt.Fprintf(b, " -d '%s'\n", escape(plainUsage(f)))
	}
}
