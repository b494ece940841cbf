package stackdump_test

import (
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/stackdump"
	"github.com/profpipe/profpipe/internal/testkit/formattest"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
	"github.com/profpipe/profpipe/wire"
)

func TestCorpus(t *testing.T) { formattest.RuntimeCorpus{Kind: "stackdump", Format: "stacks"}.Check(t) }

const bpftrace = `Attaching 3 probes...
^C

@[, , idle]: 2
@[
    std::map<int, int>::operator[](int const&)+12
    main+7
, 
    vfs_read+20
    entry_SYSCALL_64_after_hwframe+118
, web, 41]: 5
@start[41]: 99999
@read_bytes[web, 
	7f00a1 read+18 (/usr/lib/libc.so.6)
	401136 0x401136 ([unknown])
]: 4096
@lat[
    a+1
]: 
[1]                    3 |@@@@@@@@      |
[2, 4)                 4 |@@@@@@@@@@@@@@|

@io_us[
    a+1
]: count 2, average 3, total 6
`

const offCPU = `Tracing off-CPU time (us) of all threads by user + kernel stack... Hit Ctrl-C to end.
^C
    schedule
    do_syscall_64
    --
    poll
    [unknown]
    -                Web Content (41)
        1500

    schedule
    [Missed User Stack]
    -                db (42)
        7

    schedule
    rcuos/0
        22

WARNING: 1 stack traces lost and could not be displayed.
`

const stackcount = `Tracing 1 functions for "submit_bio"... Hit Ctrl-C to end.
  submit_bio
  ext4_writepages
    b'tar' [15069]
    3

  submit_bio
    1

Detaching...
`

const wakers = `Tracing blocked time (us) by kernel off-CPU and waker stack for 5 secs.
    waker:           swapper/0 0
    hrtimer_interrupt
    hrtimer_wakeup
    --               --
    schedule
    do_nanosleep
    target:          sleep 41
        900
`

var dtrace = strings.ReplaceAll(`dtrace: description 'profile-99 ' matched 2 probes
CPU     ID                    FUNCTION:NAME
  0  64091                        :tick-60s 


                4

  web                                               
              libc.so.1'read+0xa
              web'main+0x10

              zfs'zfs_read+0x1
              unix'sys_syscall+0x17d
                3

              0x1040
              web'0x2000
  db                                                                9
       41
              web'main
           value  ------------- Distribution ------------- count    
             512 |                                         0        
            1024 |@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@@ 6        
`, "'", "`")

func TestEachToolsOutput(t *testing.T) {
	for text, want := range map[string][]string{
		bpftrace: {
			"samples [idle]  2/2",
			"samples [web] main;std::map<int, int>::operator[](int const&);entry_SYSCALL_64_after_hwframe;vfs_read 5/5",
			"read_bytes [web] 0x401136;read -/4096", "lat [] a 7/7", "io_us [] a 2/6",
		},
		offCPU: {
			"off-cpu [Web Content] ?;poll;do_syscall_64;schedule -/1500",
			"off-cpu [db] [Missed User Stack];schedule -/7", "off-cpu [rcuos/0] schedule -/22",
		},
		stackcount: {"calls [tar] ext4_writepages;submit_bio 3/3", "calls [] submit_bio 1/1"},
		wakers:     {"off-cpu [sleep] do_nanosleep;schedule;--;hrtimer_wakeup;hrtimer_interrupt -/900"},
		dtrace: {
			"samples []  4/4", "samples [web] main;read;sys_syscall;zfs_read 3/3",
			"samples [db] 0x2000;0x1040 9/9", "samples [] main 6/6",
		},
	} {
		p := formattest.Read(t, text)
		streamtest.Equal(t, p.Outline(t), want)
		streamtest.Equal(t, p.Parse(t).Account.UnparsedLines, 0)
	}
}

func TestFramesAndThreadsAreTakenApart(t *testing.T) {
	rows := formattest.Read(t, bpftrace).Parse(t).Rows
	var modes []wire.Mode
	for _, f := range rows[1].Stack {
		modes = append(modes, f.Mode)
	}
	streamtest.Equal(t, modes, []wire.Mode{wire.ModeKernel, wire.ModeKernel, wire.ModeUnknown, wire.ModeUnknown})
	streamtest.Equal(t, rows[1].Thread.PID.Value, 41)
	streamtest.Equal(t, rows[2].Stack[0].Object.Path, "/usr/lib/libc.so.6")
	streamtest.Equal(t, rows[2].Stack[0].Address.Value, 0x7f00a1)

	got := formattest.Read(t, offCPU).Parse(t)
	streamtest.Equal(t, got.Rows[0].Event, wire.Event{Name: "off-cpu", Unit: "microseconds", WaitingTime: true})
	streamtest.Equal(t, got.Account.CutStacks, 1)
}

func TestFlagsSayWhatTheValuesAre(t *testing.T) {
	read := func(o stackdump.Options) streamtest.Row {
		got, err := streamtest.ReadAs("stacks", o.Read, streamtest.Pipe("@[\n    a+1\n]: 5\n"), ingest.Options{})
		streamtest.Must(t, err)
		return got.Rows[0]
	}
	sized, timed := read(stackdump.Options{Unit: "bytes"}), read(stackdump.Options{Period: 1000})
	streamtest.Equal(t, []string{sized.Event.Unit, timed.Event.Unit}, []string{"bytes", "nanoseconds"})
	streamtest.Equal(t, []wire.Opt[uint64]{sized.Count, timed.Count}, []wire.Opt[uint64]{{}, wire.Some[uint64](5)})
	streamtest.Equal(t, timed.Weight.String(), "5000")
}

func TestACutDumpGivesWhatIsWhole(t *testing.T) {
	for text, end := range map[string]string{bpftrace: "401136 0x", offCPU: "rcuos", dtrace: "  db "} {
		got := formattest.Read(t, text[:strings.Index(text, end)]).Parse(t)
		if len(got.Rows) != 2 || !got.Account.CutShort {
			t.Errorf("cut at %q: %d rows, and %s", end, len(got.Rows), got.Messages)
		}
	}
}

func FuzzRead(f *testing.F) {
	formattest.Fuzz(f, "stacks", bpftrace, offCPU, stackcount, wakers, dtrace)
}
