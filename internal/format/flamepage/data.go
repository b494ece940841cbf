package flamepage

import (
	"bufio"
	"encoding/json"
	"math"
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
	out.WriteString("],\n\"functions\":")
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
		Mode: "plain", Step: commonStep(&p.Callees, &p.Callers, &p.Functions),
	}
	if p.Compared {
		about.Mode = "compared"
	} else if p.Callees.Total().Base > 0 {
		about.Mode = "signed"
	}
	w.out.WriteString(`{"about":`)
	w.write(json.Marshal(about))
	w.tree("callees", &p.Callees, &about)
	w.tree("callers", &p.Callers, &about)
	w.tree("functions", &p.Functions, &about)
	w.out.WriteByte('}')
}

// tree writes one array of numbers. A node takes four: twice its function's
// index, plus one if it is inlined; its depth; self; and total. Unless the mode
// is plain, the base's self and total follow.
func (w *dataWriter) tree(name string, t *calltree.Tree, about *graphJSON) {
	w.out.WriteString(",\n\"" + name + `":{"threshold":` + strconv.FormatFloat(t.Threshold, 'g', -1, 64) + `,"nodes":[`)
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
		b = strconv.AppendInt(append(strconv.AppendInt(b, code, 10), ','), int64(n.Depth), 10)
		b = appendCost(appendCost(b, n.Self.Value/about.Step), n.Total.Value/about.Step)
		if about.Mode != "plain" {
			b = appendCost(appendCost(b, n.Self.Base/about.Step), n.Total.Base/about.Step)
		}
		w.out.Write(b)
	}
	w.out.WriteString("]}")
}

func (w *dataWriter) frameCode(f calltree.Frame) int64 {
	var inlined int64
	if f.Inlined {
		inlined, f.Inlined = 1, false
	}
	index, ok := w.indexes[f]
	if !ok {
		list := &w.functions
		object, ok := w.objects[f.Object]
		if !ok {
			object = len(list.ObjectNames)
			w.objects[f.Object], list.ObjectNames = object, append(list.ObjectNames, f.Object)
		}
		index = len(list.Names)
		w.indexes[f] = index
		list.Names, list.Objects = append(list.Names, f.Name), append(list.Objects, object)
		list.Kinds, list.Shades = append(list.Kinds, int(f.Kind)), append(list.Shades, shadeOf(f.Name))
	}
	return 2*int64(index) + inlined
}

// exactIntegers is the bound below which a float64 holds every integer.
const exactIntegers = 1 << 53

func appendCost(b []byte, v float64) []byte {
	b = append(b, ',')
	if v < exactIntegers && v == math.Trunc(v) {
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
			for _, v := range [...]float64{n.Self.Value, n.Total.Value, n.Self.Base, n.Total.Base} {
				if v >= exactIntegers || v != math.Trunc(v) || divisor == 1 {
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
