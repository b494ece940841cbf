package eventname

import (
	"regexp"
	"slices"
	"strings"
)

var (
	// corePMU matches the names that Linux gives to the counters of each kind of core:
	// Intel's hybrid parts, Arm's big and little cores, and Apple's.
	corePMU = regexp.MustCompile(`^(cpu_[a-z]+|armv\d\w*|apple_\w+_pmu)$`)
	// numberedPMU matches one of several like units outside the cores, such as uncore_imc_0.
	numberedPMU = regexp.MustCompile(`^(\w+)_\d+$`)
)

// Share is one PMU's part of an event that several may count.
type Share struct {
	PMU string
	// Whole is the name of the event that the parts add up to, such as "cycles:u".
	Whole string
	// Identity is the same for all the parts. It leaves out precision and sampling rate,
	// which may differ between kinds of core and do not change what is counted.
	Identity string
}

// AcrossPMUs describes name as one PMU's part of an event. It returns false if the name
// has no such PMU. That includes a raw "event=0x3c", whose meaning depends on the PMU.
func AcrossPMUs(name string) (Share, bool) {
	p := parse(name)
	pmu := p.pmu
	numbered := numberedPMU.FindStringSubmatch(pmu)
	switch {
	case corePMU.MatchString(pmu):
		p.pmu = ""
	case numbered != nil:
		p.pmu = numbered[1]
	default:
		return Share{}, false
	}
	whole := p.String()

	terms := slices.DeleteFunc(strings.Split(p.terms, ","), isRateTerm)
	p.terms = strings.Join(terms, ",")
	isPrecision := func(letter byte) bool { return letter == 'p' || letter == 'P' }
	modifiers := slices.DeleteFunc([]byte(p.modifiers), isPrecision)
	slices.Sort(modifiers)
	p.modifiers = string(modifiers)
	return Share{PMU: pmu, Whole: whole, Identity: p.String()}, true
}

func isRateTerm(term string) bool {
	return strings.HasPrefix(term, "period=") || strings.HasPrefix(term, "freq=")
}

// String spells a name as perf would.
func (p parts) String() string {
	switch {
	case p.pmu != "" && p.terms != "":
		return p.pmu + "/" + p.event + "," + p.terms + "/" + p.modifiers
	case p.pmu != "":
		return p.pmu + "/" + p.event + "/" + p.modifiers
	case p.terms != "":
		return p.event + "/" + p.terms + "/" + p.modifiers
	case p.modifiers != "":
		return p.event + ":" + p.modifiers
	}
	return p.event
}
