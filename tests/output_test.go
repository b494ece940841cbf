package tests

import (
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

const twoSamples = `app  4101   100.001000:   1000 cpu-clock: 
	            1220 load+0x20 (/opt/app)

app  4102   100.002000:   1000 cpu-clock: 
	            1420 sweep+0x20 (/opt/app)

`

func TestOutputThatIsAnInputIsRefused(t *testing.T) {
	sh := testenv.NewShell(t)
	sh.Write("script.txt", twoSamples)
	sh.OK(`prof-read script.txt -o a.prof; cp a.prof b.prof; cp a.prof cpu.4102; cp "$(type -P bash)" app
		ln -s a.prof link.prof; ln a.prof hard.prof; mkdir folder; cp script.txt folder/data
		cksum script.txt *.prof cpu.* app folder/data >sums`)
	for _, slip := range []string{
		"prof-read script.txt -o script.txt",
		"prof-read -o script.txt <script.txt",
		"prof-read folder -o folder/data",
		"prof-read script.txt --binary app -o app",
		"prof-sym a.prof --kallsyms script.txt -o script.txt",
		"prof-write a.prof --format bolt --binary app -o app",
		"prof-write link.prof --format folded -o hard.prof",
		"prof-write cpu.4102 --split tid -o cpu",
		"prof-write a.prof --split tid --list -o cpu >>a.prof",
		"prof-filter a.prof >>link.prof",
		"prof-filter a.prof -o /dev/stdout >>a.prof",
		"prof-agg a.prof b.prof -o b.prof",
		"prof-cmp a.prof b.prof --format json -o ./b.prof",
	} {
		sh.Expect(slip, 2, "is also the input")
		sh.Prints("cksum script.txt *.prof cpu.* app folder/data | diff sums -", "")
	}
	sh.Expect("prof-sym a.prof -o app", 2, "is a program")
	sh.Prints(`prof-filter --tid 4102 b.prof -o b.prof; prof-agg -o b.prof <b.prof; prof-write -f folded b.prof`,
		"app;sweep 1000\n")
}

func TestNewOutputIsNoMoreReadableThanItsInputs(t *testing.T) {
	sh := testenv.NewShell(t)
	sh.Write("script.txt", twoSamples)
	sh.Prints(`umask 022; chmod 644 script.txt; prof-read script.txt -o public.prof
		install -m 600 public.prof private.prof; install -m 640 public.prof group.prof
		prof-agg public.prof group.prof -o merged.prof
		prof-write -o stdin.csv <private.prof
		prof-write private.prof --split tid -o part
		prof-cmp -q public.prof private.prof -o change.json
		(umask 077; prof-write public.prof -o umask.txt)
		stat -c %a public.prof merged.prof stdin.csv part.4101 change.json umask.txt | xargs`,
		"644 640 600 600 600 600\n")
}

func TestEveryFormatWarnsOfAnIncompleteProfile(t *testing.T) {
	sh := testenv.NewShell(t)
	sh.Write("script.txt", twoSamples+"app  4101   100.004000: PERF_RECORD_LOST lost 37\n")
	sh.OK("prof-read script.txt -o lost.prof")
	const gap = "37 samples lost"
	for _, format := range strings.Fields("folded csv jsonl gperftools") {
		sh.Expect("prof-write lost.prof -o out --format "+format, 0, "incomplete", gap)
	}
	for _, format := range strings.Fields("report tree threads flamegraph svg") {
		if r := sh.Expect("prof-write lost.prof --format "+format, 0, gap); !strings.Contains(r.Stdout, gap) {
			t.Errorf("%s does not say in the file that samples were lost", format)
		}
	}
	sh.Expect("prof-write lost.prof --split tid -o part", 0, gap)
}

func TestExtensionThatStandsForNoFormatIsWrongUsage(t *testing.T) {
	sh := testenv.NewShell(t)
	sh.Write("in.folded", "main;load 12\n")
	sh.OK("prof-read in.folded -o in.prof")
	sh.Expect("prof-write in.prof -o flame.htlm", 2, "--format", ".html", ".pb.gz", ".txt")
	sh.Expect("prof-cmp in.prof in.prof -o change.svg", 2, "--format", ".md", ".txt")
	sh.Prints(`ls; prof-write in.prof >want; mkdir v1.2
		for name in out.txt OUT.LOG out .hidden v1.2/out; do prof-write in.prof -o $name; cmp want $name; done
		prof-write in.prof -f report -o any.xyz; cmp want any.xyz`, "in.folded\nin.prof\n")
}

func TestIgnoredInterruptStaysIgnored(t *testing.T) {
	sh := testenv.NewShell(t)
	// The command has set up its signals by the time that it opens the FIFO.
	sh.Prints(`mkfifo in; trap '' INT
		prof-read in -o out.prof & exec 3>in
		kill -INT $!; echo 'main 1' >&3; kill -INT $!; exec 3>&-; wait $!
		prof-write -f folded out.prof`, "main 1\n")
}
