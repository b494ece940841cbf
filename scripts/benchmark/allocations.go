package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	// exitFile holds the one call with which a command ends when its work is done.
	exitFile = "internal/stage/command.go"
	exitCall = "os.Exit("

	countLabel   = "allocations: "
	countingExit = `package stage

import (
	"os"
	"runtime"
)

func exitCounting(status int) {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	println("` + countLabel + `", stats.Mallocs)
	os.Exit(status)
}
`
)

// countAllocations returns how many heap objects each job allocates. The
// collector's trace is too coarse for that, so the commands are built once more,
// with an overlay that has them print the runtime's own count as they exit.
func (b *bench) countAllocations(jobs ...job) ([]int64, error) {
	counting := b.runner()
	counting.commands = filepath.Join(b.scratch, "counting")
	overlay, err := b.writeOverlay()
	if err == nil {
		err = b.buildInto(counting.commands, "-overlay", overlay)
	}
	if err != nil {
		return nil, err
	}
	totals := make([]int64, len(jobs))
	for i, j := range jobs {
		m, err := counting.run(j)
		if err != nil {
			return nil, err
		}
		for _, s := range m.stages {
			var count int64
			_, rest, _ := strings.Cut(s.stderr, countLabel)
			if _, err := fmt.Sscan(rest, &count); err != nil {
				return nil, fmt.Errorf("%s gave no count of its allocations: %w", s.program, err)
			}
			totals[i] += count
		}
	}
	return totals, nil
}

func (b *bench) writeOverlay() (path string, err error) {
	original := filepath.Join(b.root, exitFile)
	source, err := os.ReadFile(original)
	if err != nil {
		return "", err
	}
	edited, added := filepath.Join(b.scratch, "edited.go"), filepath.Join(b.scratch, "added.go")
	overlay, err := json.Marshal(struct{ Replace map[string]string }{
		map[string]string{original: edited, filepath.Join(filepath.Dir(original), "counting.go"): added},
	})
	path = filepath.Join(b.scratch, "overlay.json")
	return path, errors.Join(err,
		os.WriteFile(edited, bytes.ReplaceAll(source, []byte(exitCall), []byte("exitCounting(")), 0o666),
		os.WriteFile(added, []byte(countingExit), 0o666),
		os.WriteFile(path, overlay, 0o666))
}
