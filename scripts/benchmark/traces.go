package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
)

// recipe makes a file of the cache. Its script runs there under sh -e, and writes
// $NEW. $ROOT is the source, $WORKLOADS its programs to record, and $SCRATCH a
// folder to be thrown away. Programs stay in the cache, as traces need their symbols.
type recipe struct {
	needs  string
	script string
}

const (
	record = `perf record -N -e cpu-clock -o "$NEW" `
	// recordBuild keeps the build's results out of the user's cache.
	recordBuild = `GOCACHE="$SCRATCH/gocache" ` + record + `-F 8000 -g -- `
)

var recipes = map[string]recipe{
	"build.data":  {script: recordBuild + `go build -a std`},
	"build2.data": {script: recordBuild + `go build -a std`},
	"build.txt":   {needs: "build.data", script: `perf script -i build.data > "$NEW"`},
	"long.data":   {script: recordBuild + `sh "$WORKLOADS/long.sh"`},
	"loop.data":   {script: record + `-F 8000 -g -- sh "$WORKLOADS/loop.sh"`},

	"bin/steady":  {script: `go build -C "$WORKLOADS/steady" -o "$NEW"`},
	"steady.data": {needs: "bin/steady", script: record + `-F 10000 -g -- bin/steady`},
	"steady-short.data": {needs: "bin/steady",
		script: record + `-F 10000 -g -- sh -c 'timeout 10 bin/steady || [ $? = 124 ]'`},

	"bin/native":  {script: `g++ -std=c++17 -O2 -g -o "$NEW" "$WORKLOADS/native.cc"`},
	"native.data": {needs: "bin/native", script: record + `-F 1000 --call-graph dwarf -- bin/native 20`},

	"bin/large":  {script: `sh -e "$WORKLOADS/large.sh" "$NEW"`},
	"large.data": {needs: "bin/large", script: record + `-F 4000 -- bin/large`},

	"bin/switches": {script: `gcc -O2 -g -fno-omit-frame-pointer -pthread -o "$NEW" "$WORKLOADS/switches.c"`},
	"switches.data": {
		needs:  "bin/switches",
		script: `perf record -N -m 64M -o "$NEW" --switch-events -e sched:sched_switch -g -- bin/switches`,
	},

	"branches/perf.data": {script: `go run -C "$ROOT" ./internal/testkit/tracetest/mktrace "$PWD/branches"
			mv branches/perf.data "$NEW"`},

	// A file is chunks end to end, and each is decoded afresh, so copies of a
	// short recording cost what a long one would.
	"java.jfr": {script: `java -XX:StartFlightRecording=filename="$SCRATCH/part.jfr",settings=none,` +
		`+jdk.ExecutionSample#enabled=true,+jdk.ExecutionSample#period=1ms "$WORKLOADS/Calls.java" 20
		cp "$SCRATCH/part.jfr" "$NEW"
		while [ "$(wc -c < "$NEW")" -lt 100000000 ]; do cat "$SCRATCH/part.jfr" >> "$NEW"; done`},

	"one.folded": {script: `echo 'main;work 1' > "$NEW"`},
	"one.prof":   {needs: "one.folded", script: `go run -C "$ROOT" ./cmd/prof-read "$PWD/one.folded" > "$NEW"`},
}

// recordFor makes the traces that the rows need and the cache lacks.
func (b *bench) recordFor(rows []row) error {
	for _, r := range rows {
		if r.peer.missingProgram() != "" {
			continue
		}
		for _, name := range r.traces() {
			if err := b.provide(name); err != nil {
				return err
			}
		}
	}
	return nil
}

// provide gives a file its name only when it is whole.
func (b *bench) provide(name string) error {
	path, r := filepath.Join(b.cache, name), recipes[name]
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	if r.needs != "" {
		if err := b.provide(r.needs); err != nil {
			return err
		}
	}
	log.Printf("making %s", path)
	partial := path + ".partial"
	_ = os.Remove(partial) // perf would keep it as an old recording
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	cmd := exec.Command("sh", "-ec", r.script)
	cmd.Dir, cmd.Stdout, cmd.Stderr = b.cache, os.Stderr, os.Stderr
	cmd.Env = append(cmd.Environ(), "NEW="+partial, "ROOT="+b.root, "SCRATCH="+b.scratch,
		"WORKLOADS="+filepath.Join(b.root, "scripts", "benchmark", "workloads"))
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("making %s: %w", name, err)
	}
	return os.Rename(partial, path)
}
