package stage

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"runtime/metrics"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/spill"
)

// memoryGuard looks at what is held after each collection.
//
// A few things cannot go to a file, such as the mappings of live processes. Each is small in any usual profile, so
// they have no limits of their own: the guard ends the command once they together outgrow the budget.
type memoryGuard struct {
	stage *Stage
	limit spill.Bytes // the collector's
	// wasOver is set if the last collection left too much. One alone may have met a table while it was being grown.
	wasOver bool
}

func (g *memoryGuard) watch() { runtime.AddCleanup(new([32]byte), (*memoryGuard).check, g) }

func (g *memoryGuard) check() {
	held, budget := heldMemory(), g.stage.budget
	isOver := held > budget-outsideHeap/4+spill.Exempted()
	if isOver && g.wasOver {
		g.stage.Log.Error(fmt.Errorf("this input has more that must stay in memory than --memory %dM holds; "+
			"give a larger --memory, or a smaller part of the input", budget/spill.MiB))
		g.stage.interrupt.abort(diag.StatusFailed)
	}
	g.wasOver = isOver
	// With a limit below what is held, the collector would run without pause.
	room := g.limit/16 + max(held-budget, 0)/2
	debug.SetMemoryLimit(int64(max(g.limit, held+room)))
	g.watch()
}

// heldMemory returns what no collection could free: the live heap, and the runtime's own memory.
func heldMemory() spill.Bytes {
	const classes = "/memory/classes/"
	read := []metrics.Sample{
		{Name: "/gc/heap/live:bytes"}, {Name: classes + "total:bytes"},
		{Name: classes + "heap/objects:bytes"}, {Name: classes + "heap/free:bytes"},
		{Name: classes + "heap/released:bytes"},
	}
	metrics.Read(read)
	of := func(i int) spill.Bytes { return spill.Bytes(read[i].Value.Uint64()) }
	return of(0) + of(1) - of(2) - of(3) - of(4)
}
