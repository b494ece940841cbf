package pprof

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/google/pprof/profile"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
	"github.com/profpipe/profpipe/wire"
)

// top is the beginning of a report. A row is "SELF TOTAL SELF% NAME", with exact costs.
type top struct {
	Event, Total string
	Rows         []string
}

var (
	pprofType  = regexp.MustCompile(`(?m)^Type: (.*)$`)
	pprofTotal = regexp.MustCompile(`of (\d+)\w* total`)
	pprofRow   = regexp.MustCompile(`(?m)^ *(-?\d+)\w* +(\S+)% +\S+% +(-?\d+)\w* +\S+% +(.*?)(?: \((?:partial-)?inline\))?$`)
)

// pprofTop runs the oracle. Its flags only make the figures exact, and keep it from looking for binaries.
func pprofTop(sh *testenv.Shell, unit, files string) top {
	text := sh.OK("go tool pprof -top -nodefraction=0 -symbolize=demangle=default -unit=" + unit + " " + files)
	result := top{Event: pprofType.FindStringSubmatch(text)[1], Total: pprofTotal.FindStringSubmatch(text)[1]}
	for _, row := range pprofRow.FindAllStringSubmatch(text, -1) {
		name := strings.Replace(row[4], "<unknown>", "[unknown]", 1)
		result.Rows = append(result.Rows, fmt.Sprintf("%s %s %s %s", row[1], row[3], roughly(row[2]), name))
	}
	return result
}

// roughly gives a percentage without its sign, at the two digits that pprof prints of a small one.
func roughly(percentage string) string {
	var value float64
	_, _ = fmt.Sscan(strings.TrimPrefix(percentage, "-"), &value)
	return fmt.Sprintf("%.0f%%", value)
}

// ourTop returns the first table of our report with no flags, and its unit.
func ourTop(t *testing.T, sh *testenv.Shell, files string) (result top, unit string) {
	t.Helper()
	records, err := csv.NewReader(strings.NewReader(sh.OK("prof-read " + files + " | prof-write -f csv"))).ReadAll()
	streamtest.Must(t, err)
	result.Event, unit = records[1][0], records[1][1]
	var total wire.Weight
	for _, r := range records[1:] {
		if r[0] != result.Event {
			break
		}
		self, err := wire.ParseWeight(r[2])
		streamtest.Must(t, err)
		total, _ = total.Add(self)
		result.Rows = append(result.Rows, fmt.Sprintf("%s %s %s %s", r[2], r[3], roughly(r[4]), r[len(r)-1]))
	}
	result.Total = total.String()
	return result, unit
}

// firstTen returns the first ten rows, and any that tie with the last in self cost, whose order is free.
func firstTen(rows []string) []string {
	selfOf := func(row string) string { return strings.Fields(row)[0] }
	end := min(len(rows), 10)
	for end < len(rows) && selfOf(rows[end]) == selfOf(rows[end-1]) {
		end++
	}
	return slices.Sorted(slices.Values(rows[:end]))
}

func checkTop(t *testing.T, sh *testenv.Shell, files string) {
	t.Helper()
	got, unit := ourTop(t, sh, files)
	want := pprofTop(sh, unit, files)
	got.Rows, want.Rows = firstTen(got.Rows), firstTen(want.Rows)
	if diff := cmp.Diff(want, got); diff != "" || len(want.Rows) == 0 {
		t.Errorf("%s: -pprof +ours:\n%s", files, diff)
	}
}

func TestReportOfEveryRealProfileEqualsPprofs(t *testing.T) {
	paths, _ := filepath.Glob(filepath.Join(testenv.Corpus(t), "pprof", "*"))
	if len(paths) == 0 {
		t.Fatal("the corpus has no pprof files")
	}
	sh := testenv.NewShell(t)
	for _, path := range paths {
		checkTop(t, sh, "'"+path+"'")
	}
}

// folded returns a profile with a sample for each line, such as "main;load 3 30".
// Functions joined by + are inlined in one location, the outermost first.
func folded(types string, lines ...string) *profile.Profile {
	p := &profile.Profile{SampleType: typesOf(types), PeriodType: typesOf(types)[0]}
	for _, line := range lines {
		fields, s := strings.Fields(line), &profile.Sample{}
		for _, frame := range slices.Backward(strings.Split(fields[0], ";")) {
			l := &profile.Location{ID: uint64(len(p.Location) + 1)}
			for _, name := range slices.Backward(strings.Split(frame, "+")) {
				f := &profile.Function{ID: uint64(len(p.Function) + 1), Name: name}
				p.Function, l.Line = append(p.Function, f), append(l.Line, profile.Line{Function: f})
			}
			p.Location, s.Location = append(p.Location, l), append(s.Location, l)
		}
		s.Value = make([]int64, len(fields)-1)
		for i := range s.Value {
			_, _ = fmt.Sscan(fields[i+1], &s.Value[i])
		}
		p.Sample = append(p.Sample, s)
	}
	return p
}

func TestDefaultTypeAndOrderSurviveEveryStage(t *testing.T) {
	sh := testenv.NewShell(t)
	sh.Write("in.pb", string(encode(folded("objects/count space/bytes", "main 900 3"))))
	sh.Prints("prof-read in.pb | prof-filter --rename-event 'space=>size' | prof-write -q -f folded", "main 3\n")
	for _, c := range []struct{ types, named, shown string }{
		{"z/count y/bytes x/count", "", "x"},
		{"z/count y/bytes x/count", "y", "y"},
		{"z/count y/bytes x/count", "missing", "x"},
		{"samples/count cpu/nanoseconds wall/nanoseconds", "samples", "samples"},
		{"samples/count cpu/nanoseconds", "samples", "samples"},
		{"cpu/nanoseconds samples/count", "", "samples"},
	} {
		columns := len(typesOf(c.types))
		p := folded(c.types, "main;a"+" 900 20 3"[:[]int{2: 7, 3: 9}[columns]])
		p.DefaultSampleType = c.named
		sh.Write("in.pb", string(encode(p)))
		if got, _ := ourTop(t, sh, "in.pb"); got.Event != c.shown {
			t.Errorf("%+v opens on %s", c, got.Event)
		}
		sh.OK("prof-read in.pb | prof-filter --focus a | prof-sym | prof-agg --by none | prof-write -o out.pb.gz")
		back := parseFile(t, filepath.Join(sh.Dir, "out.pb.gz"))
		var types []string
		for _, sampleType := range back.SampleType {
			types = append(types, sampleType.Type+"/"+sampleType.Unit)
		}
		shown, err := back.SampleIndexByName("")
		if err != nil || strings.Join(types, " ") != c.types || back.SampleType[shown].Type != c.shown {
			t.Errorf("%+v comes back as %s, with the default %q", c, types, back.DefaultSampleType)
		}
	}
}

func TestSharesOfADifferenceAreOfItsBase(t *testing.T) {
	sh := testenv.NewShell(t)
	sh.Write("old.pb", string(encode(folded("cpu/nanoseconds", "main;load 600", "main;mix 400"))))
	sh.Write("new.pb", string(encode(folded("cpu/nanoseconds", "main;load 800", "main;mix 350"))))
	sh.OK("go tool pprof -proto -symbolize=none -diff_base old.pb new.pb >diff.pb.gz")
	sh.OK("prof-read diff.pb.gz | prof-agg --by none -o merged.prof")
	want := slices.Sorted(slices.Values(pprofTop(sh, "ns", "diff.pb.gz").Rows))
	for _, file := range []string{"diff.pb.gz", "merged.prof"} {
		got, _ := ourTop(t, sh, file)
		streamtest.Equal(t, firstTen(got.Rows), want)
	}
	if tree := sh.OK("prof-write merged.prof -f tree | grep load"); !strings.Contains(tree, "20.00%") {
		t.Errorf("the tree has %s", tree)
	}
}

func TestUnitsAreMergedAsPprofDoes(t *testing.T) {
	sh := testenv.NewShell(t)
	sh.Write("ms.pb", string(encode(folded("cpu/milliseconds", "main;load 3"))))
	sh.Write("us.pb", string(encode(folded("cpu/microseconds", "main;load 7", "main;send 1"))))
	checkTop(t, sh, "us.pb ms.pb")
	sh.OK("prof-read ms.pb us.pb | prof-write -o both.pb.gz")
	got, unit := ourTop(t, sh, "both.pb.gz")
	streamtest.Equal(t, got.Total+" "+unit, "3008 microseconds")
}

func TestFramesAreDroppedAsThePprofLibraryDoes(t *testing.T) {
	names := []string{"main", "run", "malloc", "pool_alloc", ".calloc", "alloc(int)", "operator()", "allocate"}
	random := rand.New(rand.NewPCG(1, 2))
	var lines []string
	for range 300 {
		var stack strings.Builder
		for range 1 + random.IntN(5) {
			stack.WriteString(names[random.IntN(len(names))] + ";;+"[random.IntN(3):][:1])
		}
		lines = append(lines, strings.TrimRight(stack.String(), ";+")+" 1")
	}
	p := folded("space/bytes", lines...)
	p.DropFrames, p.KeepFrames = `[a-z_]*alloc|operator\(\)`, "pool_.*"
	got, err := read(encode(p))
	streamtest.Must(t, err)
	back, _ := written(t, roomy, got.Rows...)
	streamtest.Must(t, p.RemoveUninteresting())
	streamtest.Equal(t, content(back), content(p))
}

func TestEveryStringIsUTF8(t *testing.T) {
	row := counted("cycl\xe9s", 1, 1, named("caf\xe9", "caf\xe8", "café"))
	row.Thread.Comm = wire.Some("обр\xd0")
	row.Labels = []wire.Label{{Key: "\xff", Text: "\xfe"}}
	row.Stack[0].Object.Path = "/opt/\xe9"
	p, _ := written(t, roomy, row)
	text := strings.Join(slices.Collect(maps.Keys(content(p))), "\n")
	if !utf8.ValidString(text) {
		t.Errorf("%q is not UTF-8", text)
	}
	for _, want := range []string{`caf\xe9`, `caf\xe8`, "café", `обр\xd0`, `/opt/\xe9`} {
		if !strings.Contains(text, want) {
			t.Errorf("%q lacks %s", text, want)
		}
	}
}

func TestGapsSurviveAsComments(t *testing.T) {
	account := wire.Account{Lost: 37, UnparsedLines: 1, CutShort: true}
	stream := streamtest.Stream{Accounts: []wire.Account{account}, Rows: []streamtest.Row{counted("cycles", 1, 1, named("a"))}}
	p, err := profile.ParseData([]byte(streamtest.Render(t, Write, roomy, stream.Bytes(t))))
	streamtest.Must(t, err)
	p.Comments = append(p.Comments, "5 samples of something else")
	got, err := read(encode(p))
	streamtest.Must(t, err)
	streamtest.Equal(t, got.Account, account)
}

func TestMoreDefinitionsThanTheCatalogKeepsSurvive(t *testing.T) {
	// Each mapping counts for many definitions, which keeps the test small.
	const programs = spill.MostDigests/mappingSize + 100
	var rows []streamtest.Row
	for i := range 2 * programs {
		stack := named(fmt.Sprint("f", i%programs), "main")
		stack[0].Object.Path = fmt.Sprint("/opt/demo/", i%programs)
		rows = append(rows, counted("cycles", 1, 3, stack))
	}
	data, _, err := streamtest.WriteRows(Write, rows, roomy)
	streamtest.Must(t, err)
	p, err := profile.ParseData(data)
	streamtest.Must(t, err)
	sums := content(p)
	streamtest.Equal(t, len(sums), 2*programs)
	streamtest.Equal(t, slices.Compact(slices.Sorted(maps.Values(sums))), []int64{2, 6})

	spilt, _, err := streamtest.WriteRows(Write, rows, render.Options{Memory: spill.MiB})
	if err != nil || !bytes.Equal(spilt, data) {
		t.Errorf("the output differs with little memory (%v)", err)
	}
}
