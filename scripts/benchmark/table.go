package main

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

func (r result) fellShort() bool {
	return r.err != nil || slices.ContainsFunc(r.checks, func(c check) bool { return !c.met })
}

func (r result) verdict() string {
	switch {
	case r.skipped != "":
		return "skipped: no " + r.skipped
	case r.err != nil:
		return "**failed**"
	case r.fellShort():
		return "**no**"
	}
	return "yes"
}

func table(results []result) string {
	var text strings.Builder
	line := func(cells ...string) { text.WriteString("| " + strings.Join(cells, " | ") + " |\n") }
	line("Row", "Wall", "CPU", "Peak RSS by stage, MiB", "Peer", "Its wall, CPU, peak RSS", "Result", "Target", "Met")
	line("---", "--:", "--:", "---", "---", "---", "---", "---", "---")
	for _, r := range results {
		var wall, cpu, peer string
		var peaks, figures, targets []string
		if len(r.ours.stages) > 0 {
			wall, cpu = seconds(r.ours.wall), seconds(r.ours.cpu)
		}
		for _, s := range r.ours.stages {
			peaks = append(peaks, strings.TrimPrefix(s.program, "prof-")+" "+mebibytes(s.peak))
		}
		if len(r.peer.stages) > 0 {
			peer = seconds(r.peer.wall) + ", " + seconds(r.peer.cpu) + ", " + mebibytes(r.peer.peak()) + " MiB"
		}
		for _, c := range r.checks {
			figures, targets = append(figures, c.figure), append(targets, c.target)
		}
		line(r.row.name, wall, cpu, strings.Join(peaks, ", "), r.row.peerName, peer,
			strings.Join(figures, "; "), strings.Join(targets, "; "), r.verdict())
	}
	return text.String()
}

func seconds(d time.Duration) string {
	if d < 100*time.Millisecond {
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

// mebibytes rounds up, so that a peak over its budget never reads as equal to it.
func mebibytes(n byteCount) string { return fmt.Sprint(int64((n + mebibyte - 1) / mebibyte)) }

// method lists what a reader of the table needs to know: the machine, the traces, and anything amiss.
func (b *bench) method(results []result) string {
	notes := []string{
		fmt.Sprintf("%d CPUs (%s), %s, %s.", runtime.NumCPU(), cpuModel(), runtime.Version(), perfVersion()),
		fmt.Sprintf("Times are those of the median of up to %d runs (more for start-up), with a warm page cache; "+
			"a job is not repeated after %v. Peaks are the greatest of any run.", b.runs, patience),
	}
	if floor, err := b.runner().run("true"); err == nil {
		notes = append(notes, fmt.Sprintf("A program inherits the benchmark's own peak, "+
			"so none can read less than about %s MiB.", mebibytes(floor.peak())))
	}
	traces := map[string]bool{}
	for _, r := range results {
		for _, name := range r.row.traces() {
			traces[name] = traces[name] || r.skipped == "" && !strings.HasPrefix(name, "one.")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(traces)) {
		if info, err := os.Stat(filepath.Join(b.cache, name)); err == nil && traces[name] {
			note := fmt.Sprintf("%s: %.0f MB", name, float64(info.Size())/1e6)
			if count, err := b.sampleCount(name); err == nil {
				note += fmt.Sprintf(", %d samples", count)
			}
			notes = append(notes, note+".")
		}
	}
	return "- " + strings.Join(append(notes, troubles(results)...), "\n- ") + "\n"
}

// troubles returns the failures, and each distinct warning: a stage that names nothing is fast for the wrong reason.
func troubles(results []result) []string {
	var notes []string
	seen := map[string]bool{"": true}
	for _, r := range results {
		if r.err != nil {
			notes = append(notes, fmt.Sprintf("%s failed: %q", r.row.name, r.err))
		}
		for _, s := range r.ours.stages {
			for message := range strings.SplitSeq(s.stderr, "\n") {
				if isDetail := strings.Contains(message, ":   "); !seen[message] && !isDetail {
					seen[message] = true
					notes = append(notes, fmt.Sprintf("In %s: `%s`", r.row.name, message))
				}
			}
		}
	}
	return notes
}

func cpuModel() string {
	info, _ := os.ReadFile("/proc/cpuinfo")
	for line := range strings.Lines(string(info)) {
		if key, value, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "model name" {
			return strings.TrimSpace(value)
		}
	}
	return runtime.GOARCH
}

func perfVersion() string {
	version, err := exec.Command("perf", "version").Output()
	if err != nil {
		return "no perf"
	}
	return strings.TrimSpace(string(version))
}

// describe lists the rows with their commands.
func describe(rows []row) string {
	var text strings.Builder
	for _, r := range rows {
		fmt.Fprintf(&text, "%-22s%s\n", r.name, r.ours)
		if r.peer != "" {
			fmt.Fprintf(&text, "%-22s%s\n", "  against", r.peer)
		}
	}
	return text.String()
}
