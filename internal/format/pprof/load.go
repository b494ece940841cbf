package pprof

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/protobuf"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/spill/spool"
)

const (
	maxSize        = 2 << 30 // decompressed
	maxDefinitions = 1 << 24
	maxSampleTypes = 1 << 10
	maxComments    = 1 << 10 // later ones are not looked at
)

// file is a profile that has been sorted into its parts, but not decoded. Samples may come before
// the definitions that they use, so all of them wait in spools.
type file struct {
	header
	samples                        *spool.Buffer
	strings                        *protobuf.List
	mappings, locations, functions *table

	// What becomes the header, once the strings are known.
	fields        protobuf.Numbers
	rawTypes      []protobuf.Numbers
	rawPeriodType protobuf.Numbers
	rawComments   []uint64
}

func newFile(memory spill.Bytes) *file {
	return &file{
		samples: spool.New(memory / 8), strings: protobuf.NewList(memory / 4),
		mappings:  newTable("mapping", memory/32, memory/8),
		locations: newTable("location", memory/8, memory/2),
		functions: newTable("function", memory/16, memory/4),
	}
}

func (p *file) close() {
	p.samples.Close()
	for _, l := range []*protobuf.List{p.strings, p.mappings.List, p.locations.List, p.functions.List} {
		l.Close()
	}
}

// load reads the whole input.
func (p *file) load(j *ingest.Job) error {
	fields := protobuf.NewReader(j.Reader)
	for {
		start := fields.Offset()
		f, raw, err := fields.Next()
		switch {
		case errors.Is(err, io.EOF):
			return p.finish()
		case errors.Is(err, io.ErrUnexpectedEOF):
			if p.samples.Size() == 0 || p.finish() != nil || p.checkNames() != nil {
				return fmt.Errorf("the profile is cut in the field at byte %d, "+
					"before it has both samples and their names", start)
			}
			j.CutShortf("the profile is cut in the field at byte %d; the samples before it were read", start)
			return nil
		case err == nil && fields.Offset() > maxSize:
			return fmt.Errorf("the profile is over the limit of %d GiB, decompressed", maxSize>>30)
		case err == nil:
			err = p.add(f, raw)
		}
		if err != nil {
			return fmt.Errorf("byte %d: %w", start, err)
		}
	}
}

var errJoined = errors.New("these are several profiles joined into one; give them as separate files")

func (p *file) add(f protobuf.Field, raw []byte) (err error) {
	if !fitsProfile(f) {
		return errors.New("not a field of a pprof profile")
	}
	if p.strings.Len()+p.mappings.Len()+p.locations.Len()+p.functions.Len() > maxDefinitions {
		return fmt.Errorf("the profile's strings, mappings, locations and functions are over the limit of %d million",
			maxDefinitions/1_000_000)
	}
	switch f.Number {
	case profileSample:
		if len(f.Data) == 0 {
			return errors.New("a sample has no values")
		}
		_, err = p.samples.Write(raw)
	case profileString:
		err = p.strings.Add(f.Data)
	case profileMapping:
		err = p.mappings.add(f.Data)
	case profileLocation:
		err = p.locations.add(f.Data)
	case profileFunction:
		err = p.functions.add(f.Data)
	default:
		err = p.addToHeader(f)
	}
	return err
}

func (p *file) addToHeader(f protobuf.Field) (err error) {
	switch {
	case f.Number == profileSampleType && len(p.rawTypes) == maxSampleTypes:
		return fmt.Errorf("%d sample types are over the limit of %d", maxSampleTypes+1, maxSampleTypes)
	case f.Number == profileSampleType:
		var valueType protobuf.Numbers
		valueType, err = protobuf.NumbersOf(f.Data)
		p.rawTypes = append(p.rawTypes, valueType)
	case f.Number == profilePeriodType:
		p.rawPeriodType, err = protobuf.NumbersOf(f.Data)
	case f.Number == profileComment:
		err = f.EachNumber(func(comment uint64) error {
			if len(p.rawComments) < maxComments {
				p.rawComments = append(p.rawComments, comment)
			}
			return nil
		})
	case f.Number == profileTime && p.fields[profileTime] != 0:
		return errJoined
	case f.Number <= profileLastField:
		p.fields[f.Number] = f.Value
	}
	return err
}

// finish checks what can be checked before the samples are decoded, and fills in the header.
func (p *file) finish() error {
	if p.strings.Len() == 0 {
		return errors.New("the profile has no strings, so it is cut or is not a pprof profile")
	}
	texts := lookup{file: p}
	if texts.text(0) != "" {
		return errors.New("not a valid pprof profile: its first string is not empty")
	}
	valueTypeOf := func(raw *protobuf.Numbers) valueType {
		return valueType{texts.text(raw[valueTypeName]), texts.text(raw[valueTypeUnit])}
	}
	p.header = header{
		periodType: valueTypeOf(&p.rawPeriodType), period: int64(p.fields[profilePeriod]),
		time: int64(p.fields[profileTime]), duration: int64(p.fields[profileDuration]),
		defaultType: texts.text(p.fields[profileDefaultType]),
		dropFrames:  texts.text(p.fields[profileDropFrames]), keepFrames: texts.text(p.fields[profileKeepFrames]),
	}
	for i := range p.rawTypes {
		p.sampleTypes = append(p.sampleTypes, valueTypeOf(&p.rawTypes[i]))
	}
	for _, comment := range p.rawComments {
		p.comments = append(p.comments, texts.text(comment))
	}
	return cmp.Or(texts.err, p.mappings.checkIDs(), p.locations.checkIDs(), p.functions.checkIDs())
}

// checkNames makes sure, of a profile that is cut, that its strings came before the cut.
func (p *file) checkNames() error {
	texts := lookup{file: p}
	for position := range p.functions.Len() {
		function := texts.numbers(p.functions.At(position))
		texts.text(max(function[functionName], function[functionSystemName], function[functionFile]))
	}
	return texts.err
}

// eachSample visits the samples, each as an encoded message.
func (p *file) eachSample(visit func([]byte) error) error {
	fields := protobuf.NewReader(bufio.NewReaderSize(p.samples.Reader(), 64<<10))
	for number := 1; ; number++ {
		f, _, err := fields.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = visit(f.Data)
		}
		if err != nil {
			return fmt.Errorf("sample %d: %w", number, err)
		}
	}
}
