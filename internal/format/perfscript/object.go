package perfscript

import (
	"fmt"
	"strings"

	"github.com/profpipe/profpipe/internal/machine/perfpath"
	"github.com/profpipe/profpipe/wire"
)

// classifyObject tells what a path in the text stands for. Text does not say where a kernel's anchor was.
func classifyObject(name string, kernelAddress bool) (wire.Object, wire.Mode) {
	o, mode := perfpath.Classify(name, kernelAddress)
	o.Anchor = ""
	return o, mode
}

// chainNumbers is what a version of perf prints for user code in a call chain.
type chainNumbers uint8

const (
	unknownNumbers chainNumbers = iota
	printsOffsets
	printsAddresses
)

// versionKey begins the line of --header that gives perf's version.
const versionKey = "perf version"

// chainNumbersOf goes by a version: 6.4 turned to addresses. Enterprise kernels keep an old number for a new perf.
func chainNumbersOf(version string) chainNumbers {
	var major, minor int
	_, err := fmt.Sscanf(version, "%d.%d", &major, &minor)
	switch {
	case err != nil:
		return unknownNumbers
	case major > 6 || major == 6 && minor >= 4:
		return printsAddresses
	case strings.Contains(version, ".el"):
		return unknownNumbers
	}
	return printsOffsets
}

const (
	// No code lies this far into a shared library, and none is loaded below it.
	libraryLimit = 1 << 30
	// No code lies this far into any file.
	fileLimit = 1 << 32
)

// provesAddresses reports whether a number in a call chain shows that this
// version of perf prints addresses there, where older ones print offsets.
func provesAddresses(o wire.Object, n uint64) bool {
	return n >= libraryLimit && perfpath.HasFileOffsets(o) && perfpath.IsLibrary(o.Path)
}

// couldBeOffset reports whether a number in a call chain is taken for an offset, until the contrary is proved.
func couldBeOffset(o wire.Object, n uint64) bool {
	return n < fileLimit && perfpath.HasFileOffsets(o) && !provesAddresses(o, n)
}
