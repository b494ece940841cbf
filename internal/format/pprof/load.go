package pprof

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/profpipe/profpipe/internal/format/ingest"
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
	strings                        *list
	mappings, locations, functions *table

	// What becomes the header, once the strings are known.
	fields        numbers
	rawTypes      []numbers
	rawPeriodType numbers
	rawComments   []uint64
}

func newFile(memory spill.Bytes) *file {
	return &file{
		samples: spool.New(memory / 8), strings: newList(memory / 4),
		mappings:  newTable("mapping", memory/32, memory/8),
		locations: newTable("location", memory/8, memory/2),
		functions: newTable("function", memory/16, memory/4),
	}
}

func (p *file) close() {
	p.samples.Close()
	for _, l := range []*list{p.strings, p.mappings.list, p.locations.list, p.functions.list} {
		l.close()
	}
}

// load reads the whole input.
func (p *file) load(j *ingest.Job) error {
	fields := fieldReader{in: j.Reader}
	for {
		start := fields.offset
		f, raw, err := fields.next()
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
		case err == nil && fields.offset > maxSize:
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

func (p *file) add(f field, raw []byte) (err error) {
	if !fitsProfile(f) {
		return errors.New("not a field of a pprof profile")
	}
	if p.strings.length+p.mappings.length+p.locations.length+p.functions.length > maxDefinitions {
		return fmt.Errorf("the profile's strings, mappings, locations and functions are over the limit of %d million",
			maxDefinitions/1_000_000)
	}
	switch f.number {
	case profileSample:
		if len(f.data) == 0 {
			return errors.New("a sample has no values")
		}
		_, err = p.samples.Write(raw)
	case profileString:
		err = p.strings.add(f.data)
	case profileMapping:
		err = p.mappings.add(f.data)
	case profileLocation:
		err = p.locations.add(f.data)
	case profileFunction:
		err = p.functions.add(f.data)
	default:
		err = p.addToHeader(f)
	}
	return err
}

func (p *file) addToHeader(f field) (err error) {
	switch {
	case f.number == profileSampleType && len(p.rawTypes) == maxSampleTypes:
		return fmt.Errorf("%d sample types are over the limit of %d", maxSampleTypes+1, maxSampleTypes)
	case f.number == profileSampleType:
		var valueType numbers
		valueType, err = numbersOf(f.data)
		p.rawTypes = append(p.rawTypes, valueType)
	case f.number == profilePeriodType:
		p.rawPeriodType, err = numbersOf(f.data)
	case f.number == profileComment:
		err = f.eachNumber(func(comment uint64) error {
			if len(p.rawComments) < maxComments {
				p.rawComments = append(p.rawComments, comment)
			}
			return nil
		})
	case f.number == profileTime && p.fields[profileTime] != 0:
		return errJoined
	case f.number <= profileLastField:
		p.fields[f.number] = f.value
	}
	return err
}

// finish checks what can be checked before the samples are decoded, and fills in the header.
func (p *file) finish() error {
	if p.strings.length == 0 {
		return errors.New("the profile has no strings, so it is cut or is not a pprof profile")
	}
	texts := lookup{file: p}
	if texts.text(0) != "" {
		return errors.New("not a valid pprof profile: its first string is not empty")
	}
	valueTypeOf := func(raw *numbers) valueType {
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
	for position := range p.functions.length {
		function := texts.numbers(p.functions.at(position))
		texts.text(max(function[functionName], function[functionSystemName], function[functionFile]))
	}
	return texts.err
}

// eachSample visits the samples, each as an encoded message.
func (p *file) eachSample(visit func([]byte) error) error {
	fields := fieldReader{in: bufio.NewReaderSize(p.samples.Reader(), 64<<10)}
	for number := 1; ; number++ {
		f, _, err := fields.next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = visit(f.data)
		}
		if err != nil {
			return fmt.Errorf("sample %d: %w", number, err)
		}
	}
}
