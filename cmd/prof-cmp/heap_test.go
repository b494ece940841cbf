package main

import (
	"strings"
	"testing"

	"github.com/google/pprof/profile"
)

// heapProfile returns a Go heap profile, in which each function allocated the same and still holds the given bytes.
func heapProfile(t *testing.T, held map[string]int64) string {
	p := &profile.Profile{SampleType: []*profile.ValueType{
		{Type: "alloc_objects", Unit: "count"}, {Type: "alloc_space", Unit: "bytes"},
		{Type: "inuse_objects", Unit: "count"}, {Type: "inuse_space", Unit: "bytes"},
	}}
	for name, bytes := range held {
		id := uint64(len(p.Function) + 1)
		function := &profile.Function{ID: id, Name: name}
		location := &profile.Location{ID: id, Line: []profile.Line{{Function: function}}}
		p.Function = append(p.Function, function)
		p.Location = append(p.Location, location)
		values := []int64{1 << 14, 1 << 24, bytes >> 10, bytes}
		p.Sample = append(p.Sample, &profile.Sample{Location: []*profile.Location{location}, Value: values})
	}
	var out strings.Builder
	if err := p.Write(&out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}
