package pprof

import (
	"errors"
	"io"

	"github.com/profpipe/profpipe/internal/format/ingest"
)

// Detect takes input that parses as fields of a profile. The format has no magic number, and
// text or another protocol buffer can parse as well, so it wants messages that only fit here.
func Detect(head []byte, _ bool) ingest.Confidence {
	// After this many, a fault is damage, which Read describes better.
	const enough = 2
	messages := 0
	for len(head) > 0 && messages < enough {
		f, rest, err := cutField(head)
		if errors.Is(err, errMalformed) || !fitsProfile(f) {
			return ingest.No
		}
		if isMessage(f.number) && len(f.data) > 0 {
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
func fitsProfile(f field) bool {
	switch {
	case isMessage(f.number) || f.number == profileString:
		return f.encoding == asBytes
	case f.number == profileComment:
		return f.encoding == asBytes || f.encoding == asVarint
	}
	return f.encoding == asVarint || f.number > profileLastField
}

// fitsMessage reports whether each field inside a message is encoded as its number demands. The
// message is telling if it has the first or second field, whose tags are control characters.
func fitsMessage(message field, isCut bool) (fits, telling bool) {
	for data := message.data; len(data) > 0; {
		f, rest, err := cutField(data)
		switch {
		case isCut && errors.Is(err, io.ErrUnexpectedEOF):
			return f.number == 0 || fitsInside(message.number, f), telling
		case err != nil || !fitsInside(message.number, f):
			return false, false
		}
		telling = telling || f.number <= 2 && (f.encoding == asVarint || f.number == sampleValue)
		data = rest
	}
	return true, telling
}

func fitsInside(message fieldNumber, f field) bool {
	switch {
	case message == profileSample && f.number == sampleLabel, message == profileLocation && f.number == locationLine:
		return f.encoding == asBytes
	case message == profileSample && f.number <= sampleValue:
		return f.encoding == asBytes || f.encoding == asVarint // a list of numbers, packed or not
	}
	return f.encoding == asVarint
}
