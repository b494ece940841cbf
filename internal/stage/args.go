package stage

import (
	"slices"
	"strconv"
	"strings"

	"github.com/profpipe/profpipe/internal/diag"
)

// reorder moves the arguments to s.Args, and returns the flags, each as
// --long=value. The library would take flags after an argument for arguments,
// and knows neither -oFILE nor a flag spelt in two ways.
func (s *Stage) reorder(flags []Flag, args []string) ([]string, error) {
	var ordered []string
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "--" {
			s.Args = append(s.Args, args[i+1:]...)
			break
		}
		if len(arg) < 2 || arg[0] != '-' {
			s.Args = append(s.Args, arg)
			continue
		}
		f, value, hasValue, err := findFlag(flags, arg)
		switch {
		case err != nil:
			return nil, err
		case f.marker:
			if ordered = append(ordered, "--"+f.name()+"="+strconv.Itoa(len(s.Args))); hasValue {
				s.Args = append(s.Args, value)
			}
			continue
		case hasValue:
		case f.isSwitch:
			value = "true"
		case i+1 == len(args):
			return nil, diag.Usagef("%s needs a value", arg)
		default:
			i++
			value = args[i]
		}
		ordered, s.flagsGiven = append(ordered, "--"+f.name()+"="+value), append(s.flagsGiven, f.name())
	}
	return ordered, nil
}

func findFlag(flags []Flag, arg string) (f Flag, value string, hasValue bool, err error) {
	name, value, hasValue := strings.Cut(strings.TrimPrefix(arg[1:], "-"), "=")
	for _, f := range flags {
		if slices.Contains(f.names, name) {
			return f, value, hasValue, nil
		}
	}
	for _, f := range flags {
		if !f.isSwitch && slices.Contains(f.names, arg[1:2]) {
			return f, arg[2:], true, nil
		}
	}
	for _, f := range flags {
		if len(name) > 2 && f.usage != "" && (strings.HasPrefix(f.name(), name) || strings.HasPrefix(name, f.name())) {
			return f, "", false, diag.Usagef("unknown flag %s; did you mean --%s?", arg, f.name())
		}
	}
	return f, "", false, diag.Usagef("unknown flag %s", arg)
}

// Given reports whether the flag with this long name is on the command line.
func (s *Stage) Given(name string) bool { return slices.Contains(s.flagsGiven, name) }
