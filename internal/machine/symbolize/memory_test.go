package symbolize_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/machine/cache"
	"github.com/profpipe/profpipe/internal/machine/object"
	"github.com/profpipe/profpipe/internal/machine/symbolize"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// With next to no cache, sections go to disk, tables are cut into blocks, and everything is read again and again.
func TestNamesDoNotDependOnMemory(t *testing.T) {
	w := newWorkshop(t, "g++")
	w.run(`for n in {1..2000}; do echo "label_$n: .zero 3"; done >labels.s
		echo '.section .note.GNU-stack, "", %progbits' >>labels.s
		g++ -O2 -g -gz -DINLINE=inline -DLAMBDA= -include vector -include string -o prog scopes.cc labels.s`)
	r := w.everyByte("prog")
	first := w.frameAt("prog", "label_1").Offset.Value
	for offset := first; offset < first+6000; offset += 31 {
		r.frames = append(r.frames, wire.Frame{Offset: wire.Some(offset)})
	}
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(r.frames), func(i, j int) { r.frames[i], r.frames[j] = r.frames[j], r.frames[i] })
	want := r.name(object.Options{})
	cache.SetBudget(0)
	defer cache.SetBudget(64 * spill.MiB)
	got := r.name(object.Options{})
	got.equals(t, want)
	got.says(t)
}

func TestTheSummaryCountsForgottenObjects(t *testing.T) {
	var messages strings.Builder
	s := must(symbolize.New(symbolize.Options{}, diag.New(&messages, "prof-read", false)))
	w := must(wire.NewWriter(&bytes.Buffer{}))
	lasting := s.Object(wire.Object{Path: "/opt/demo/server"}, object.Origin{})
	for i := range 5000 {
		s.Object(wire.Object{Path: fmt.Sprint("/opt/demo/test", i)}, object.Origin{}).Lines(w, 0, false)
		lasting.Lines(w, uint64(i), false)
	}
	s.Close()
	must(0, w.Close())
	named{messages: messages.String()}.says(t, "10000 frames", "5000 in /opt/demo/server", "4996 in 4996 other objects")
}
