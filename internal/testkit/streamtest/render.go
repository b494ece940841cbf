package streamtest

import (
	"bufio"
	"bytes"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/wire"
)

// RunWriter returns what a format's writer makes of streams, and its messages.
func RunWriter(
	write func(*render.Job) error, o render.Options, streams ...[]byte,
) (output []byte, messages string, err error) {
	return RunJob(write, render.Job{Options: o}, streams...)
}

// RunJob is [RunWriter] for a job that has more than options, such as a terminal.
func RunJob(
	write func(*render.Job) error, j render.Job, streams ...[]byte,
) (output []byte, messages string, err error) {
	var out, said bytes.Buffer
	j.In, j.Out, j.Log = NewReader(streams...), bufio.NewWriter(&out), diag.New(&said, "prof-write", false)
	err = write(&j)
	if err == nil {
		err = j.Out.Flush()
	}
	j.Log.Flush()
	return out.Bytes(), said.String(), err
}

// Render is [RunWriter] for a writer that must succeed.
func Render(t testing.TB, write func(*render.Job) error, o render.Options, streams ...[]byte) string {
	t.Helper()
	output, _, err := RunWriter(write, o, streams...)
	Must(t, err)
	return string(output)
}

// WriteRows is [RunWriter] for rows, whose sources are dropped.
func WriteRows(
	write func(*render.Job) error, rows []Row, o render.Options,
) (output []byte, messages string, err error) {
	stream, err := Build(func(w *wire.Writer) error {
		for _, r := range rows {
			r.Thread.Source = 0
			if err := r.Write(w); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, "", err
	}
	return RunWriter(write, o, stream)
}

// T is the part of testing.TB that property tests have too.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Must fails the test on an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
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
