package prfpr

import (
	"strconv"
	"strings"
)

// cpuHeader is "CPU 0 - 50000 total samples; cutoff 1.000000" or "CPU 1 no samples".
type cpuHeader struct {
	cpu     uint32
	samples uint64
}

func parseCPUHeader(line string) (h cpuHeader, ok bool) {
	if !strings.HasPrefix(line, "CPU") {
		return h, false
	}
	f := strings.Fields(line)
	if len(f) < 4 || f[0] != "CPU" {
		return h, false
	}
	cpu, err := strconv.ParseUint(f[1], 10, 32)
	h.cpu = uint32(cpu)
	switch {
	case err != nil:
		return h, false
	case f[2] == "no" && f[3] == "samples":
		return h, true
	case len(f) < 6 || f[4] != "total" || !strings.HasPrefix(f[5], "samples"):
		return h, false
	}
	h.samples, err = strconv.ParseUint(f[3], 10, 63)
	return h, err == nil
}

// share is a part of one CPU's samples, in millionths: prfpr prints percentages to four places.
type share uint64

const wholeCPU share = 1e6

// row is a name and its percentage.
type row struct {
	name     string
	share    share
	decimals int
}

func parseRow(line string) (r row, ok bool) {
	space := strings.LastIndexAny(line, " \t")
	if space < 0 {
		return r, false
	}
	whole, fraction, _ := strings.Cut(strings.Replace(line[space+1:], ",", ".", 1), ".")
	r.name, r.decimals = strings.TrimSpace(line[:space]), len(fraction)
	if whole+fraction == "" || strings.Trim(fraction, "0123456789") != "" {
		return r, false
	}
	n, err := strconv.ParseUint(whole+(fraction + "0000")[:4], 10, 40)
	r.share = share(n)
	return r, err == nil
}

// isTime reports whether line is the start or end of an interval: "03/15/02 09:00" or "initialization".
func isTime(line string) bool {
	date, clock, _ := strings.Cut(line, " ")
	return line == "initialization" || strings.Count(date, "/") == 2 && strings.Contains(clock, ":") &&
		strings.Trim(line, "0123456789/: ") == ""
}
