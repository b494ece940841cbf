package otlp

import (
	"encoding/base64"
	"encoding/hex"
	"errors"
	"math"
	"strconv"

	"github.com/profpipe/profpipe/internal/format/jsonscan"
	"github.com/profpipe/profpipe/internal/format/protobuf"
	"github.com/profpipe/profpipe/wire"
)

// transcoder sorts one message of JSON into its parts, each as protobuf, so that one decoder serves both.
type transcoder struct {
	*message
	in    *jsonscan.Scanner
	depth int

	hasDictionary bool // a whole one
}

// readJSON reads each message of the input, of which the Collector's file exporter writes one a line.
func (r *reader) readJSON() error {
	j := r.job
	isFirst := true
	return jsonscan.EachDocument(j, func(in *jsonscan.Scanner) error {
		t := &transcoder{message: newMessage(j.Memory), in: in}
		defer t.close()
		isProfile := t.loadData()
		wasFirst := isFirst
		isFirst = false
		switch {
		case in.Refusal() != nil:
			return in.Refusal()
		case in.Damaged() && !t.hasDictionary && wasFirst:
			return errors.New("the dictionary of the samples' names is not whole")
		case !isProfile && wasFirst:
			return errors.New("this JSON has no resourceProfiles, so it is no OTLP profile")
		case in.Damaged() && !t.hasDictionary:
			j.Begin(wire.Source{}) // to bear the mark that it is cut
			return nil
		}
		return r.writeRows(t.message)
	})
}

func (t *transcoder) loadData() (isProfile bool) {
	for key := range t.in.Keys {
		switch {
		case isKey(key, "resourceprofiles"):
			isProfile = true
			for range t.in.Entries {
				t.loadGroup("resource", resourceSchema, "scopeprofiles", t.loadScope)
				t.in.Refuse(t.endResource())
			}
		case isKey(key, "dictionary"):
			isProfile = true
			t.loadDictionary()
			t.hasDictionary = t.in.OK()
		}
	}
	return isProfile
}

// loadGroup loads a ResourceProfiles or a ScopeProfiles.
func (t *transcoder) loadGroup(descriptionKey string, description schemaID, membersKey string, loadMember func()) {
	for key := range t.in.Keys {
		switch {
		case isKey(key, descriptionKey):
			t.description = t.appendObject(t.description, description)
		case isKey(key, membersKey):
			for range t.in.Entries {
				loadMember()
			}
		}
	}
}

func (t *transcoder) loadScope() { t.loadGroup("scope", scopeSchema, "profiles", t.loadProfile) }

func (t *transcoder) loadProfile() {
	var sample []byte
	for key := range t.in.Keys {
		switch {
		case isKey(key, "samples"), isKey(key, "sample"):
			for range t.in.Entries {
				sample = t.appendObject(sample[:0], sampleSchema)
				if t.in.OK() {
					t.in.Refuse(t.addSample(sample))
				}
			}
		case isKey(key, "locationindices"), isKey(key, "stringtable"):
			t.in.Refuse(errTooOld)
		default:
			t.header = t.appendField(t.header, headerSchema.field(key))
		}
	}
	t.layout = currentLayout // names say what the fields are
	t.in.Refuse(t.endProfile())
}

func (t *transcoder) loadDictionary() {
	var entry []byte
	for key := range t.in.Keys {
		table := dictionarySchema.field(key)
		if table == nil {
			continue
		}
		for range t.in.Entries {
			if table.kind == asText {
				entry = append(entry[:0], t.in.Text()...)
			} else {
				entry = t.appendObject(entry[:0], table.object)
			}
			t.in.Refuse(t.addEntry(table.number, entry))
		}
	}
}

func (t *transcoder) appendObject(b []byte, schema schemaID) []byte {
	const objectsInValue = 3 // a value, its list, and a pair
	t.depth++
	if t.depth > (maxNesting+1)*objectsInValue {
		t.in.Refuse(errNesting)
	}
	for key := range t.in.Keys {
		b = t.appendField(b, schema.field(key))
	}
	t.depth--
	return b
}

// appendField encodes the next value, or each in an array. It leaves an unknown field unread.
func (t *transcoder) appendField(b []byte, f *jsonField) []byte {
	if f == nil {
		return b
	}
	if !t.in.AtArray() {
		return t.appendValue(b, f)
	}
	for range t.in.Entries {
		b = t.appendValue(b, f)
	}
	return b
}

func (t *transcoder) appendValue(b []byte, f *jsonField) []byte {
	if len(b) > protobuf.MaxFieldSize {
		t.in.Refuse(errTooLong)
	}
	switch f.kind {
	case asObject:
		return protobuf.AppendBytes(b, f.number, t.appendObject(nil, f.object))
	case asText:
		return protobuf.AppendBytes(b, f.number, t.in.Text())
	case asBool:
		var value uint64
		if t.in.IsTrue() {
			value = 1
		}
		return protobuf.AppendNumber(b, f.number, value)
	}
	text := t.in.Text()
	if text == "" {
		return b // null
	}
	encoded, err := appendScalar(b, f, text)
	if !t.in.Require(err == nil, "a valid "+f.name) {
		return b
	}
	return encoded
}

func appendScalar(b []byte, f *jsonField, text string) ([]byte, error) {
	switch f.kind {
	case asHex:
		id, err := hex.DecodeString(text)
		if err != nil {
			id, err = base64.StdEncoding.DecodeString(text) // as protobuf's own JSON has it
		}
		return protobuf.AppendBytes(b, f.number, id), err
	case asBase64:
		data, err := base64.StdEncoding.DecodeString(text)
		return protobuf.AppendBytes(b, f.number, data), err
	case asDouble:
		value, err := strconv.ParseFloat(text, 64)
		return protobuf.AppendFixed64(b, f.number, math.Float64bits(value)), err
	case asTimestamp:
		value, err := parseInteger(text)
		return protobuf.AppendFixed64(b, f.number, value), err
	}
	value, err := parseInteger(text)
	return protobuf.AppendNumber(b, f.number, value), err
}

// parseInteger takes a signed or an unsigned number. JSON may spell a whole number as 1e3 or 1.0 too.
func parseInteger(text string) (uint64, error) {
	if unsigned, err := strconv.ParseUint(text, 10, 64); err == nil {
		return unsigned, nil
	}
	if signed, err := strconv.ParseInt(text, 10, 64); err == nil {
		return uint64(signed), nil
	}
	value, err := strconv.ParseFloat(text, 64)
	if err != nil || value != math.Trunc(value) || math.Abs(value) >= 1<<63 {
		return 0, strconv.ErrSyntax
	}
	return uint64(int64(value)), nil
}
