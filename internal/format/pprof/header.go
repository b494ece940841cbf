package pprof

import (
	"slices"

	"github.com/profpipe/profpipe/internal/format/protobuf"
)

// valueType names a column of the samples' values, or what the period counts.
type valueType struct{ name, unit string }

// header is all of a profile but its samples and tables.
type header struct {
	sampleTypes []valueType
	defaultType string
	periodType  valueType
	period      int64

	time, duration         int64 // in nanoseconds
	dropFrames, keepFrames string
	comments               []string
}

// defaultColumn returns the sample type that pprof shows: the one that the file names, else the last.
func (h *header) defaultColumn() int {
	named := slices.IndexFunc(h.sampleTypes, func(t valueType) bool { return t.name == h.defaultType })
	if named < 0 || h.defaultType == "" {
		return len(h.sampleTypes) - 1
	}
	return named
}

// appendTo encodes the header as fields of a profile.
func (h *header) appendTo(b []byte, indexOf func(string) uint64) []byte {
	appendType := func(number fieldNumber, t valueType) {
		message := protobuf.Numbers{valueTypeName: indexOf(t.name), valueTypeUnit: indexOf(t.unit)}
		b = protobuf.AppendBytes(b, number, message.AppendTo(nil))
	}
	for _, t := range h.sampleTypes {
		appendType(profileSampleType, t)
	}
	if h.periodType != (valueType{}) {
		appendType(profilePeriodType, h.periodType)
	}
	for _, comment := range h.comments {
		b = protobuf.AppendNumber(b, profileComment, indexOf(comment))
	}
	fields := protobuf.Numbers{
		profileTime: uint64(h.time), profileDuration: uint64(h.duration),
		profilePeriod: uint64(h.period), profileDefaultType: indexOf(h.defaultType),
	}
	return fields.AppendTo(b)
}
