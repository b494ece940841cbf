package filter

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/profpipe/profpipe/wire"
)

// Options says which rows pass, and how they change. A row must meet every
// criterion that is set, in any one of its values.
type Options struct {
	PIDs, TIDs Numbers
	Children   bool // PIDs also selects their descendants
	CPUs       Numbers
	Comms      Patterns
	Events     []string
	Modes      Modes    // of the sampled frame
	Objects    Patterns // of the sampled frame
	Labels     LabelTests
	Fields     FieldTests
	Times      Times
	Focus      Patterns
	Ignore     Patterns
	Invert     bool // pass the rows that the above would not
	Head       wire.Opt[int]

	// Stacks are rewritten after they are selected, in the order of these fields.
	Hide, ShowFrom, PruneFrom Patterns
	Renames                   Renames
	CollapseRecursion         bool
	MaxDepth                  int // 0 for no limit

	EventRenames Renames
}

type interval[T ~int64] struct{ first, last T }

func within[T ~int64](intervals []interval[T], v T) bool {
	return slices.ContainsFunc(intervals, func(i interval[T]) bool { return i.first <= v && v <= i.last })
}

// Numbers is a set of IDs.
type Numbers []interval[int64]

// Add adds a list such as "0-3,8". Spaces divide it too, as in pgrep's output.
func (n *Numbers) Add(list string) error {
	items := strings.Fields(strings.ReplaceAll(list, ",", " "))
	if len(items) == 0 {
		return errors.New("the list is empty")
	}
	for _, item := range items {
		from, to := item, item
		if dash := strings.LastIndexByte(item, '-'); dash > 0 { // -1 is an ID
			from, to = item[:dash], item[dash+1:]
		}
		first, err1 := strconv.ParseInt(from, 10, 64)
		last, err2 := strconv.ParseInt(to, 10, 64)
		if err1 != nil || err2 != nil || first > last {
			return fmt.Errorf("%q is neither a number nor a range such as 0-3", item)
		}
		*n = append(*n, interval[int64]{first, last})
	}
	return nil
}

// Modes is a set of privilege levels.
type Modes []wire.Mode

// Add adds a list such as "user,guest".
func (m *Modes) Add(list string) error {
	for name := range strings.SplitSeq(list, ",") {
		name = strings.TrimSpace(name)
		before := len(*m)
		for mode := wire.ModeUser; mode <= wire.ModeGuestKernel; mode++ {
			if name == mode.String() || strings.HasPrefix(mode.String(), name+"-") {
				*m = append(*m, mode)
			}
		}
		if len(*m) == before {
			return fmt.Errorf("%q is not one of user, kernel, hypervisor, guest", name)
		}
	}
	return nil
}

// Patterns is a list of regular expressions.
type Patterns []*regexp.Regexp

// Add adds an expression.
func (p *Patterns) Add(expression string) error {
	re, err := regexp.Compile(expression)
	if err != nil {
		return fmt.Errorf(`%w; put \Q before text that is to match as it stands`, err)
	}
	*p = append(*p, re)
	return nil
}

func (p Patterns) match(text string) bool {
	return slices.ContainsFunc(p, func(re *regexp.Regexp) bool { return re.MatchString(text) })
}

// Renames is a list of replacements, each applied to the result of the last.
type Renames struct {
	from Patterns
	to   []string
}

// Add adds a rule "RE=>TEXT", in whose TEXT ${1} stands for the first group.
func (r *Renames) Add(rule string) error {
	expression, text, ok := strings.Cut(rule, "=>")
	if !ok || expression == "" {
		return errors.New("want 'RE=>TEXT', in quotes so that the shell leaves > alone")
	}
	if err := r.from.Add(expression); err != nil {
		return err
	}
	r.to = append(r.to, text)
	return checkGroups(r.from[len(r.from)-1], text)
}

// checkGroups refuses a reference that the library would expand to nothing, as it does $1x.
func checkGroups(re *regexp.Regexp, text string) error {
	for _, reference := range regexp.MustCompile(`\$(?:\$|\{(\w+)\}|(\w+))`).FindAllStringSubmatch(text, -1) {
		name := reference[1] + reference[2]
		number, err := strconv.Atoi(name)
		isGroup := err == nil && number <= re.NumSubexp() || re.SubexpIndex(name) >= 0
		if name != "" && !isGroup {
			return fmt.Errorf("the expression has no group %s; write ${1} for the first, and $$ for a dollar",
				reference[0])
		}
	}
	return nil
}

func (r *Renames) apply(name string) string {
	for i, re := range r.from {
		name = re.ReplaceAllString(name, r.to[i])
	}
	return name
}
