package pprof

import (
	"errors"
	"fmt"

	"github.com/profpipe/profpipe/internal/format/protobuf"
	"github.com/profpipe/profpipe/internal/spill"
)

// table is a list of mappings, locations or functions, which others refer to by ID.
// Writers nearly always number them in order from 1, so only the exceptions take memory.
type table struct {
	*protobuf.List
	noun         string
	displaced    map[uint64]uint32 // from ID to position
	maxDisplaced int
}

// displacedCost is the memory of an entry of a table's map.
const displacedCost = 32

func newTable(noun string, forRecords, forIDs spill.Bytes) *table {
	const fewest = 1 << 12
	return &table{
		List: protobuf.NewList(forRecords), noun: noun,
		displaced: map[uint64]uint32{}, maxDisplaced: max(int(forIDs/displacedCost), fewest),
	}
}

func (t *table) add(message []byte) error {
	fields, err := protobuf.NumbersOf(message)
	if err != nil {
		return fmt.Errorf("a %s: %w", t.noun, err)
	}
	id := fields[definitionID]
	_, repeated := t.displaced[id]
	switch {
	case id == 0:
		return fmt.Errorf("not a valid pprof profile: a %s has no ID", t.noun)
	case repeated:
		return t.repeated(id)
	case id == t.Len()+1:
	case len(t.displaced) == t.maxDisplaced:
		return fmt.Errorf("more than %d %ss are numbered out of order; raise --memory", t.maxDisplaced, t.noun)
	default:
		t.displaced[id] = uint32(t.Len())
	}
	return t.Add(message)
}

func (t *table) repeated(id uint64) error {
	return fmt.Errorf("%s %d is defined twice, as if %w", t.noun, id, errJoined)
}

// checkIDs finds a definition that is out of order and has the ID of one that is in order.
func (t *table) checkIDs() error {
	var least uint64 // so that the message is always the same
	for id := range t.displaced {
		_, err := t.inOrder(id)
		switch {
		case err == nil && (least == 0 || id < least):
			least = id
		case err != nil && !errors.Is(err, errUndefined):
			return err
		}
	}
	if least != 0 {
		return t.repeated(least)
	}
	return nil
}

var errUndefined = errors.New("which the profile lacks; it may be cut")

// find returns the message with an ID, which is good until the next call.
func (t *table) find(id uint64) ([]byte, error) {
	if position, ok := t.displaced[id]; ok {
		return t.At(uint64(position))
	}
	message, err := t.inOrder(id)
	if errors.Is(err, errUndefined) {
		err = fmt.Errorf("it uses %s %d, %w", t.noun, id, err)
	}
	return message, err
}

func (t *table) inOrder(id uint64) ([]byte, error) {
	if id-1 >= t.Len() {
		return nil, errUndefined
	}
	message, err := t.At(id - 1)
	if err != nil {
		return nil, err
	}
	fields, err := protobuf.NumbersOf(message)
	if err == nil && fields[definitionID] != id {
		err = errUndefined
	}
	return message, err
}

// lookup reads a file's tables, and remembers the first failure, so that its user checks once.
type lookup struct {
	file *file
	err  error
}

func (l *lookup) fail(err error) {
	if l.err == nil {
		l.err = err
	}
}

func (l *lookup) text(index uint64) string {
	if index >= l.file.strings.Len() {
		l.fail(fmt.Errorf("it uses string %d, %w", index, errUndefined))
		return ""
	}
	text, err := l.file.strings.At(index)
	l.fail(err)
	return string(text)
}

func (l *lookup) numbers(message []byte, err error) protobuf.Numbers {
	l.fail(err)
	fields, err := protobuf.NumbersOf(message)
	l.fail(err)
	return fields
}
