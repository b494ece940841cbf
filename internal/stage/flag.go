package stage

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/machine/object"
	"github.com/profpipe/profpipe/wire"
)

// Flag is a command-line flag. Every use of it calls set with the text as
// typed, so the library never splits at commas, trims spaces or reads octal.
type Flag struct {
	names    []string // the long one first
	usage    string   // with the value's name in backquotes
	isSwitch bool
	marker   bool
	choices  []string
	set      func(string) error
}

func (f Flag) name() string { return f.names[0] }

// Value returns a flag that takes a value. names is "long" or "long,s".
func Value(names, usage string, set func(string) error) Flag {
	return Flag{names: strings.Split(names, ","), usage: usage, set: set}
}

// Switch returns a flag that takes no value.
func Switch(names, usage string, on *bool) Flag {
	f := Value(names, usage, func(text string) (err error) {
		if *on, err = strconv.ParseBool(text); err != nil {
			return errors.New("this flag takes no value")
		}
		return nil
	})
	f.isSwitch = true
	return f
}

// Marker returns a flag that divides the arguments, as --vs does. It appends to
// at the number of arguments before it.
func Marker(name, usage string, at *[]int) Flag {
	f := Value(name, usage, func(text string) error {
		n, err := strconv.Atoi(text)
		*at = append(*at, n)
		return err
	})
	f.isSwitch, f.marker = true, true
	return f
}

// Text returns a flag whose last value is kept.
func Text(names, usage string, value *string) Flag {
	return Value(names, usage, func(text string) error {
		*value = text
		return nil
	})
}

// Texts returns a flag whose values are all kept, whole.
func Texts(names, usage string, values *[]string) Flag {
	return Value(names, usage, func(text string) error {
		*values = append(*values, text)
		return nil
	})
}

// Int returns a flag for a decimal number from low to high.
func Int(names, usage string, low, high int, value *int) Flag {
	return Value(names, usage, func(text string) (err error) {
		if *value, err = strconv.Atoi(strings.TrimSpace(text)); err == nil && *value >= low && *value <= high {
			return nil
		}
		if high == math.MaxInt {
			return fmt.Errorf("want a whole number, at least %d", low)
		}
		return fmt.Errorf("want a whole number from %d to %d", low, high)
	})
}

// Choice returns a flag that takes one of the given words, and passes on its index.
func Choice(names, usage string, choices []string, chosen func(index int)) Flag {
	f := Value(names, usage, func(text string) error {
		i := slices.Index(choices, text)
		if i < 0 {
			return fmt.Errorf("want one of %s", strings.Join(choices, ", "))
		}
		chosen(i)
		return nil
	})
	f.choices = choices
	return f
}

// Percent returns a flag for a percentage, with or without its sign, which it stores as a fraction.
func Percent(names, usage string, fraction *wire.Opt[float64]) Flag {
	return Value(names, usage, func(text string) error {
		v, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(strings.TrimSpace(text), "%")), 64)
		if err != nil || v < 0 || math.IsNaN(v) || math.IsInf(v, 0) {
			return errors.New("want a percentage, such as 0.5 or 3%")
		}
		*fraction = wire.Some(v / 100)
		return nil
	})
}

// Duration returns a flag for a positive length of time.
func Duration(names, usage string, value *wire.Nanos) Flag {
	return Value(names, usage, func(text string) error {
		d, err := time.ParseDuration(strings.TrimSpace(text))
		if err != nil || d <= 0 {
			return errors.New("want a positive time with its unit, such as 10ms or 1.5s")
		}
		*value = wire.Nanos(d)
		return nil
	})
}

// Events returns the --event flag. Its value is a list, though the commas of
// a name such as cpu/event=0x3c,umask=0/ divide nothing.
func Events(usage string, patterns *[]string) Flag {
	return Value("event,e", usage, func(text string) error {
		name := ""
		for part := range strings.SplitSeq(text, ",") {
			if name += part; strings.Count(name, "/")%2 == 1 {
				name += ","
				continue
			}
			if name = strings.TrimSpace(name); name == "" {
				return errors.New("an event's name is empty")
			}
			*patterns, name = append(*patterns, name), ""
		}
		if name != "" {
			*patterns = append(*patterns, strings.TrimSuffix(name, ","))
		}
		return nil
	})
}

// Labels returns a flag whose values are key=value.
func Labels(usage string, labels *[]wire.Label) Flag {
	return Value("label", usage, func(text string) error {
		key, value, ok := strings.Cut(text, "=")
		if !ok || key == "" {
			return errors.New("want KEY=VALUE")
		}
		*labels = append(*labels, wire.Label{Key: key, Text: value})
		return nil
	})
}

// SearchFlags returns the flags that say where a recording's objects are.
func SearchFlags(o *object.Options) []Flag {
	return []Flag{
		Texts("binary", "use `FILE` for the object with its build ID, or else its name; may be repeated", &o.Binaries),
		Text("symfs", "look for objects under `DIR`, a copy of the recorded machine's root", &o.Symfs),
		Texts("debug-dir", "look for separate debug files in `DIR`; may be repeated", &o.DebugDirs),
		Text("kallsyms", "name kernel frames from `FILE`, a copy of the recorded /proc/kallsyms", &o.Kallsyms),
		Text("vmlinux", "name kernel frames from the kernel image `FILE`", &o.Vmlinux),
	}
}

// flagValue adapts a Flag to the library, and keeps its error, which the library would reword.
type flagValue struct {
	Flag
	invalid *error
}

func (v flagValue) String() string { return "" }

func (v flagValue) Set(text string) error {
	err := v.set(text)
	if err != nil {
		*v.invalid = diag.Usagef("--%s %q: %w", v.name(), text, err)
	}
	return err
}
