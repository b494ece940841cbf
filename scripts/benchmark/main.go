// Benchmark is the program behind scripts/bench. It records traces, runs our
// pipelines and their peers on them, and prints a Markdown table of the results.
//
// It holds no trace in memory and imports none of the product: Linux counts a
// parent's peak memory towards that of each program it starts.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path"
	"path/filepath"
	"slices"
)

const usage = `Usage: scripts/bench [FLAGS] [ROW...]

Measures every row, or those that match a pattern such as 'folded-*'. Run it on an idle machine.
Traces are recorded with perf when first needed, which takes about ten minutes and 4 GB for all.
A row whose peer is not on PATH is skipped. The exit status is 1 if a row fails or misses its target.

`

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	userCache, _ := os.UserCacheDir() // if there is none, --cache is needed
	if userCache != "" {
		userCache = filepath.Join(userCache, "profpipe-bench")
	}
	root := flag.String("root", ".", "the `folder` of the source to measure")
	cache := flag.String("cache", userCache, "the `folder` of the traces; delete one to have it recorded again")
	runs := flag.Int("runs", 7, "take the median of up to `N` runs; a slow job gets fewer")
	list := flag.Bool("list", false, "print the rows and their commands, and run nothing")
	recordOnly := flag.Bool("record-only", false, "record the rows' traces, and measure nothing")
	flag.Usage = func() {
		fmt.Fprint(os.Stderr, usage)
		flag.PrintDefaults()
	}
	flag.Parse()

	chosen, err := choose(allRows(), flag.Args())
	switch {
	case err != nil:
		return err
	case *list:
		_, err := fmt.Print(describe(chosen))
		return err
	case *cache == "" || *runs < 1:
		return errors.New("want a folder for --cache, and --runs of at least 1")
	}
	b, err := newBench(*root, *cache, *runs)
	if err != nil {
		return err
	}
	defer b.close()
	if err := b.recordFor(chosen); err != nil || *recordOnly {
		return err
	}
	if err := b.build(); err != nil {
		return err
	}
	var results []result
	for _, r := range chosen {
		results = append(results, b.measureRow(r))
		log.Printf("%s: %s", r.name, results[len(results)-1].verdict())
	}
	if _, err := fmt.Print(table(results), "\n", b.method(results)); err != nil {
		return err
	}
	if slices.ContainsFunc(results, result.fellShort) {
		return errors.New("not every target was met")
	}
	return nil
}

// choose returns the rows that match any pattern, or all if there are no patterns.
func choose(rows []row, patterns []string) ([]row, error) {
	if len(patterns) == 0 {
		return rows, nil
	}
	matches := func(pattern string, r row) bool {
		ok, _ := path.Match(pattern, r.name) // a bad pattern matches nothing
		return ok
	}
	for _, pattern := range patterns {
		if !slices.ContainsFunc(rows, func(r row) bool { return matches(pattern, r) }) {
			return nil, fmt.Errorf("no row matches %q; --list shows them, and flags come first", pattern)
		}
	}
	return slices.DeleteFunc(rows, func(r row) bool {
		return !slices.ContainsFunc(patterns, func(pattern string) bool { return matches(pattern, r) })
	}), nil
}
