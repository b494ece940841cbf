package symbolize

import (
	"fmt"
	"os"
	"strings"
)

// feedsProfSym reports whether this process's output reaches a prof-sym of the same shell
// pipeline, which may yet find names and so has the last word on them. In doubt it says no.
func feedsProfSym() bool {
	// A pipeline's stages are the children of one shell.
	siblings, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", os.Getppid()))
	readers := map[string]string{}
	for pid := range strings.FieldsSeq(string(siblings)) {
		if input, _ := os.Readlink("/proc/" + pid + "/fd/0"); strings.HasPrefix(input, "pipe:") {
			readers[input] = pid
		}
	}
	pid := "self"
	for range len(readers) {
		output, _ := os.Readlink("/proc/" + pid + "/fd/1")
		pid = readers[output]
		switch command, _ := os.ReadFile("/proc/" + pid + "/comm"); string(command) {
		case "prof-sym\n":
			return true
		case "prof-filter\n", "prof-agg\n":
		default:
			return false
		}
	}
	return false
}
