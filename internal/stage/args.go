package stage

import (
	"slices"
	"strconv"
	"strings"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/option"
)

// reorder moves the arguments to s.Args, and returns the flags, each as
// --long=value. The library would take flags after an argument for arguments,
// and knows neither -oFILE nor a flag spelt in two ways.
func (s *Stage) reorder(flags []option.Flag, args []string) ([]string, error) {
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
		case f.IsMarker:
			ordered = append(ordered, "--"+f.Name()+"="+strconv.Itoa(len(s.Args)))
			if hasValue {
				s.Args = append(s.Args, value)
			}
			continue
		case hasValue:
		case f.IsSwitch:
			value = "true"
		case i+1 == len(args):
			return nil, diag.Usagef("%s needs a value", arg)
		default:
			i++
			value = args[i]
		}
		ordered, s.flagsGiven = append(ordered, "--"+f.Name()+"="+value), append(s.flagsGiven, f.Name())
	}
	return ordered, nil
}

func findFlag(flags []option.Flag, arg string) (f option.Flag, value string, hasValue bool, err error) {
	name, value, hasValue := strings.Cut(strings.TrimPrefix(arg[1:], "-"), "=")
	for _, f := range flags {
		if slices.Contains(f.Names, name) {
			return f, value, hasValue, nil
		}
	}
	for _, f := range flags {
		if !f.IsSwitch && slices.Contains(f.Names, arg[1:2]) {
			return f, arg[2:], true, nil
		}
	}
	for _, f := range flags {
		alike := strings.HasPrefix(f.Name(), name) || strings.HasPrefix(name, f.Name())
		if alike && len(name) > 2 && f.Usage != "" {
			return f, "", false, diag.Usagef("unknown flag %s; did you mean --%s?", arg, f.Name())
		}
	}
	return f, "", false, diag.Usagef("unknown flag %s", arg)
}

// Given reports whether the flag with this long name is on the command line.
func (s *Stage) Given(name string) bool { return slices.Contains(s.flagsGiven, name) }
