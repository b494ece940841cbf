package flamegraph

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
	shortAttaching = "CGaptu"
	longAttaching  = " all-cpus cgroup cpu pid tid uid "
	// These may have a value, but only within their own word.
	shortWithOptionalValue = "ISz"
)

// recordedProgram returns the program that a command of perf record ran and recorded, or any other command
// whole. It returns "" if perf watched other tasks, so that its program, such as "sleep 10", only kept the time.
func recordedProgram(command string) string {
	words := strings.Split(command, " ")
	record := slices.Index(words, "record")
	if record < 1 || !strings.Contains(words[0], "perf") {
		return command
	}
	words = words[record+1:]
	for len(words) > 0 && words[0] != "--" {
		if !isOption(words[0]) {
			return strings.Join(words, " ")
		}
		attaches, takesNext := readOption(words[0])
		if attaches {
			return ""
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
	return strings.Join(words[min(1, len(words)):], " ")
}

func isOption(word string) bool { return strings.HasPrefix(word, "-") }

func readOption(word string) (attaches, takesNext bool) {
	if long, isLong := strings.CutPrefix(word, "--"); isLong {
		name, _, hasValue := strings.Cut(long, "=")
		return strings.Contains(longAttaching, " "+name+" "), !hasValue && strings.Contains(longWithValue, " "+name+" ")
	}
	letters := word[1:]
	for i, letter := range letters {
		switch {
		case strings.ContainsRune(shortAttaching, letter):
			return true, false
		case strings.ContainsRune(shortWithValue, letter):
			return false, i == len(letters)-1
		case strings.ContainsRune(shortWithOptionalValue, letter):
			return false, false
		}
	}
	return false, false
}
