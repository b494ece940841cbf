package tracepoint_test

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/format/tracepoint"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/wire"
)

func spell(fields []wire.Field) string {
	var words []string
	for i, f := range fields {
		value := string(rowkey.AppendValue(nil, &fields[i]))
		if f.Type == wire.FieldText {
			value = fmt.Sprintf("%q", value)
		}
		words = append(words, f.Name+"="+value)
	}
	return strings.Join(words, " ")
}

const description = `7
format:
	field:unsigned char common_flags;	offset:0;	size:1;	signed:0;
	field:short delta;	offset:2;	size:2;	signed:1;
	field:unsigned int mode;	offset:4;	size:4;	signed:0;
	field:const char * buffer;	offset:8;	size:8;	signed:0;
	field:char name[4];	offset:16;	size:4;	signed:0;
	field:u16 ports[2];	offset:20;	size:4;	signed:0;
	field:__data_loc char[] path;	offset:24;	size:4;	signed:0;
	field:__rel_loc u8[] key;	offset:28;	size:4;	signed:0;

print fmt: "delta=%d mode=%s%s big=%s", REC->delta, __print_flags(REC->mode & ((1UL << 3) - 1), "|", ` +
	`{ (unsigned long)1, "R" }, { 0x2, "W" }), REC->mode & 8 ? "+" : "", REC->delta > 9 ? "yes" : "no"
`

func payloadIn(order binary.AppendByteOrder) []byte {
	b := order.AppendUint16([]byte{0x08, 0}, 0xfffe)
	b = order.AppendUint64(order.AppendUint32(b, 15), 0x7f00)
	b = order.AppendUint16(order.AppendUint16(append(b, "ab\x00z"...), 80), 443)
	b = order.AppendUint32(order.AppendUint32(b, 3<<16|32), 2<<16|3)
	return append(b, "/x\x00\xca\xfe"...)
}

func TestPayloadsFollowTheirDescription(t *testing.T) {
	const want = `delta=-2 mode="R|W|0x4+" buffer=0x7f00 name="ab" ports[0]=80 ports[1]=443 path="/x" key=cafe big="no"`
	for _, order := range []binary.AppendByteOrder{binary.LittleEndian, binary.BigEndian} {
		format, payload := tracepoint.ParseFormat([]byte(description), order == binary.BigEndian), payloadIn(order)
		if got := spell(format.Append(nil, payload)); got != want || !format.InInterrupt(payload) {
			t.Errorf("%v gives %s", order, got)
		}
		if got := spell(format.Append(nil, payload[:9])); got != `delta=-2 mode="R|W|0x4+" big="no"` {
			t.Errorf("a short payload gives %s", got)
		}
	}
}

var printed = [][3]string{
	{"sched:sched_switch", "prev_comm=a b=c prev_pid=7 prev_state=R+ ==> next_comm=12 next_prio=-1",
		`prev_comm="a b=c" prev_pid=7 prev_state="R+" next_comm="12" next_prio=-1`},
	{"sched:sched_switch", "io:rx 2:7 [120] S ==> swapper/0:0 [98]",
		`prev_comm="io:rx 2" prev_pid=7 prev_prio=120 prev_state="S" next_comm="swapper/0" next_pid=0 next_prio=98`},
	{"sched:sched_wakeup", "app:7 [120] success=1 CPU:003", `comm="app" pid=7 prio=120 target_cpu=3`},
	{"sched:sched_stat_runtime", "comm=app pid=7 runtime=950 [ns]", `comm="app" pid=7 runtime=950`},
	{"kmem:kfree", "call_site=f+0x1 ptr=(nil) page=ffffea0000001000", `call_site="f+0x1" ptr=0x0 page=0xffffea0000001000`},
	{"syscalls:sys_enter_write", "fd: 0x00000001, buf: 0x7ffd00001000, count: 0x00001000",
		"fd=1 buf=0x7ffd00001000 count=4096"},
	{"syscalls:sys_enter_openat", `filename: 0x7ffd00001000 "/a, b: c", flags: O_RDWR, mode: 0644`,
		`filename=0x7ffd00001000 __filename_val="/a, b: c" flags="O_RDWR" mode=420`},
	{"syscalls:sys_exit_read", "0xfffffffffffffff5", "ret=-11"},
	{"raw_syscalls:sys_enter", "NR 1 (2, ff)", "id=1 args[0]=2 args[1]=255"},
	{"raw_syscalls:sys_exit", "NR 1 = -2", "id=1 ret=-2"},
	{"probe_app:put", `(401136) size=3 name="a b=c"`, `__probe_ip=0x401136 size=3 name="a b=c"`},
	{"block:block_rq_issue", "8,0 W 4096 () 8 + 8 [app]", ""},
}

func TestPrintedPayloads(t *testing.T) {
	var p tracepoint.TextParser
	for _, c := range printed {
		if got := spell(p.Append(nil, c[0], []byte(c[1]))); got != c[2] {
			t.Errorf("%s gives %s, want %s", c[1], got, c[2])
		}
	}
}

func TestAccesses(t *testing.T) {
	var a tracepoint.AccessSpeller
	for access, want := range map[tracepoint.Access]string{
		{Address: 0x10, Latency: 31, Source: 0x68100142}: `address=0x10 latency=31 data_source="L1 hit"`,
		{Source: 1<<37 | 13<<33 | 1<<7}:                  `data_source="Remote RAM miss"`,
		{Source: 0x1e05080021}:                           "",
	} {
		if got := spell(a.Append(nil, access)); got != want {
			t.Errorf("%x gives %s, want %s", access, got, want)
		}
	}
}

func FuzzPayloads(f *testing.F) {
	f.Add(description, payloadIn(binary.LittleEndian))
	for _, c := range printed {
		f.Add(c[0], []byte(c[1]))
	}
	f.Fuzz(func(t *testing.T, text string, payload []byte) {
		fields := tracepoint.ParseFormat([]byte(text), false).Append(nil, payload)
		for _, field := range new(tracepoint.TextParser).Append(fields, text, payload) {
			if field.Name == "" {
				t.Error("a field has no name")
			}
		}
	})
}
