package cost

import (
	"errors"
	"fmt"
	"math/bits"

	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/wire"
)

// ParseWeight reads the value of --weight.
func ParseWeight(text string) (m Measure, field string, err error) {
	name, isField := rowkey.Field(text).FieldName()
	switch {
	case text == "period":
		return ByPeriod, "", nil
	case text == "count":
		return ByCount, "", nil
	case isField && name != "":
		return ByPeriod, name, nil
	}
	return m, "", errors.New("want one of period, count, field:NAME")
}

// fieldWeigher gives samples the value of a field as their weight.
type fieldWeigher struct {
	name   string
	others *rowkey.FieldNames
	groups map[*Group]bool // that have had it
}

func newFieldWeigher(t *wire.Tables, name string) *fieldWeigher {
	return &fieldWeigher{name: name, others: rowkey.NewFieldNames(t), groups: map[*Group]bool{}}
}

// weigh reports whether a sample of the group has the field, and so a new weight.
func (w *fieldWeigher) weigh(s *wire.Sample, g *Group) (bool, error) {
	field := s.Field(w.name)
	if field == nil {
		w.others.See(s)
		return false, nil
	}
	if !field.Type.HasNumber() {
		return false, fmt.Errorf("--weight field:%s: that field holds text, not a number", w.name)
	}
	size := field.Number
	isNegative := field.Type == wire.FieldSigned && int64(size) < 0
	if isNegative {
		size = -size
	}
	// A merged row stands for that many samples, which all had this value.
	overflow, sum := bits.Mul64(size, max(s.Count.Value, 1))
	if overflow != 0 {
		return false, wire.ErrOverflow
	}
	s.Weight = wire.WeightOf(sum)
	if isNegative {
		s.Weight = s.Weight.Neg()
	}
	w.groups[g] = true
	return true, nil
}

func (w *fieldWeigher) absence() error {
	return fmt.Errorf("--weight field:%s: %s", w.name, w.others.Absence(w.name))
}
