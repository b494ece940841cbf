package listing_test

import (
	"debug/elf"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/format/asm"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/machine/object"
	"github.com/profpipe/profpipe/internal/testkit/rendertest"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/internal/testkit/testenv"
	"github.com/profpipe/profpipe/wire"
)

const loopARM64 = `.globl spin
.type spin, %function
spin:	sub x0, x0, 1
	cbnz x0, spin
	ret
.size spin, . - spin
`

func TestBranchesOfARM64(t *testing.T) {
	const compiler = "aarch64-linux-gnu-gcc"
	testenv.Need(t, compiler)
	path := filepath.Join(t.TempDir(), "app")
	build := exec.Command(compiler, "-nostdlib", "-static", "-Wl,--build-id,-e,spin,-Ttext=0x500000", "-o", path, "-x", "assembler", "-")
	build.Stdin = strings.NewReader(loopARM64)
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	file, err := object.Open(path)
	if err != nil || file.ELF.Machine != elf.EM_AARCH64 {
		t.Fatal(err)
	}
	defer file.Close()
	start, _ := file.OffsetOf(0x500000)
	at := func(offset uint64) streamtest.Frame {
		frame := streamtest.Named("spin")
		frame.Object, frame.Offset = wire.Object{Path: path, BuildID: file.BuildID}, wire.Some(start+offset)
		return frame
	}
	// The loop goes round four times, and is left the fifth.
	back := streamtest.Branch{From: at(4), To: at(0)}
	missed := streamtest.Branch{From: at(4), To: at(0), Flags: wire.BranchMispredicted}
	stream := streamtest.Stream{Rows: []streamtest.Row{{
		Event: rendertest.CPUClock(), Count: wire.Some[uint64](1), Weight: wire.WeightOf(5), Stack: []streamtest.Frame{at(0)},
		Branches: []streamtest.Branch{{From: at(8), To: streamtest.Named("main")}, back, back, back, missed},
	}}}
	got := run(t, asm.Format(), stream.Bytes(t), render.Job{})
	const want = `5 ns   5 ns  100.00%   500000  >  sub     x0, x0, #0x1
                       500004   ↑ cbnz    x0, 0x500000 <spin>  ; taken 4 (75.0% of runs), mispredicted 1 (25.0%)
                       500008     ret  ; taken 1
`
	if !strings.HasSuffix(got.Out, want) {
		t.Errorf("%+v", got)
	}
}
