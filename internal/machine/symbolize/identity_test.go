package symbolize_test

import (
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/profpipe/profpipe/internal/machine/mangled"
	"github.com/profpipe/profpipe/internal/machine/object"
	"github.com/profpipe/profpipe/internal/machine/symbolize"
	"github.com/profpipe/profpipe/wire"
)

// everyByte returns a frame for each byte of a program's functions.
func (w *workshop) everyByte(file string) recording {
	return recording{object: w.recorded(file), frames: newProbe(w.path(file), 1<<30).frames}
}

// functions returns the names of the steps that have lines.
func (n named) functions() []string {
	names := map[string]bool{}
	for _, s := range slices.Concat(n.chains...) {
		if s.File != "" {
			names[s.Name] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}

func TestAFunctionHasOneNameWhetherInlinedOrNot(t *testing.T) {
	const always = `-DINLINE='inline __attribute__((always_inline))' -DLAMBDA='__attribute__((always_inline))'`
	for _, compiler := range []string{"g++", "g++ -gdwarf-4 -gsplit-dwarf", "g++ -flto", "clang++-19"} {
		w := newWorkshop(t, strings.Fields(compiler)[0])
		w.run(compiler + " -O0 -g -DINLINE= -DLAMBDA= -o called scopes.cc")
		w.run(compiler + " -O0 -g " + always + " -o inlined scopes.cc")
		for _, style := range []mangled.Style{mangled.Short, mangled.Full} {
			names := func(file string) []string {
				all := name(symbolize.Options{Demangle: style}, w.everyByte(file).stream()).functions()
				for i := range all {
					all[i] = strings.TrimPrefix(all[i], "void ") // the full style has a template's result, if its symbol does
				}
				slices.Sort(all)
				return all
			}
			want := names("called")
			if diff := cmp.Diff(want, names("inlined")); diff != "" || len(want) != 14 {
				t.Errorf("%s: of %d functions (-called +inlined):\n%s", compiler, len(want), diff)
			}
		}
	}
}

func TestAnInlinedFunctionTakesTheNameOfItsSymbol(t *testing.T) {
	w := newWorkshop(t, "g++")
	w.run(`cat >both.cc <<-END
			volatile long sink;
			template <unsigned long N> static inline __attribute__((always_inline)) void add() { sink += N; }
			void (*kept)() = add<4>;
			int main() { add<4>(); }
		END
		g++ -O1 -g -o prog both.cc`)
	got := w.everyByte("prog").name(object.Options{}).functions()
	if !slices.Equal(got, []string{"add<4ul>", "main"}) {
		t.Errorf("got %q", got)
	}
}

// writeTwins writes two equal functions, each with an inlined callee, and a function with two names.
const writeTwins = `
	twin() {
		echo "extern volatile long sink;"
		echo "static inline __attribute__((always_inline)) void pick_$1(long i) { sink = i; }"
		echo "void count_$1(long n) { for (long i = 0; i < n; i++) pick_$1(i); }"
	}
	twin apples >apples.c
	{ echo; echo; echo; twin oranges; } >oranges.c
	cat apples.c >both.c; twin oranges >>both.c
	cat >rest.c <<-END
		volatile long sink;
		#ifdef __cplusplus
		extern "C" {
		#endif
		long __inner_name(long n) { return n * sink; }
		long outer(long) __attribute__((alias("__inner_name")));
		#ifdef __cplusplus
		}
		#endif
	END
`

func TestFoldedFunctionsAreNotMixed(t *testing.T) {
	w := newWorkshop(t, "gcc", "g++", "clang-19", "ld.lld-19", "ld.gold")
	w.run(writeTwins)
	for _, build := range []string{
		"clang-19 -fuse-ld=lld apples.c oranges.c", "clang-19 -fuse-ld=lld oranges.c apples.c",
		"clang-19 -fuse-ld=lld -gsplit-dwarf both.c", "clang-19 -fuse-ld=lld -x c++ apples.c oranges.c",
		"clang-19 -fuse-ld=gold apples.c oranges.c", "gcc -fuse-ld=gold both.c", "g++ -fuse-ld=gold -gdwarf-4 both.c",
	} {
		w.run(build + " rest.c -O1 -g -ffunction-sections -shared -fPIC -fvisibility=protected -Wl,--icf=all -o prog")
		if w.run(`nm prog | awk '/count_/ {print $1}' | sort -u | wc -l`) != "1\n" {
			t.Fatalf("%s did not fold the functions", build)
		}
		got := w.everyByte("prog").name(object.Options{})
		if names := got.functions(); len(names) != 3 || !slices.Contains(names, "outer") {
			t.Errorf("%s: got %q, want one twin with its callee, and perf's choice of an alias", build, names)
		}
		for _, chain := range got.chains {
			text := ""
			for _, s := range chain {
				content, _ := os.ReadFile(s.File) // a step without a line has none
				source := strings.Split(string(content), "\n")
				if s.Line > 0 && s.Name != "outer" && !strings.Contains(source[s.Line-1], "void "+s.Name) {
					text += fmt.Sprintf(" %s at %s:%d", s.Name, path.Base(s.File), s.Line)
				}
			}
			if text != "" {
				t.Fatalf("%s: lines of another function:%s", build, text)
			}
		}
	}
}

func TestLabelsNameOnlyWhatTheyCover(t *testing.T) {
	w := newWorkshop(t, "gcc", "strip")
	w.run(`printf '%s\n' .text '.globl first' 'first: .zero 32' '.globl hidden' '.hidden hidden' 'hidden: .zero 16' \
			'.annobin_mark: .zero 16' '.globl last' 'last: .zero 32' >labels.s
		echo '__attribute__((used)) static int unnamed(int n) { return n * 3; }' >after.c
		gcc -shared -nostdlib -Wl,--build-id -o full labels.s after.c
		strip -N unnamed -o prog full`)
	var frames []wire.Frame
	for _, label := range []string{"first", "hidden", ".annobin_mark", "last", "unnamed"} {
		frames = append(frames, w.frameAt("full", label))
	}
	got := recording{object: w.recorded("prog"), frames: frames}.name(object.Options{})
	got.messages = ""
	got.expect(t, "first hidden hidden last ?")
}

func TestGoFunctionsHaveTheCompilersNames(t *testing.T) {
	w := newWorkshop(t, "go")
	w.run(`cat >local.go <<-END
			package main
			//go:noinline
			func each[T any](items []T) int { return len(items) }
			func main() { type point struct{ x int }; println(each(make([]struct{ P point }, 1))) }
		END
		go build -o prog local.go`)
	const generic = "main.each[go.shape.struct { P main.point·1 }]"
	symbols := []string{"runtime.goexit.abi0", strings.ReplaceAll(generic, "·", ".")}
	r := recording{object: w.recorded("prog")}
	for _, symbol := range symbols {
		r.frames = append(r.frames, w.frameAt("prog", symbol))
	}
	r.name(object.Options{}).expect(t, "runtime.goexit "+generic)
	r.names = symbols // as perf script gives them
	r.name(object.Options{}).expect(t, "runtime.goexit "+generic)
}
