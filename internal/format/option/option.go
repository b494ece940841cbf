// Package option declares command-line flags, for the commands and for the formats that have flags of their own.
package option

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/profpipe/profpipe/wire"
)

// Flag is a command-line flag. Every use of it calls set with the text as
// typed, so the library never splits at commas, trims spaces or reads octal.
type Flag struct {
	Names    []string // the long one first
	Usage    string   // with the value's name in backquotes
	IsSwitch bool
	IsMarker bool
	Choices  []string
	Set      func(string) error
	// Group is the heading under which help lists it; see [Grouped].
	Group string
}

// Name returns the flag's long name.
func (f Flag) Name() string { return f.Names[0] }

// SameName reports whether two flags have one long name.
func (f Flag) SameName(other Flag) bool { return f.Name() == other.Name() }

// Grouped returns flags, which help will list under a heading. Those that have one keep it.
func Grouped(heading string, flags ...Flag) []Flag {
	for i := range flags {
		flags[i].Group = cmp.Or(flags[i].Group, heading)
	}
	return flags
}

// Then returns f, made to call after whenever it has been set.
func (f Flag) Then(after func()) Flag {
	set := f.Set
	f.Set = func(text string) error {
		err := set(text)
		after()
		return err
	}
	return f
}

// Value returns a flag that takes a value. names is "long" or "long,s".
func Value(names, usage string, set func(string) error) Flag {
	return Flag{Names: strings.Split(names, ","), Usage: usage, Set: set}
}

// Switch returns a flag that takes no value.
func Switch(names, usage string, on *bool) Flag {
	f := Value(names, usage, func(text string) (err error) {
		*on, err = strconv.ParseBool(text)
		if err != nil {
			return errors.New("this flag takes no value")
		}
		return nil
	})
	f.IsSwitch = true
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
	f.IsSwitch, f.IsMarker = true, true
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
		*value, err = strconv.Atoi(strings.TrimSpace(text))
		if err == nil && *value >= low && *value <= high {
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
	f.Choices = choices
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
			name += part
			if strings.Count(name, "/")%2 == 1 {
				name += ","
				continue
			}
			name = strings.TrimSpace(name)
			if name == "" {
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

// Period is the flag of the readers whose input does not state its timer's interval.
func Period(value *wire.Nanos) Flag {
	return Duration("period",
		"the timer's interval, as a `TIME` such as 10ms, for dprof, prfpr and stack dumps, which lack it", value)
}
