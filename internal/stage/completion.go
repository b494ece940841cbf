package stage

import (
	"fmt"
	"strings"
)

// The completions are static, so pressing Tab never runs a command.

func writeBashCompletion(b *strings.Builder, c *Command, flags []Flag) {
	function := "_" + strings.ReplaceAll(c.Name, "-", "_")
	fmt.Fprintf(b, "%s() {\n  local words=\n  case $3 in\n", function)
	var names []string
	for _, f := range flags {
		names = append(names, "--"+f.name())
		if f.choices != nil {
			fmt.Fprintf(b, "    %s) words='%s' ;;\n", strings.Join(f.spellings(), "|"), strings.Join(f.choices, " "))
		}
	}
	fmt.Fprintf(b, "    *) [[ $2 == -* ]] && words='%s' ;;\n  esac\n", strings.Join(names, " "))
	fmt.Fprintf(b, "  mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n}\ncomplete -o default -F %s %s\n", function, c.Name)
}

func writeZshCompletion(b *strings.Builder, c *Command, flags []Flag) {
	escape := strings.NewReplacer("'", `'\''`, "[", `\[`, "]", `\]`, ":", `\:`, `\`, `\\`).Replace
	fmt.Fprintf(b, "#compdef %s\n_arguments \\\n", c.Name)
	for _, f := range flags {
		value := ""
		if f.choices != nil {
			value = fmt.Sprintf(":%s:(%s)", escape(f.valueName()), strings.Join(f.choices, " "))
		} else if !f.isSwitch {
			value = fmt.Sprintf(":%s:_files", escape(f.valueName()))
		}
		for _, spelling := range f.spellings() {
			fmt.Fprintf(b, "  '*%s[%s]%s' \\\n", spelling, escape(f.plainUsage()), value)
		}
	}
	b.WriteString("  '*:file:_files'\n")
}

func writeFishCompletion(b *strings.Builder, c *Command, flags []Flag) {
	escape := strings.NewReplacer("'", `\'`, `\`, `\\`).Replace
	for _, f := range flags {
		fmt.Fprintf(b, "complete -c %s -l %s", c.Name, f.name())
		if len(f.names) > 1 {
			b.WriteString(" -s " + f.names[1])
		}
		if f.choices != nil {
			fmt.Fprintf(b, " -x -a '%s'", strings.Join(f.choices, " "))
		} else if !f.isSwitch {
			b.WriteString(" -r")
		}
		fmt.Fprintf(b, " -d '%s'\n", escape(f.plainUsage()))
	}
}
