package flamepage

import (
	"bufio"
	"encoding/json"
	"math"
	"slices"
	"strconv"

	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/internal/profile/calltree"
)

// The page's data is JSON, which assets/model.js reads. encoding/json escapes
// "<", so no string can end the script element that holds it.

type pageJSON struct {
	Title       string      `json:"title"`
	Facts       [][2]string `json:"facts,omitempty"`
	Warnings    []string    `json:"warnings,omitempty"`
	Callers     bool        `json:"callers"`
	Light       palette     `json:"light"`
	Dark        palette     `json:"dark"`
	ChangeSteps []float64   `json:"changeSteps"`
}

type graphJSON struct {
	Event string      `json:"event"`
	Unit  string      `json:"unit"`
	Facts [][2]string `json:"facts,omitempty"`
	Mode  string      `json:"mode"` // plain, signed or compared
	// Sides names the parts of a cost that the trees have: value, and perhaps base and waiting.
	Sides []string `json:"sides"`
	// Step multiplies the costs of the trees, which keeps multiples of a fixed period short.
	Step float64 `json:"step"`
}

// functionsJSON lists, by column, the functions that trees refer to.
type functionsJSON struct {
	Names   []string `json:"names"`
	Objects []int    `json:"objects"` // in ObjectNames
	Kinds   []int    `json:"kinds"`
	Shades  []int    `json:"shades"`

	ObjectNames []string `json:"objectNames"`
}

type dataWriter struct {
	out       *bufio.Writer
	functions functionsJSON
	indexes   map[calltree.Frame]int
	objects   map[string]int
	err       error
}

func (p *Page) writeData(out *bufio.Writer) error {
	w := dataWriter{out: out, indexes: map[calltree.Frame]int{}, objects: map[string]int{}}
	head := pageJSON{
		Title: safetext.Line(p.Title), Facts: factsJSON(p.Facts), Callers: p.Callers,
		Light: lightPalette(), Dark: darkPalette(), ChangeSteps: changeSteps[:],
	}
	for _, warning := range p.Warnings {
		head.Warnings = append(head.Warnings, safetext.Line(warning))
	}
	out.WriteString(`{"page":`)
	w.write(json.Marshal(head))
	out.WriteString(`,"graphs":[`)
	for i := range p.Graphs {
		if i > 0 {
			out.WriteByte(',')
		}
		w.graph(&p.Graphs[i])
	}
	if len(p.Graphs) == 0 {
		empty := calltree.Tree{Nodes: []calltree.Node{{Frame: calltree.Root()}}}
		w.graph(&Graph{Profile: &calltree.Profile{Callees: empty, Callers: empty, Functions: empty}})
	}
	out.WriteByte(']')
	if slices.ContainsFunc(p.Graphs, func(g Graph) bool { return g.needsRows() }) {
		out.WriteString(",\n\"stacks\":")
		w.write(json.Marshal(w.stacksOf(p.Sample)))
		out.WriteString(",\n\"threads\":")
		w.write(json.Marshal(threadsOf(p.Sample)))
	}
	out.WriteString(",\n\"functions\":")
	w.write(json.Marshal(w.functions))
	out.WriteByte('}')
	return w.err
}

func (w *dataWriter) write(encoded []byte, err error) {
	w.out.Write(encoded)
	if w.err == nil {
		w.err = err
	}
}

func factsJSON(facts []Fact) (pairs [][2]string) {
	for _, f := range facts {
		pairs = append(pairs, [2]string{safetext.Line(f.Label), safetext.Line(f.Value)})
	}
	return pairs
}

func (w *dataWriter) graph(g *Graph) {
	p := g.Profile
	about := graphJSON{
		Event: safetext.Line(g.Event), Unit: safetext.Line(g.Unit), Facts: factsJSON(g.Facts),
		Mode: "plain", Sides: []string{"value"}, Step: commonStep(&p.Callees, &p.Callers, &p.Functions),
	}
	if p.Compared {
		about.Mode = "compared"
	} else if p.Callees.Total().Base > 0 {
		about.Mode = "signed"
	}
	if about.Mode != "plain" {
		about.Sides = append(about.Sides, "base")
	}
	if p.Callees.Total().Waiting > 0 {
		about.Sides = append(about.Sides, "waiting")
	}
	w.out.WriteString(`{"about":`)
	w.write(json.Marshal(about))
	w.tree("callees", &p.Callees, &about)
	w.tree("callers", &p.Callers, &about)
	w.tree("functions", &p.Functions, &about)
	if g.needsRows() {
		w.out.WriteString(",\n\"rows\":")
		w.write(json.Marshal(rowsOf(g.Rows)))
	}
	if g.Listings != nil {
		w.out.WriteString(",\n\"listings\":")
		w.write(json.Marshal(w.listingsOf(g.Listings)))
	}
	w.out.WriteByte('}')
}

// needsRows reports whether the rows tell anything that the trees do not.
func (g *Graph) needsRows() bool {
	return g.Rows != nil && (g.Profile.Callees.Threshold > 0 || spanOf(g.Rows) > 0)
}

// tree writes one array of numbers. A node is its frame's code, its depth, and for each side its self and total.
func (w *dataWriter) tree(name string, t *calltree.Tree, about *graphJSON) {
	threshold := strconv.FormatFloat(t.Threshold, 'g', -1, 64)
	w.out.WriteString(",\n\"" + name + `":{"threshold":` + threshold + `,"nodes":[`)
	hasBase, hasWaits := slices.Contains(about.Sides, "base"), slices.Contains(about.Sides, "waiting")
	codes := map[*calltree.Frame]int64{}
	for i := range t.Nodes {
		n := &t.Nodes[i]
		code, ok := codes[n.Frame]
		if !ok {
			code = w.frameCode(*n.Frame)
			codes[n.Frame] = code
		}
		b := w.out.AvailableBuffer()
		if i > 0 {
			b = append(b, ',')
		}
		b = strconv.AppendInt(b, code, 10)
		b = appendNumber(b, float64(n.Depth))
		b = appendCosts(b, n.Self.Value, n.Total.Value, about.Step)
		if hasBase {
			b = appendCosts(b, n.Self.Base, n.Total.Base, about.Step)
		}
		if hasWaits {
			b = appendCosts(b, n.Self.Waiting, n.Total.Waiting, about.Step)
		}
		w.out.Write(b)
	}
	w.out.WriteString("]}")
}

// frameCode returns twice the index of a frame's function, plus one if it is inlined.
func (w *dataWriter) frameCode(f calltree.Frame) int64 {
	if f.Inlined {
		f.Inlined = false
		return w.frameCode(f) + 1
	}
	index, ok := w.indexes[f]
	if !ok {
		index = w.addFunction(f)
	}
	return 2 * int64(index)
}

func (w *dataWriter) addFunction(f calltree.Frame) int {
	list := &w.functions
	if _, ok := w.objects[f.Object]; !ok {
		w.objects[f.Object] = len(list.ObjectNames)
		list.ObjectNames = append(list.ObjectNames, f.Object)
	}
	w.indexes[f] = len(list.Names)
	list.Names = append(list.Names, f.Name)
	list.Objects = append(list.Objects, w.objects[f.Object])
	list.Kinds = append(list.Kinds, int(f.Kind))
	list.Shades = append(list.Shades, shadeOf(f.Name))
	return w.indexes[f]
}

// isExactInteger reports whether v is whole, and below the bound up to which a float64 holds every integer.
func isExactInteger(v float64) bool { return v < 1<<53 && v == math.Trunc(v) }

func appendCosts(b []byte, self, total, step float64) []byte {
	b = appendNumber(b, self/step)
	return appendNumber(b, total/step)
}

func appendNumber(b []byte, v float64) []byte {
	b = append(b, ',')
	if isExactInteger(v) {
		return strconv.AppendInt(b, int64(v), 10)
	}
	return strconv.AppendFloat(b, v, 'f', -1, 64)
}

// commonStep returns the greatest common divisor of all costs, or 1 if they are not all integers.
func commonStep(trees ...*calltree.Tree) float64 {
	var divisor uint64
	for _, t := range trees {
		for i := range t.Nodes {
			n := &t.Nodes[i]
			costs := [...]float64{
				n.Self.Value, n.Total.Value, n.Self.Base, n.Total.Base, n.Self.Waiting, n.Total.Waiting,
			}
			for _, v := range costs {
				if !isExactInteger(v) || divisor == 1 {
					return 1
				}
				for rest := uint64(v); rest != 0; {
					divisor, rest = rest, divisor%rest
				}
			}
		}
	}
	return float64(max(divisor, 1))
}
