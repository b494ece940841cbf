package symbolize_test

import (
	"bytes"
	"debug/elf"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/machine/object"
	"github.com/profpipe/profpipe/internal/machine/symbolize"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
	"github.com/profpipe/profpipe/wire"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// workshop is a shell with the test programs' sources, for tests that call the package and so need no commands.
type workshop struct {
	t   testing.TB
	dir string
}

func newWorkshop(t testing.TB, programs ...string) *workshop {
	t.Helper()
	if testing.Short() {
		t.Skip("runs compilers, which -short leaves out")
	}
	testenv.Need(t, append(programs, "bash")...)
	w := &workshop{t, t.TempDir()}
	w.run("cp -r " + must(filepath.Abs("testdata")) + "/* .")
	return w
}

func (w *workshop) run(script string) string {
	w.t.Helper()
	var stderr strings.Builder
	cmd := exec.Command("bash", "-e", "-o", "pipefail", "-c", script)
	cmd.Dir, cmd.Stderr = w.dir, &stderr
	out, err := cmd.Output()
	if err != nil {
		w.t.Fatalf("%s: %v\n%s", script, err, &stderr)
	}
	return string(out)
}

func (w *workshop) path(name string) string { return filepath.Join(w.dir, name) }

// recorded returns a file as a recording would describe it.
func (w *workshop) recorded(name string) wire.Object {
	f := must(object.Open(w.path(name)))
	defer f.Close()
	return wire.Object{Path: f.Path, BuildID: f.BuildID}
}

// symbol returns a symbol as debug/elf reads it.
func (w *workshop) symbol(file, name string) elf.Symbol {
	w.t.Helper()
	f := must(elf.Open(w.path(file)))
	defer func() { _ = f.Close() }()
	symbols := must(f.Symbols())
	i := slices.IndexFunc(symbols, func(s elf.Symbol) bool { return s.Name == name })
	if i < 0 {
		w.t.Fatalf("%s has no symbol %s", file, name)
	}
	return symbols[i]
}

// offset returns the file offset of an address, by way of the section headers, which the product does not use for that.
func offset(f *elf.File, address uint64) uint64 {
	for _, s := range f.Sections {
		if s.Flags&elf.SHF_EXECINSTR != 0 && address-s.Addr < s.Size {
			return address - s.Addr + s.Offset
		}
	}
	panic("the address is not in the code")
}

// frameAt returns a frame at the first byte of a function.
func (w *workshop) frameAt(file, name string) wire.Frame {
	f := must(elf.Open(w.path(file)))
	defer func() { _ = f.Close() }()
	return wire.Frame{Offset: wire.Some(offset(f, w.symbol(file, name).Value))}
}

// recording is frames of one object, each the whole stack of a sample.
type recording struct {
	source  wire.Source
	pid     wire.PID
	object  wire.Object
	mapping wire.Mapping
	frames  []wire.Frame
	names   []string // that the first frames have already
}

func (r recording) stream() []byte {
	var out bytes.Buffer
	w := must(wire.NewWriter(&out))
	source := w.AddSource(r.source)
	for i, f := range r.frames {
		r.mapping.Object = w.AddObject(r.object)
		f.Mapping = w.AddMapping(r.mapping)
		if i < len(r.names) {
			f.Lines = []wire.Line{{Function: w.AddFunction(wire.Function{Name: r.names[i]})}}
		}
		must(0, w.Write(&wire.Sample{
			Event: w.AddEvent(wire.Event{Name: "cycles"}), Thread: w.AddThread(wire.Thread{Source: source, PID: wire.Some(r.pid)}),
			Stack: w.AddStack([]wire.FrameID{w.AddFrame(f)}), Weight: wire.WeightOf(1),
		}))
	}
	must(0, w.Close())
	return out.Bytes()
}

// step is a line of a frame, with its function.
type step struct {
	wire.Function
	Line, Column, Discriminator uint32
}

// named is what prof-sym makes of a stream.
type named struct {
	stream   []byte
	chains   [][]step
	messages string
}

func name(o symbolize.Options, stream []byte) named {
	var out bytes.Buffer
	var messages strings.Builder
	log := diag.New(&messages, "prof-sym", false)
	s, w := must(symbolize.New(o, log)), must(wire.NewWriter(&out))
	must(0, s.Copy(wire.NewReader(bytes.NewReader(stream)), w))
	must(0, w.Close())
	s.Close()
	log.Flush()
	result := named{stream: out.Bytes(), messages: messages.String()}
	r := wire.NewReader(bytes.NewReader(result.stream))
	must(0, r.Each(func(row *wire.Sample) error {
		var chain []step
		for _, l := range r.Tables().Frame(r.Tables().Stack(row.Stack)[0]).Lines {
			chain = append(chain, step{r.Tables().Function(l.Function), l.Line, l.Column, l.Discriminator})
		}
		result.chains = append(result.chains, chain)
		return nil
	}))
	return result
}

func (r recording) name(search object.Options) named {
	return name(symbolize.Options{Search: search}, r.stream())
}

// expect checks each frame's outermost name, "?" for none, and that the messages hold the phrases or, with none, are empty.
func (n named) expect(t testing.TB, names string, phrases ...string) {
	t.Helper()
	var got []string
	for _, chain := range n.chains {
		got = append(got, append([]step{{Function: wire.Function{Name: "?"}}}, chain...)[len(chain)].Name)
	}
	if got := strings.Join(got, " "); got != names {
		t.Errorf("names: %s, want %s\n%s", got, names, n.messages)
	}
	n.says(t, phrases...)
}

func (n named) says(t testing.TB, phrases ...string) {
	t.Helper()
	if len(phrases) == 0 && n.messages != "" {
		t.Errorf("unexpected messages:\n%s", n.messages)
	}
	for _, phrase := range phrases {
		if !strings.Contains(n.messages, phrase) {
			t.Errorf("messages lack %q:\n%s", phrase, n.messages)
		}
	}
}
