package otlp

import (
	"bytes"
	"errors"
	"io"

	"github.com/profpipe/profpipe/internal/diag/plaintext"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/jsonscan"
	"github.com/profpipe/profpipe/internal/format/protobuf"
)

// Detect takes either encoding. Neither has a magic number.
func Detect(head []byte, _ bool) ingest.Confidence {
	if confidence := detectProtobuf(head); confidence != ingest.No {
		return confidence
	}
	return jsonscan.HasKey(plaintext.Bytes(head),
		jsonscan.Key{Name: "resourceProfiles"}, jsonscan.Key{Name: "resource_profiles"},
		jsonscan.Key{Under: "dictionary", Name: "mappingTable"}, jsonscan.Key{Under: "dictionary", Name: "stringTable"})
}

// prefixSize is that of the big-endian length which the Collector's file exporter puts before each message.
const prefixSize = 4

func hasLengthPrefix(head []byte) bool {
	return len(head) > prefixSize && detectMessage(head) == ingest.No && detectMessage(head[prefixSize:]) == ingest.Sure
}

func detectProtobuf(head []byte) ingest.Confidence {
	if hasLengthPrefix(head) {
		return ingest.Sure
	}
	return detectMessage(head)
}

func detectMessage(head []byte) ingest.Confidence {
	first, _, _ := protobuf.CutField(head)
	switch {
	case first.Encoding != protobuf.AsBytes:
		return ingest.No
	case first.Number == dataDictionary:
		return detectDictionary(first.Data)
	case first.Number != dataResource:
		return ingest.No
	}
	// Traces, metrics and logs are nested in the same way, so only a sample type decides.
	sampleType := descend(head, dataResource, groupMember, groupMember, profileSampleType)
	if isValueType(sampleType) {
		return ingest.Sure
	}
	_, _, err := protobuf.CutField(head)
	key, _, _ := protobuf.CutField(descend(head, dataResource, groupDescription, resourceAttribute))
	if sampleType == nil && errors.Is(err, io.ErrUnexpectedEOF) && key.Number == pairKey && len(key.Data) > 0 &&
		bytes.ContainsRune(head, rune(pairValue<<3)|rune(protobuf.AsBytes)) {
		return ingest.Maybe // the head ends among the resource's attributes
	}
	return ingest.No
}

// detectDictionary looks for the empty entry with which each table begins.
func detectDictionary(dictionary []byte) ingest.Confidence {
	first, _, err := protobuf.CutField(dictionary)
	switch {
	case err != nil || first.Encoding != protobuf.AsBytes || first.Value != 0 || first.Number > stackTable:
		return ingest.No
	case first.Number == stringTable || descend(dictionary, stringTable) != nil:
		return ingest.Sure
	}
	return ingest.Maybe // a pprof sample with no stack begins like this too
}

// descend returns what there is of the first message at a path of fields, or nil.
func descend(message []byte, path ...protobuf.Number) []byte {
	if len(path) == 0 {
		return message
	}
	for len(message) > 0 {
		f, rest, _ := protobuf.CutField(message) // rest is empty after an error
		if f.Number == path[0] && f.Encoding == protobuf.AsBytes {
			if found := descend(f.Data, path[1:]...); found != nil {
				return found
			}
		}
		message = rest
	}
	return nil
}

func isValueType(message []byte) bool {
	const temporality = 3 // a field until protocol 1.9
	err := protobuf.EachField(message, func(f protobuf.Field) error {
		if f.Encoding != protobuf.AsVarint || f.Number > temporality {
			return protobuf.ErrMalformed
		}
		return nil
	})
	return err == nil && len(message) > 0
}

// isJSON tells the encodings apart. A newline and a brace can begin either.
func isJSON(head []byte) bool {
	isControl := func(r rune) bool { return r < '\t' || r > '\r' && r < ' ' }
	return detectProtobuf(head) == ingest.No && !bytes.ContainsFunc(plaintext.Bytes(head), isControl)
}
