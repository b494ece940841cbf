package tests

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/profpipe/profpipe/internal/testkit/testenv"
)

// spilling is more distinct stacks than a budget of 64M holds.
const spilling = "mkdir spill; export TMPDIR=$PWD/spill PROF_MEMORY=64M; many 120000 | prof-read -o many.prof; "

func TestAFullDiskIsAFailure(t *testing.T) {
	sh := newShell(t)
	if _, err := os.Stat("/dev/full"); err != nil {
		testenv.Missing(t, "/dev/full")
	}
	for _, command := range []string{"prof-read a.folded", "prof-agg a.prof", "prof-write a.prof", "prof-write -f pprof a.prof", "prof-write -f csv a.prof"} {
		sh.Expect(command+" >/dev/full", 1, "cannot write stdout: no space left")
	}
	// A limit on file size fails a write part of the way through, as a full disk does.
	sh.OK(spilling + "prof-write many.prof -o whole.folded; test $(wc -l <whole.folded) = 120000")
	const limited = "export TMPDIR=$PWD/spill; ulimit -f 64; "
	sh.Expect(limited+"prof-write many.prof -o out.folded", 1, "cannot write out.folded")
	for _, command := range []string{"prof-agg", "prof-write -f folded", "prof-write"} {
		sh.Expect(limited+command+" --memory 64M many.prof >/dev/null", 1, "cannot spill to", "TMPDIR")
	}
	sh.Prints("ls -A . spill", ".:\na.folded\na.prof\nmany.prof\nspill\nwhole.folded\n\nspill:\n")
}

func TestWhatCannotFitInMemoryIsRefused(t *testing.T) {
	sh := newShell(t)
	sh.OK(`seq -f 'main;%0400g 1' 200000 | prof-read -o functions.prof`)
	sh.Expect("prof-cmp --memory 64M functions.prof functions.prof -o out.md", 1, "give a larger --memory")
	sh.Prints("ls -A", "a.folded\na.prof\nfunctions.prof\n")
}

func TestManyOrLongNamesFitTheLeastBudget(t *testing.T) {
	sh := newShell(t)
	sh.OK(`seq -f 'main;%02000g 1' 20000 | prof-read -o long.prof`)
	for _, format := range []string{"svg", "speedscope", "firefox"} {
		write := "prof-write long.prof --format " + format
		sh.OK(write + " --memory 64M >tight && " + write + " >roomy && cmp tight roomy")
	}
	sh.OK(`seq -f 'main;f%g 1' 90000 | prof-read -o many.prof`)
	sh.Expect("prof-cmp --memory 64M many.prof many.prof", 1, "90001 distinct names")
}

func TestAKilledStageIsAFailureAndLeavesNothing(t *testing.T) {
	sh := newShell(t)
	sh.OK(spilling + "mkdir out; mkfifo in")
	stages := []string{"prof-read <in", "prof-filter", "prof-agg", "prof-write -o out/x.folded"}
	for i := range stages {
		pipeline := strings.Replace(strings.Join(stages, " | "), stages[i], "sh -c 'echo $$ >victim; exec "+stages[i]+"'", 1)
		// Once the pipe has taken several copies, the stages are at work and prof-agg has spilled.
		r := sh.Run(`set +o pipefail; export TMPDIR=$PWD/spill PROF_MEMORY=64M; rm -f victim
			{ until [ -s victim ]; do sleep 0.01; done & cat many.prof{,,,,,}; wait $!; kill -9 $(cat victim); cat many.prof; } >in &
			` + pipeline)
		if left := sh.OK("find out spill -type f"); r.Status == 0 || left != "" {
			t.Errorf("%s killed: status %d, and it left %q", stages[i], r.Status, left)
		}
	}
}

// job is a pipeline that runs while a test talks to it.
type job struct {
	t      *testing.T
	stdin  io.WriteCloser
	stdout *bufio.Reader
	stderr bytes.Buffer
	group  int
	wait   func() int
}

// start runs a script whose shell outlives Ctrl-C, and so gives the pipeline's own status.
// Any stage can write to the test through descriptor 4.
func start(t *testing.T, sh *testenv.Shell, script string) *job {
	t.Helper()
	cmd, j := sh.Command("trap : INT; set +o pipefail; exec 4>&1; "+script), &job{t: t}
	cmd.Stderr = &j.stderr
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		j.stdin, err = cmd.StdinPipe()
	}
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	j.stdout, j.group = bufio.NewReader(stdout), cmd.Process.Pid
	j.wait = func() int {
		_, _ = io.Copy(io.Discard, j.stdout)
		_ = cmd.Wait() // the status says all
		return cmd.ProcessState.ExitCode()
	}
	return j
}

func (j *job) send(text string) {
	j.t.Helper()
	if _, err := io.WriteString(j.stdin, text); err != nil {
		j.t.Fatal(err)
	}
}

// await reads lines until one holds text.
func (j *job) await(text string) string {
	j.t.Helper()
	for {
		line, err := j.stdout.ReadString('\n')
		if strings.Contains(line, text) {
			return line
		} else if err != nil {
			j.t.Fatalf("no line has %q; status %d, stderr:\n%s", text, j.wait(), &j.stderr)
		}
	}
}

func (j *job) pressCtrlC() {
	j.t.Helper()
	if err := syscall.Kill(-j.group, syscall.SIGINT); err != nil {
		j.t.Fatal(err)
	}
}

func TestCtrlCDrainsPipesAndMarksTheOutput(t *testing.T) {
	sh := newShell(t)
	j := start(t, sh, "prof-read -f folded | prof-filter | tee -i out.prof | prof-write -f jsonl")
	j.send("main;long;before 1\n")
	j.await("before")
	j.pressCtrlC()
	j.send("after 2\n")
	j.await("after")
	if err := j.stdin.Close(); err != nil {
		t.Fatal(err)
	}
	if status := j.wait(); status != 130 || !strings.Contains(j.stderr.String(), "prof-write: warning: interrupted") {
		t.Errorf("status %d, stderr:\n%s", status, &j.stderr)
	}
	if r := sh.Expect("prof-agg out.prof | prof-write -f folded", 0, "interrupted"); r.Stdout != "after 2\nmain;long;before 1\n" {
		t.Errorf("the stream holds %q", r.Stdout)
	}
}

func TestASecondCtrlCAborts(t *testing.T) {
	sh := newShell(t)
	sh.OK("mkdir out")
	// The FIFO opens only when prof-agg is under way, and its writer, which ignores Ctrl-C, never ends it.
	j := start(t, sh, `mkfifo in; (trap '' INT; exec 3>in; echo ready; exec cat) <&0 & prof-agg in -o out/x.prof || echo "status $?"`)
	j.await("ready")
	ended := make(chan struct{})
	go func() { // signals that come close together may count as one
		for tick := time.Tick(50 * time.Millisecond); ; _ = syscall.Kill(-j.group, syscall.SIGINT) {
			select {
			case <-ended:
				return
			case <-tick:
			}
		}
	}()
	line := j.await("status")
	close(ended)
	if err := j.stdin.Close(); err != nil || line != "status 130\n" {
		t.Errorf("%s%v", line, err)
	}
	j.wait()
	sh.Prints("ls -A out", "")
}

func TestWindowsComeOutAsTheyClose(t *testing.T) {
	j := start(t, newShell(t), "prof-read | prof-agg --window 1s | prof-write -f jsonl")
	for _, at := range []string{"5.000000", "5.500000", "6.200000"} {
		j.send("app 7 " + at + ": 10 cycles:\n\t1010 main+0x10 (/opt/app)\n\n")
	}
	if line := j.await("main"); !strings.Contains(line, `"count":2,"weight":20,"time":5000000000,"duration":1000000000`) {
		t.Errorf("the first window is %s", line)
	}
	if err := j.stdin.Close(); err != nil || j.wait() != 0 {
		t.Errorf("%v: %s", err, &j.stderr)
	}
}
