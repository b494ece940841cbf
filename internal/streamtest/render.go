package streamtest

import (
	"bufio"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/render"
	"github.com/profpipe/profpipe/wire"
)

// Render returns what a format's writer makes of streams.
func Render(t testing.TB, write func(*render.Job) error, o render.Options, streams ...[]byte) string {
	t.Helper()
	var b strings.Builder
	j := render.Job{Options: o, In: NewReader(streams...), Out: bufio.NewWriter(&b), Log: diag.Discard()}
	if err := write(&j); err != nil {
		t.Fatal(err)
	}
	if err := j.Out.Flush(); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

// Equal fails the test if two values differ.
func Equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if reflect.DeepEqual(got, want) { // far quicker
		return
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateComparable(wire.Weight{}), cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("-want +got:\n%.4000s", diff)
	}
}
