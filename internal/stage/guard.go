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
}

func (g *memoryGuard) watch() { runtime.AddCleanup(new([32]byte), (*memoryGuard).check, g) }

func (g *memoryGuard) check() {
	held, budget := heldMemory(), g.stage.budget
	most := budget - outsideHeap/2 + spill.Exempted()
	if held > most {
		held = surelyHeldMemory()
	}
	if held > most {
		g.stage.Log.Error(fmt.Errorf("this input has more that must stay in memory than --memory %dM holds; "+
			"give a larger --memory, or a smaller part of the input", budget/spill.MiB))
		g.stage.interrupt.abort(diag.StatusFailed)
	}
	// With a limit below what is held, the collector would run without pause.
	room := g.limit/16 + max(held-budget, 0)/2
	debug.SetMemoryLimit(int64(max(g.limit, held+room)))
	g.watch()
}

// surelyHeldMemory collects again, and leaves out what was allocated meanwhile: a collection takes that for live.
func surelyHeldMemory() spill.Bytes {
	before := allocatedMemory()
	runtime.GC()
	return heldMemory() - (allocatedMemory() - before)
}

func allocatedMemory() spill.Bytes {
	read := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(read)
	return spill.Bytes(read[0].Value.Uint64())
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
