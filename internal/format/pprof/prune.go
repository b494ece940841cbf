package pprof

import (
	"regexp"
	"slices"
	"strings"
)

// pruner applies a profile's drop_frames and keep_frames, with which a profiler hides its
// own functions, such as an allocator's. The cost of what is dropped goes to the caller.
// The rules are those of Profile.Prune in the pprof library.
type pruner struct{ drop, keep *regexp.Regexp }

func newPruner(h *header) (pruner, error) {
	var p pruner
	var err error
	if h.dropFrames != "" {
		p.drop, err = regexp.Compile("^(" + h.dropFrames + ")$")
	}
	if h.keepFrames != "" && p.drop != nil {
		p.keep, err = regexp.Compile("^(" + h.keepFrames + ")$")
	}
	if err != nil {
		return pruner{}, err
	}
	return p, nil
}

func (p pruner) drops(function string) bool {
	if p.drop == nil || function == "" {
		return false
	}
	// The first ABI of 64-bit PowerPC puts a dot before the name of a function's code.
	name := withoutArguments(strings.TrimPrefix(function, "."))
	return p.drop.MatchString(name) && (p.keep == nil || !p.keep.MatchString(name))
}

func withoutArguments(name string) string {
	for i := range len(name) {
		isPartOfName := strings.HasPrefix(name[i:], "(anonymous namespace)") ||
			strings.HasSuffix(name[:i], "operator") && strings.HasPrefix(name[i:], "()")
		if name[i] == '(' && !isPartOfName {
			return name[:i]
		}
	}
	return name
}

// dropping is what drop_frames does at a location.
type dropping uint8

const (
	dropNothing     dropping = iota
	dropCallees              // it matches a function that was inlined here
	dropWithCallees          // it matches the location's own function
)

// prune returns what stays of a stack, which is leaf first. Matches at the root, before
// any other frame, are kept, or there would be nothing left to charge.
func prune(stack []location) []location {
	belowOther := false
	for i, l := range slices.Backward(stack) {
		switch {
		case l.drop == dropNothing:
			belowOther = true
		case !belowOther:
		case l.drop == dropCallees:
			return stack[i:]
		default:
			return stack[i+1:]
		}
	}
	return stack
}
