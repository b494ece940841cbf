package main

import (
	"cmp"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/profpipe/profpipe/internal/compare"
	"github.com/profpipe/profpipe/internal/compare/output"
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/option"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/internal/stage"
	"github.com/profpipe/profpipe/wire"
)

func (c *command) flags() []option.Flag {
	o := &c.options
	var formats []string
	for _, f := range output.Formats() {
		formats = append(formats, f.Name)
	}
	levels := []string{string(rowkey.Function), string(rowkey.Line), string(rowkey.DSO), string(rowkey.Comm)}
	runs := option.Grouped("What to compare",
		option.Marker("vs", "the files before this are the base's runs, and those after it the new side's", &c.divides),
		option.Events("compare the event `NAME`; the events of one unit that it matches are added up",
			&c.gather.Events),
		render.WeightOption(&c.gather.Measure, &c.gather.WeightField),
		option.Choice("by", "compare by `function|line|dso|comm` (default: function)", levels,
			func(i int) { c.gather.By = rowkey.Field(levels[i]) }),
		option.Value("alias", "say that a function was renamed, as `OLD=NEW`; may be repeated", c.addAlias),
		option.Value("idle", "count time in or under functions that match `RE` as idle; '' for none "+
			"(default: those of kernels and runtimes)", c.addIdle))
	verdict := option.Grouped("Judging and reporting",
		option.Percent("fail-above",
			"exit 3 if the total, or a function, grew significantly by more than `PCT` of the base's total",
			&o.FailAbove),
		option.Switch("absolute", "put no slowdown down to the machine, however few the runs", &o.Absolute),
		option.Switch("normalize", "compare shares of each run's busy total, for sides from different machines",
			&o.Normalize),
		option.Value("per", "divide costs by the work that one run of each side did, as `BASE,NEW`", c.setWork),
		option.Percent("cutoff", "hide a function that is below `PCT` of the busy total on both sides (default: 0.5)",
			&c.cutoff),
		option.Choice("format,f", "write `FORMAT`: "+strings.Join(formats, ", "), formats,
			func(i int) { c.format = output.Formats()[i] }))
	return slices.Concat(runs, verdict, option.Search(&c.gather.Symbols.Search))
}

func (c *command) addAlias(alias string) error {
	if len(alias) < 3 || !strings.Contains(alias[1:len(alias)-1], "=") {
		return errors.New("want OLD=NEW")
	}
	c.options.Aliases = append(c.options.Aliases, alias)
	return nil
}

func (c *command) setWork(text string) error {
	var amounts [2]float64
	parts := strings.Split(text, ",")
	for i := range amounts {
		if len(parts) == len(amounts) {
			amounts[i], _ = strconv.ParseFloat(strings.TrimSpace(parts[i]), 64)
		}
		inRange := amounts[i] >= 1e-18 && amounts[i] <= 1e18
		if !inRange {
			return errors.New("want two positive numbers, such as 5200,4700")
		}
	}
	c.options.Per = wire.Some(compare.Work{Base: amounts[0], New: amounts[1]})
	return nil
}

func (c *command) addIdle(pattern string) error {
	re, err := regexp.Compile(cmp.Or(pattern, "^$"))
	if err == nil && c.gather.Idle != nil {
		re, err = regexp.Compile("(?:" + c.gather.Idle.String() + ")|(?:" + re.String() + ")")
	}
	c.gather.Idle = re
	return err
}

// check settles what depends on several flags, and divides the arguments.
func (c *command) check(s *stage.Stage) (paths [2][]string, err error) {
	c.options.Cutoff = compare.DefaultCutoff
	if c.cutoff.Known {
		c.options.Cutoff = c.cutoff.Value
	}
	if c.format.Name == "" {
		c.format, err = output.ForPath(s.OutputPath)
		if err != nil {
			return paths, err
		}
	}
	c.options.NoVerdict = c.format.Plain && !c.options.FailAbove.Known
	at := 1
	switch {
	case c.options.Normalize && c.options.Per.Known:
		return paths, diag.Usagef("--normalize and --per are two ways to scale a run: give one")
	case slices.Contains(s.Args[slices.Index(s.Args, "-")+1:], "-"):
		return paths, diag.Usagef("stdin can be read only once")
	case len(c.divides) > 1:
		return paths, diag.Usagef("--vs may be given once")
	case len(c.divides) == 1:
		at = c.divides[0]
	case len(s.Args) != 2:
		return paths, diag.Usagef("want two files, BASE and NEW, or the runs of each side with --vs between them; "+
			"got %s", diag.Count(len(s.Args), "file"))
	}
	if at == 0 || at == len(s.Args) {
		return paths, diag.Usagef("--vs needs at least one file before it, and one after")
	}
	return [2][]string{s.Args[:at], s.Args[at:]}, nil
}
