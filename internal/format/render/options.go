package render

import (
	"cmp"
	"math"

	"github.com/profpipe/profpipe/internal/format/option"
	"github.com/profpipe/profpipe/internal/profile/branch"
	"github.com/profpipe/profpipe/internal/profile/callpath"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// Options holds the choices of the command line that several formats share. Zero values are the defaults.
type Options struct {
	Memory spill.Bytes // for all that the writer gathers

	Events      []string // patterns; see [cost.Events]
	Measure     cost.Measure
	WeightField string

	Top int // rows to show; 0 for the format's default, negative for all

	Root     callpath.Root
	MinShare wire.Opt[float64] // as a fraction of the total
	Callers  bool              // invert the tree

	Binary        string // the program that a compiler profile is for
	IgnoreBuildID bool
}

// Target returns the binary that a compiler profile is for.
func (o *Options) Target() branch.Target {
	return branch.Target{Path: o.Binary, IgnoreBuildID: o.IgnoreBuildID}
}

// Shared is a set of the flags that fill in [Options]. A format says which of them it honours.
type Shared uint8

// The shared flags.
const (
	EventFlag Shared = 1 << iota
	WeightFlag
	TopFlag
	RootFlag
	TreeFlags   // --min-share and --callers
	BinaryFlags // --binary and --ignore-build-id

	AllShared = ^Shared(0)
)

// Flags returns the flags in a set, bound to o.
func (o *Options) Flags(set Shared) []option.Flag {
	var flags []option.Flag
	add := func(member Shared, flag option.Flag) {
		if set&member != 0 {
			flags = append(flags, flag)
		}
	}
	add(EventFlag,
		option.Events("show the event `NAME`; the events of one unit that it matches are added up", &o.Events))
	add(WeightFlag, WeightOption(&o.Measure, &o.WeightField))
	add(TopFlag, option.Int("top", "show the first `N` rows; 0 shows all (default: all, but a screenful on a terminal)",
		0, math.MaxInt, &o.Top).Then(func() { o.Top = cmp.Or(o.Top, -1) }))
	add(RootFlag, option.Choice("root", "start each stack from `none|comm|pid|tid` (default: comm)",
		[]string{"comm", "none", "pid", "tid"}, func(i int) { o.Root = callpath.Root(i) }))
	add(TreeFlags, option.Percent("min-share",
		"fold frames below `PCT` of the total into their parent, in trees and flame graphs", &o.MinShare))
	add(TreeFlags, option.Switch("callers",
		"invert a tree or flame graph, so that it starts from the sampled functions", &o.Callers))
	add(BinaryFlags,
		option.Text("binary", "the program or library `FILE` that a compiler profile or a listing is for", &o.Binary))
	add(BinaryFlags, option.Switch("ignore-build-id",
		"match --binary by name, even if its build ID differs from the recorded one", &o.IgnoreBuildID))
	return flags
}

// WeightOption returns the --weight flag.
func WeightOption(measure *cost.Measure, field *string) option.Flag {
	flag := option.Value("weight", "measure samples by `period|count|field:NAME` (default: period)",
		func(text string) (err error) {
			*measure, *field, err = cost.ParseWeight(text)
			return err
		})
	flag.Choices = []string{"period", "count", "field:"}
	return flag
}
