package main

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// row is one line of the table.
type row struct {
	name      string
	ours      job
	peer      job // may be empty
	peerName  string
	targets   []target
	leastRuns int
}

// traces returns the cached files that the row's jobs read.
func (r row) traces() []string {
	var names []string
	for word := range strings.FieldsSeq(string(r.ours + " " + r.peer)) {
		if _, ok := recipes[word]; ok && !slices.Contains(names, word) {
			names = append(names, word)
		}
	}
	return names
}

const (
	defaultBudget = 256 * mebibyte
	leastBudget   = 64 * mebibyte
)

func allRows() []row { return slices.Concat(speedRows(), memoryRows(), startRows()) }

func convert(trace, format string) job {
	return job("prof-read " + trace + " | prof-write --format " + format)
}

func speedRows() []row {
	against := func(name string, ours job, peerName string, peer job, targets ...target) row {
		return row{name: name, ours: ours, peerName: peerName, peer: peer, targets: targets}
	}
	perfReport := func(trace, graph string) job {
		return job("perf report -i " + trace + " --stdio --no-children -g " + graph)
	}
	waits := convert("switches.data", "flamegraph --event off-cpu").withBudget(leastBudget)
	const folded = "folded,0,caller,function,count"
	const foldedPeer = "perf report -g folded"
	return []row{
		against("folded-build", convert("build.data", "folded"), foldedPeer, perfReport("build.data", folded),
			faster(12)),
		against("folded-steady", convert("steady.data", "folded"), foldedPeer, perfReport("steady.data", folded),
			faster(6)),
		against("folded-loop", convert("loop.data", "folded"), foldedPeer, perfReport("loop.data", folded), faster(1)),
		against("flamegraph-build", convert("build.data", "flamegraph"), foldedPeer, perfReport("build.data", folded),
			faster(12)),
		against("filter-agg-build",
			"prof-read build.data | prof-filter --mode user,kernel | prof-agg | prof-write --format folded",
			foldedPeer, perfReport("build.data", folded), faster(6)),
		against("filter-sym-agg-build",
			"prof-read build.data | prof-filter --mode user,kernel | prof-sym | prof-agg | prof-write --format folded",
			foldedPeer, perfReport("build.data", folded), faster(4)),
		{name: "parallel-build", ours: "prof-read build.data -o OUT/build.prof", targets: []target{wallOverCPU(0.65)}},
		against("report-build", convert("build.data", "report"), "perf report -g none",
			perfReport("build.data", "none"), faster(1.5)),
		against("text-build", convert("build.txt", "folded"), "zstd -1", "zstd -1 -c build.txt", faster(1)),
		against("unwind-native", convert("native.data", "folded"),
			"samply import", "samply import --save-only -o OUT/profile.json.gz native.data", faster(2)),
		against("inlined-native", "prof-read native.data | prof-sym | prof-write --format folded",
			"perf script", "perf script -i native.data", faster(15)),
		against("waits-timehist", waits, "perf sched timehist", "perf sched timehist -i switches.data",
			faster(3), within(leastBudget)),
		against("waits-script", waits, "perf script", "perf script -i switches.data", faster(3)),
		against("autofdo-branches", convert("branches/perf.data", "autofdo --binary branches/app"),
			"perf script, llvm-profgen",
			"perf script -i branches/perf.data --show-mmap-events -F ip,brstack > OUT/branches.txt && "+
				"llvm-profgen-19 --perfscript=OUT/branches.txt --binary=branches/app --format=text "+
				"--output=OUT/autofdo.txt", faster(5)),
		against("folded-jfr", convert("java.jfr", "folded").withBudget(leastBudget),
			"jfr print", "jfr print --events jdk.ExecutionSample java.jfr", faster(5), within(leastBudget)),
		against("annotate-large", convert("large.data", "asm --function hot"),
			"perf annotate", "perf annotate -i large.data --stdio -s hot", faster(3)),
		against("compare-build", "prof-cmp build.data build2.data",
			"folded output of both", convert("build.data", "folded")+" && "+convert("build2.data", "folded"), faster(1),
			within(512*mebibyte)),
		against("size-build", "prof-read build.data > OUT/build.prof", "zstd -3",
			"zstd -3 -c build.data > OUT/build.zst", smaller(0.5)),
		against("allocation-steady", everyStage("steady.data"),
			"the same on steady-short.data", everyStage("steady-short.data"), allocatesPerSample(0.01)),
	}
}

// everyStage gives each filter work to do on every stack.
func everyStage(trace string) job {
	return job("prof-read " + trace + " | prof-filter --hide goexit | prof-sym | prof-agg | prof-write --format folded")
}

func (j job) withBudget(budget byteCount) job {
	if budget == defaultBudget {
		return j
	}
	flag := fmt.Sprintf(" --memory %dM", budget/mebibyte)
	return job(strings.ReplaceAll(string(j), " | ", flag+" | ") + flag)
}

func memoryRows() []row {
	var rows []row
	for _, budget := range []byteCount{defaultBudget, leastBudget} {
		name := func(kind, trace string) string { return fmt.Sprintf("%s-%s-%dM", kind, trace, budget/mebibyte) }
		bounded := func(label, trace string) row {
			return row{
				name: name("stages", label), ours: everyStage(trace).withBudget(budget),
				targets: []target{within(budget)},
			}
		}
		growing := func(kind string, on func(trace string) job) row {
			return row{
				name: name(kind, "long"), ours: on("long.data").withBudget(budget),
				peerName: "the same on build.data", peer: on("build.data").withBudget(budget),
				targets: []target{within(budget), growsTenfoldBy(12)},
			}
		}
		rows = append(rows,
			bounded("build", "build.data"), bounded("text", "build.txt"), bounded("steady", "steady.data"),
			bounded("native", "native.data"), bounded("loop", "loop.data"), growing("stages", everyStage))
		// Without prof-agg before it, prof-write has to sum and spill by itself.
		for _, format := range []string{"folded", "flamegraph", "report"} {
			rows = append(rows, growing(format, func(trace string) job { return convert(trace, format) }))
		}
	}
	return rows
}

// startRows run each command on an input of one sample.
func startRows() []row {
	var rows []row
	for _, command := range []string{
		"read one.folded", "filter one.prof", "sym one.prof", "agg one.prof", "write one.prof", "cmp one.prof one.prof",
	} {
		name, _, _ := strings.Cut(command, " ")
		rows = append(rows, row{
			name: "start-" + name, ours: job("prof-" + command), targets: []target{quickerThan(10 * time.Millisecond)},
			leastRuns: 51,
		})
	}
	return rows
}
