package addrmap

import (
	"fmt"
	"strconv"
	"strings"
)

// escapedNewline is how the kernel writes a newline in a path.
const escapedNewline = `\012`

// ParseLine reads a line of /proc/PID/maps. The path, if there is one, runs to the end.
func ParseLine(line string) (r Region, ok bool) {
	var fields [5]string // range, permissions, offset, device and inode
	for i := range fields {
		line = strings.TrimLeft(line, " \t")
		end := strings.IndexAny(line, " \t")
		if end < 0 {
			end = len(line)
		}
		fields[i], line = line[:end], line[end:]
	}
	start, limit, ok := ParseRange(fields[0])
	offset, offsetErr := strconv.ParseUint(fields[2], 16, 64)
	_, inodeErr := strconv.ParseUint(fields[4], 10, 64)
	if !ok || offsetErr != nil || inodeErr != nil || !strings.Contains(fields[3], ":") {
		return r, false
	}
	name := strings.ReplaceAll(strings.Trim(line, " \t"), escapedNewline, "\n")
	return Region{ObjectNamed(name, start), start, limit, offset}, true
}

// ParseRange reads two hexadecimal addresses with a hyphen between.
func ParseRange(text string) (start, limit uint64, ok bool) {
	first, second, _ := strings.Cut(text, "-")
	start, startErr := strconv.ParseUint(strings.TrimPrefix(first, "0x"), 16, 64)
	limit, limitErr := strconv.ParseUint(strings.TrimPrefix(second, "0x"), 16, 64)
	return start, limit, startErr == nil && limitErr == nil && start < limit
}

// Line returns the region as a line of /proc/PID/maps, without its newline. A stream
// keeps no permissions, device or inode, and whatever has samples is executable.
func (r *Region) Line() string {
	return fmt.Sprintf("%08x-%08x r-xp %08x 00:00 0 %s", r.Start, r.Limit, r.Offset,
		strings.ReplaceAll(r.Name(), "\n", escapedNewline))
}
