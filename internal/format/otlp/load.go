package otlp

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/profpipe/profpipe/internal/format/protobuf"
)

// loader sorts one message of protobuf into its parts.
type loader struct {
	*message
	in *protobuf.Reader

	hasDictionary bool // a whole one
}

const noEnd = math.MaxInt64

// readProtobuf reads each message of the input.
func (r *reader) readProtobuf(hasPrefixes bool) error {
	j := r.job
	in := protobuf.NewReader(j.Reader)
	for isFirst := true; ; isFirst = false {
		prefix, err := j.Reader.Peek(prefixSize)
		if len(prefix) == 0 && errors.Is(err, io.EOF) {
			return nil
		}
		end := int64(noEnd)
		if hasPrefixes && len(prefix) == prefixSize {
			end = in.Offset() + prefixSize + int64(binary.BigEndian.Uint32(prefix))
			if err := in.Skip(prefixSize); err != nil {
				return err
			}
		}
		isCut, err := r.readMessage(in, end, isFirst)
		if isCut || err != nil {
			return err
		}
	}
}

func (r *reader) readMessage(in *protobuf.Reader, end int64, isFirst bool) (isCut bool, err error) {
	j := r.job
	l := &loader{message: newMessage(j.Memory), in: in}
	defer l.close()
	err = l.loadData(end)
	isCut = errors.Is(err, io.ErrUnexpectedEOF)
	isUsable := l.hasDictionary && l.samples.Len() > 0
	switch {
	case isCut && isFirst && !isUsable:
		return true, errors.New("the profile is cut before it has both samples and the dictionary of their names")
	case err != nil && !isCut:
		return false, fmt.Errorf("byte %d: %w", in.Offset(), err)
	}
	if isUsable || !isCut {
		if !isFirst {
			if err := j.End(); err != nil {
				return false, err
			}
		}
		if err := r.writeRows(l.message); err != nil {
			return false, err
		}
	}
	if isCut {
		j.CutShortf("the profile is cut after byte %d; kept the samples that are whole and have names", in.Offset())
	}
	return isCut, nil
}

// loadData stops where another message begins. Joined files are not merged as
// protocol buffers would be, since each counts from the start of its own dictionary.
func (l *loader) loadData(end int64) error {
	var last protobuf.Number
	for l.in.Offset() < end {
		f, err := l.in.Peek()
		isWhole := l.hasDictionary && len(l.resources) > 0
		switch {
		case errors.Is(err, io.EOF) && end == noEnd && (isWhole || !l.hasDictionary):
			return nil
		case errors.Is(err, io.EOF):
			return io.ErrUnexpectedEOF
		case err != nil:
			return err
		case end == noEnd && isWhole && (f.Number == dataDictionary || f.Number == dataResource && last != f.Number):
			return nil
		case f.Number == dataDictionary:
			err = l.within(f, end, l.loadEntry)
			l.hasDictionary = err == nil
		case f.Number == dataResource:
			err = l.within(f, end, l.loadResource)
			err = cmp.Or(l.endResource(), err)
		default:
			err = l.skip(f)
		}
		if err != nil {
			return err
		}
		last = f.Number
	}
	return nil
}

// within calls load before each field of the message f, which is the next field and must not pass outerEnd.
func (l *loader) within(f protobuf.Field, outerEnd int64, load func(f protobuf.Field, end int64) error) error {
	if f.Encoding != protobuf.AsBytes || f.Value > maxMessage {
		return errors.New("not a field of an OTLP profile")
	}
	if err := l.in.Enter(); err != nil {
		return err
	}
	end := l.in.Offset() + int64(f.Value)
	for l.in.Offset() < end && end <= outerEnd {
		inner, err := l.in.Peek()
		if errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		}
		if err == nil {
			err = load(inner, end)
		}
		if err != nil {
			return err
		}
	}
	if l.in.Offset() != end {
		return errors.New("a field is longer than the message that holds it")
	}
	return nil
}

// skip passes over a field without holding it, as an original payload may be of any size.
func (l *loader) skip(f protobuf.Field) error {
	if err := l.in.Enter(); err != nil || f.Encoding == protobuf.AsVarint {
		return err
	}
	return l.in.Skip(int(min(f.Value, maxMessage)))
}

// take reads a field that holds a message or a string.
func (l *loader) take(add func(data []byte) error) error {
	f, _, err := l.in.Next()
	switch {
	case err != nil:
		return err
	case f.Encoding != protobuf.AsBytes:
		return errors.New("not a field of an OTLP profile")
	}
	return add(f.Data)
}

func (l *loader) copyTo(record *[]byte) error {
	_, raw, err := l.in.Next()
	if err != nil {
		return err
	}
	return extend(record, raw)
}

func (l *loader) loadEntry(f protobuf.Field, _ int64) error {
	if f.Number > stackTable {
		return l.skip(f)
	}
	return l.take(func(entry []byte) error { return l.addEntry(f.Number, entry) })
}

// loadAttributes returns a loader of the attributes of a resource or a scope, which have the given number.
func (l *loader) loadAttributes(number protobuf.Number) func(protobuf.Field, int64) error {
	return func(f protobuf.Field, _ int64) error {
		if f.Number != number {
			return l.skip(f)
		}
		return l.copyTo(&l.description)
	}
}

func (l *loader) loadResource(f protobuf.Field, end int64) error {
	switch f.Number {
	case groupDescription:
		return l.within(f, end, l.loadAttributes(resourceAttribute))
	case groupMember:
		return l.within(f, end, l.loadScope)
	}
	return l.skip(f)
}

func (l *loader) loadScope(f protobuf.Field, end int64) error {
	switch f.Number {
	case groupDescription:
		return l.within(f, end, l.loadAttributes(scopeAttribute))
	case groupMember:
		err := l.within(f, end, l.loadProfile)
		return cmp.Or(l.endProfile(), err)
	}
	return l.skip(f)
}

func (l *loader) loadProfile(f protobuf.Field, _ int64) error {
	switch {
	case f.Number == profileSample:
		return l.take(l.addSample)
	case f.Number == profileTime && f.Encoding == protobuf.AsBytes:
		return errTooOld // it was a list of locations, or the mappings
	case f.Number <= profilePeriod, f.Number == profileAttributes && l.layout == currentLayout:
		return l.copyTo(&l.header)
	}
	return l.skip(f)
}
