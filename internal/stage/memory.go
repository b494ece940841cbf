package stage

import (
	"errors"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/machine/cache"
	"github.com/profpipe/profpipe/internal/spill"
)

const (
	defaultBudget = 256 * spill.MiB
	minBudget     = 64 * spill.MiB
	// outsideHeap is for the program's code, and for the collector's overshoot.
	outsideHeap = 14 * spill.MiB
	// streamMemory is for the tables and buffers of the streams read and written.
	streamMemory = 44 * spill.MiB
	// shortRun is the time before which huge pages would cost more to clear than they save.
	shortRun = 25 * time.Millisecond
)

func (s *Stage) setBudget(text string) error {
	number := strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(strings.TrimSpace(text)), "B"), "I")
	unit := spill.Bytes(1)
	for i, suffix := range []string{"K", "M", "G", "T"} {
		if rest, ok := strings.CutSuffix(number, suffix); ok && unit == 1 {
			number, unit = strings.TrimSpace(rest), spill.KiB<<(10*i)
		}
	}
	v, err := strconv.ParseFloat(number, 64)
	v *= float64(unit)
	switch {
	case err != nil || !(v < 1<<60):
		return errors.New("want a size, such as 512M or 2G")
	case v < float64(minBudget):
		return errors.New("want at least 64M")
	}
	s.budget = spill.Bytes(v)
	return nil
}

// WorkingMemory returns how much of --memory is left for what the command
// gathers, after its streams and room for the collector.
func (s *Stage) WorkingMemory() spill.Bytes {
	// Most of what is gathered is never garbage, so a large budget needs a smaller share of room.
	return (s.budget-streamMemory)*2/3 + max(s.budget-2*minBudget, 0)/8
}

// HeapMemory returns how much of --memory a command may hold once it has no more streams.
func (s *Stage) HeapMemory() spill.Bytes { return s.budget - outsideHeap }

func (s *Stage) limitMemory() error {
	if text := os.Getenv("PROF_MEMORY"); s.budget == 0 && text != "" {
		if err := s.setBudget(text); err != nil {
			return diag.Usagef("PROF_MEMORY=%q: %w", text, err)
		}
	}
	if s.budget == 0 {
		s.budget = defaultBudget
	}
	limit := int64(s.budget - outsideHeap - s.budget/32)
	cache.SetBudget(s.WorkingMemory() / 2)
	debug.SetGCPercent(400)
	debug.SetMemoryLimit(limit)
	(&memoryGuard{stage: s, limit: spill.Bytes(limit)}).watch()
	if s.budget >= defaultBudget {
		time.AfterFunc(shortRun, func() { useHugePages(defaultBudget / 2) })
	}
	return nil
}
