package pprof

import (
	"errors"
	"io"

	"github.com/profpipe/profpipe/internal/format/ingest"
)

// Detect takes input that parses as fields of a profile. The format has no magic
// number, and text can parse as well, so it wants a message that text cannot be.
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
			switch {
			case looksLikeMessage(f.data, err != nil):
				messages++
			case err == nil:
				return ingest.No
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

// looksLikeMessage wants the first or second field, which every message in a
// profile has, and whose tags as numbers are control characters.
func looksLikeMessage(data []byte, isCut bool) bool {
	found := false
	err := eachField(data, func(f field) error {
		found = found || f.number <= 2 && (f.encoding == asVarint || f.number == sampleValue && f.encoding == asBytes)
		return nil
	})
	return found && (err == nil || isCut && errors.Is(err, io.ErrUnexpectedEOF))
}
