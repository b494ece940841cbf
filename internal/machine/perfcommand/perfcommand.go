// Package perfcommand reads the command line of perf record, which a recording keeps as one string.
package perfcommand

import (
	"slices"
	"strings"
)

// The options of perf record that take their value from the next word, and those that
// record tasks which perf did not start. perf-record(1) lists them.
const (
	shortWithValue = "CDFGcejkmoprtu"
	longWithValue  = " affinity branch-filter call-graph cgroup clockid control count cpu delay event filter freq" +
		" max-size mmap-flush mmap-pages num-thread-synthesize off-cpu-thresh output pid proc-map-timeout realtime" +
		" setup-filter switch-max-files switch-output-event synth tid uid vmlinux "
	shortForMachine, longForMachine = "CGa", " all-cpus cgroup cpu "
	shortForTasks, longForTasks     = "ptu", " pid tid uid "
	// These may have a value, but only within their own word.
	shortWithOptionalValue = "ISz"
)

// Target is what was recorded.
type Target uint8

// The targets.
const (
	OwnProgram   Target = iota // perf started it
	RunningTasks               // as with -p
	Machine                    // as with -a
)

// Parse returns the target of a command of perf record, and the program if that is the target. Any other
// command is its own program. Where perf watched other tasks, its program, such as "sleep 10", only kept the time.
func Parse(command string) (target Target, program string) {
	words := strings.Split(command, " ")
	record := slices.Index(words, "record")
	if record < 1 || !strings.Contains(words[0], "perf") {
		return OwnProgram, command
	}
	words = words[record+1:]
	for len(words) > 0 && words[0] != "--" {
		if !isOption(words[0]) {
			return OwnProgram, strings.Join(words, " ")
		}
		target, takesNext := readOption(words[0])
		if target != OwnProgram {
			return target, ""
		}
		isFilter := words[0] == "--filter"
		words = words[1:]
		if takesNext && len(words) > 0 {
			words = words[1:]
		}
		// The spaces in a filter look like those between words, so it is taken to run up to the next option.
		if next := slices.IndexFunc(words, isOption); isFilter && next > 0 {
			words = words[next:]
		}
	}
	return OwnProgram, strings.Join(words[min(1, len(words)):], " ")
}

func isOption(word string) bool { return strings.HasPrefix(word, "-") }

func readOption(word string) (target Target, takesNext bool) {
	if long, isLong := strings.CutPrefix(word, "--"); isLong {
		name, _, hasValue := strings.Cut(long, "=")
		isIn := func(names string) bool { return strings.Contains(names, " "+name+" ") }
		switch {
		case isIn(longForMachine):
			return Machine, false
		case isIn(longForTasks):
			return RunningTasks, false
		}
		return OwnProgram, !hasValue && isIn(longWithValue)
	}
	letters := word[1:]
	for i, letter := range letters {
		switch {
		case strings.ContainsRune(shortForMachine, letter):
			return Machine, false
		case strings.ContainsRune(shortForTasks, letter):
			return RunningTasks, false
		case strings.ContainsRune(shortWithValue, letter):
			return OwnProgram, i == len(letters)-1
		case strings.ContainsRune(shortWithOptionalValue, letter):
			return OwnProgram, false
		}
	}
	return OwnProgram, false
}
