package perfdata_test

import (
	"encoding/binary"
	"fmt"
	"slices"
	"testing"

	"github.com/profpipe/profpipe/internal/testkit/perfdatatest"
	"github.com/profpipe/profpipe/internal/testkit/streamtest"
)

// The loss is reported after the thread has come back on another CPU, so it must be known before sorting.
func TestAWaitStopsWhereRecordsWereLost(t *testing.T) {
	const contextSwitchFlag, typeLost, typeSwitch, out, ms = 1 << 26, 2, 14, 1 << 13, 1e6
	b := perfdatatest.New(perfdatatest.Event{
		Name: "cycles", Period: 1, Fields: perfdatatest.Usual | perfdatatest.CPU, Flags: contextSwitchFlag,
	})
	add := func(kind uint32, misc uint16, words ...uint64) {
		body, err := binary.Append(nil, binary.LittleEndian, words)
		streamtest.Must(t, err)
		b.Record(kind, misc, body)
	}
	const first, second = 11<<32 | 11, 12<<32 | 12 // then come the time and the CPU
	add(typeSwitch, out, first, 10*ms, 0)
	add(typeSwitch, 0, first, 14*ms, 0)
	add(typeSwitch, out, first, 15*ms, 0)
	add(typeSwitch, 0, second, 17*ms, 0)
	add(typeSwitch, 0, first, 800*ms, 1)
	add(typeLost, 0, 100, 40, second, 900*ms, 0)
	add(typeSwitch, out, first, 901*ms, 1)
	add(typeSwitch, 0, first, 904*ms, 1)

	got := read(b.File())
	streamtest.Must(t, got.err)
	var waits []string
	for _, row := range got.Rows {
		if length, _ := row.Weight.Uint64(); row.Event.WaitingTime {
			waits = append(waits, fmt.Sprintf("%d+%d", row.Time.Value/ms, length/ms))
		}
	}
	if want := []string{"10+4", "15+2", "901+3"}; !slices.Equal(waits, want) {
		t.Errorf("the waits are %v, want %v", waits, want)
	}
}
