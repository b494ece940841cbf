package eventname_test

import (
	"testing"

	"github.com/profpipe/profpipe/internal/profile/eventname"
)

func TestMatch(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"cycles", "cycles:ppp"}: true, {"cycles", "cpu_core/cycles/"}: true, {"cycles", "cpu_atom/cycles:u/"}: true, {"cycles:u", "cpu_core/cycles/u"}: true,
		{"cpu-clock", "cpu-clock/freq=99/"}: true, {"sched:sched_switch", "sched:sched_switch"}: true, {"cpu/event=0x3c/", "cpu/event=0x3c/k"}: true,
		{"sched:*", "sched:sched_switch"}: true, {"*cycles", "cpu_core/ref-cycles/u"}: true, {"cpu_*/cycles/", "cpu_atom/cycles/P"}: true,
		{"*", "cpu/event=0x3c/"}: true, {"sched:*", "irq:sched"}: false, {"a[", "a["}: true,
		{"cycles", "ref-cycles"}: false, {"cycles:u", "cycles:k"}: false, {"cycles:u", "cycles"}: false, {"sched", "sched:sched_switch"}: false,
		{"cpu_core/cycles/", "cpu_atom/cycles/"}: false, {"cpu/event=0x3c/", "cpu/event=0xc0/"}: false,
	} {
		if eventname.Match(pair[0], pair[1]) != want {
			t.Errorf("%s matches %s: want %t", pair[0], pair[1], want)
		}
	}
}
