package flamepage

import (
	"hash/fnv"
	"math"

	"github.com/profpipe/profpipe/internal/profile/calltree"
)

// palette holds the fills of one theme. A frame's name picks among those of its
// kind, which keeps neighbours apart and a function's colour the same everywhere.
type palette struct {
	Kinds   [calltree.Thread + 1][]string `json:"kinds"`
	Inlined []string                      `json:"inlined"`
	Waiting []string                      `json:"waiting"`
	// Change runs from much less through unchanged to much more.
	Change []string `json:"change"`
	// Vanished and New are for frames that only one side of a comparison has.
	Vanished string `json:"vanished"`
	New      string `json:"new"`
}

func lightPalette() palette {
	return palette{
		Kinds: [...][]string{
			calltree.User:     {"#fdb574", "#fcc77d", "#f9a577", "#fbd38b", "#fdbe8d", "#f7997c", "#f9c06a"},
			calltree.Kernel:   {"#9cc3f5", "#b0d0f8", "#8fb8ee", "#a9c2f7"},
			calltree.JIT:      {"#9ad8a0", "#b1e0a2", "#88d0a4", "#a5dfb7"},
			calltree.Nameless: {"#ddd3c7", "#d5cabd"},
			calltree.Thread:   {"#dfe2e8"},
		},
		Inlined:  []string{"#d9bdf2", "#e3cbf5", "#cfb3ee", "#e0bfea"},
		Waiting:  []string{"#72cfcb", "#8bd9d5", "#7fd2d8"},
		Vanished: "#b9a2e6",
		New:      "#f7c33f",
		Change: []string{
			"#6ea6ee", "#8ab8f1", "#a7c9f4", "#c6dbf5", "#e4e4e7", "#f8d2ca", "#f8b8aa", "#f69c8b", "#f27f6d",
		},
	}
}

func darkPalette() palette {
	return palette{
		Kinds: [...][]string{
			calltree.User:     {"#eb9a54", "#e8b05c", "#e78a5a", "#e3bb6a", "#eca673", "#e37f64", "#e5a74a"},
			calltree.Kernel:   {"#74a6e8", "#8bb6ec", "#6a9cdf", "#89a6e9"},
			calltree.JIT:      {"#74c07e", "#8fc87d", "#62b885", "#7fc797"},
			calltree.Nameless: {"#a99f93", "#9f9588"},
			calltree.Thread:   {"#3b414d"},
		},
		Inlined:  []string{"#b996de", "#c5a6e3", "#ad8cda", "#c39ad5"},
		Waiting:  []string{"#4db5b1", "#63bfbb", "#58b7bf"},
		Vanished: "#7a55bd",
		New:      "#dcab2c",
		Change: []string{
			"#2568cf", "#2b5fae", "#31558d", "#364b6d", "#3d4048", "#684240", "#8a423a", "#a83f34", "#c63a2d",
		},
	}
}

// shadeOf returns the number by which a name picks its fill.
func shadeOf(name string) int {
	h := fnv.New32a()
	_, _ = h.Write([]byte(name))
	return int(h.Sum32() >> 8 % 84) // a multiple of every kind's number of fills
}

func (p *palette) fillOf(f *calltree.Frame) string {
	fills := p.Kinds[f.Kind]
	if f.Inlined {
		fills = p.Inlined
	}
	return fills[shadeOf(f.Name)%len(fills)]
}

func (p *palette) fillOfWaiting(f *calltree.Frame) string {
	return p.Waiting[shadeOf(f.Name)%len(p.Waiting)]
}

// changeSteps are the changes, as fractions of the larger side, at which the colour deepens.
var changeSteps = [...]float64{0.02, 0.1, 0.25, 0.6}

func (p *palette) fillOfChange(c calltree.Cost) string {
	steps := 0
	for _, step := range changeSteps {
		if math.Abs(c.Net()) > step*max(c.Value, c.Base) {
			steps++
		}
	}
	if c.Net() < 0 {
		steps = -steps
	}
	return p.Change[len(changeSteps)+steps]
}
