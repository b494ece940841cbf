package pprof

import (
	"errors"
	"io"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/protobuf"
)

// Detect takes input that parses as fields of a profile. The format has no magic number, and
// text or another protocol buffer can parse as well, so it wants messages that only fit here.
func Detect(head []byte, _ bool) ingest.Confidence {
	// After this many, a fault is damage, which Read describes better.
	const enough = 2
	messages := 0
	for len(head) > 0 && messages < enough {
		f, rest, err := protobuf.CutField(head)
		if errors.Is(err, protobuf.ErrMalformed) || !fitsProfile(f) {
			return ingest.No
		}
		if isMessage(f.Number) && len(f.Data) > 0 {
			isCut := err != nil
			fits, telling := fitsMessage(f, isCut)
			if !fits || !telling && !isCut {
				return ingest.No
			}
			if telling {
				messages++
			}
		}
		head = rest
	}
	if messages == 0 {
		return ingest.No
	}
	return ingest.Maybe
}

func isMessage(n fieldNumber) bool {
	return profileSampleType <= n && n <= profileFunction || n == profilePeriodType
}

// fitsProfile reports whether a field is encoded as its number demands.
func fitsProfile(f protobuf.Field) bool {
	switch {
	case isMessage(f.Number) || f.Number == profileString:
		return f.Encoding == protobuf.AsBytes
	case f.Number == profileComment:
		return f.Encoding == protobuf.AsBytes || f.Encoding == protobuf.AsVarint
	}
	return f.Encoding == protobuf.AsVarint || f.Number > profileLastField
}

// fitsMessage reports whether each field inside a message is encoded as its number demands. The
// message is telling if it has the first or second field, whose tags are control characters.
func fitsMessage(message protobuf.Field, isCut bool) (fits, telling bool) {
	for data := message.Data; len(data) > 0; {
		f, rest, err := protobuf.CutField(data)
		switch {
		case isCut && errors.Is(err, io.ErrUnexpectedEOF):
			return f.Number == 0 || fitsInside(message.Number, f), telling
		case err != nil || !fitsInside(message.Number, f):
			return false, false
		}
		telling = telling || f.Number <= 2 && (f.Encoding == protobuf.AsVarint || f.Number == sampleValue)
		data = rest
	}
	return true, telling
}

func fitsInside(message fieldNumber, f protobuf.Field) bool {
	switch {
	case message == profileSample && f.Number == sampleLabel, message == profileLocation && f.Number == locationLine:
		return f.Encoding == protobuf.AsBytes
	case message == profileSample && f.Number <= sampleValue:
		return f.Encoding == protobuf.AsBytes || f.Encoding == protobuf.AsVarint // a list of numbers, packed or not
	}
	return f.Encoding == protobuf.AsVarint
}
