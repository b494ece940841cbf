package compare

import (
	"cmp"
	"slices"

	"github.com/profpipe/profpipe/internal/compare/match"
	"github.com/profpipe/profpipe/internal/compare/runs"
)

// Path is a call path of one side.
type Path struct {
	Functions []runs.NameID // from the root, as indexes into [Stacks.Functions]
	New       bool          // which side
	// Cost is in the event's unit, for the work or the total of the base's average run.
	Cost float64
}

// Stacks is the busy call paths of both sides, for the formats that show them all.
type Stacks struct {
	Functions []match.Function // in order of name
	Paths     []Path           // a side may have a path several times
}

// Stacks returns the paths; call it once. They have no way to say that a rename
// is only a guess, so they keep the old names, but for those of programs.
func (r *Result) Stacks() Stacks {
	back := make([]functionID, len(r.functions))
	for id := range back {
		back[id] = functionID(id)
	}
	for id, f := range r.functions {
		if f.Guessed {
			old, _ := slices.BinarySearchFunc(r.functions, f.OldName, func(f match.Function, name string) int { return cmp.Compare(f.Name, name) })
			back[id] = functionID(old)
		}
	}
	r.sides[0].eachPath(func(path []functionID, _ pathCost) {
		if len(path) > 1 {
			back[path[0]] = path[0]
		}
	})
	r.sides[0].Paths.Rename(back)

	scale := 1.0
	if r.Base.Cost > 0 {
		scale = r.Base.Busy / r.Base.Cost
	}
	s := Stacks{Functions: r.functions, Paths: make([]Path, 0, len(r.sides[0].costs)+len(r.sides[1].costs))}
	for i, side := range r.sides {
		side.eachPath(func(path []functionID, c pathCost) { s.Paths = append(s.Paths, Path{path, i == 1, c.mean * scale}) })
	}
	return s
}
