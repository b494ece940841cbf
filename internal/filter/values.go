package filter

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/wire"
)

// LabelTests is the values of --label.
type LabelTests []labelTest

type labelTest struct {
	key, value string
	pattern    Patterns // in place of value, if set
}

// Add adds "KEY=VALUE" or "KEY~RE".
func (l *LabelTests) Add(text string) error {
	// A key may have a ~, and a pattern an =, so the first of the two divides.
	at := strings.IndexAny(text, "=~")
	if at <= 0 {
		return errors.New("want KEY=VALUE, or 'KEY~RE'")
	}
	test := labelTest{key: text[:at], value: text[at+1:]}
	if text[at] == '~' {
		if err := test.pattern.Add(test.value); err != nil {
			return err
		}
	}
	*l = append(*l, test)
	return nil
}

func (l LabelTests) judge(labels []wire.Label) verdict {
	best := lacking
	for _, label := range labels {
		for _, test := range l {
			passes := test.pattern.match(label.Value()) || test.pattern == nil && label.Value() == test.value
			best = max(best, judge(label.Key == test.key, passes))
		}
	}
	return best
}

// FieldTests is the values of --field.
type FieldTests []fieldTest

type fieldTest struct {
	name, operator, value string
	// value, if it is one; a Weight holds every signed and unsigned 64-bit number
	number  wire.Opt[wire.Weight]
	pattern Patterns
}

// Add adds a comparison such as "count>=4096" or "filename~^/etc".
func (f *FieldTests) Add(text string) error {
	at := strings.IndexAny(text, "=!<>~")
	var test fieldTest
	for _, operator := range []string{"==", "!=", "<=", ">=", "=", "<", ">", "~"} {
		if value, ok := strings.CutPrefix(text[max(at, 0):], operator); ok {
			test = fieldTest{name: strings.TrimSpace(text[:at]), operator: operator, value: strings.TrimSpace(value)}
			break
		}
	}
	if test.name == "" {
		return errors.New("want a name, one of = != < <= > >= ~, and a value, in quotes: 'count>=4096'")
	}
	test.number = parseNumber(test.value)
	switch test.operator {
	case "~":
		if err := test.pattern.Add(test.value); err != nil {
			return err
		}
	case "<", "<=", ">", ">=":
		if !test.number.Known {
			return fmt.Errorf("%s compares numbers, and %q is none", test.operator, test.value)
		}
	}
	*f = append(*f, test)
	return nil
}

func parseNumber(text string) wire.Opt[wire.Weight] {
	if digits, isHex := strings.CutPrefix(strings.ToLower(text), "0x"); isHex {
		n, err := strconv.ParseUint(digits, 16, 64)
		return wire.Opt[wire.Weight]{Value: wire.WeightOf(n), Known: err == nil}
	}
	n, err := wire.ParseWeight(text)
	return wire.Opt[wire.Weight]{Value: n, Known: err == nil}
}

// fieldJudge applies FieldTests to rows.
type fieldJudge struct {
	tests FieldTests
	found []bool // beside tests: some row had that field
	names *rowkey.FieldNames
	text  []byte
}

func newFieldJudge(t *wire.Tables, tests FieldTests) *fieldJudge {
	return &fieldJudge{tests: tests, found: make([]bool, len(tests)), names: rowkey.NewFieldNames(t)}
}

func (j *fieldJudge) judge(s *wire.Sample) verdict {
	j.names.See(s)
	best := lacking
	for i := range j.tests {
		if field := s.Field(j.tests[i].name); field != nil {
			j.found[i] = true
			best = max(best, judge(true, j.passes(&j.tests[i], field)))
		}
	}
	return best
}

func (j *fieldJudge) passes(test *fieldTest, field *wire.Field) bool {
	if test.pattern == nil && test.number.Known && field.Type.HasNumber() {
		value := wire.WeightOf(field.Number)
		if field.Type == wire.FieldSigned {
			value = wire.WeightOfInt(int64(field.Number))
		}
		return holds(test.operator, value.Compare(test.number.Value))
	}
	j.text = rowkey.AppendValue(j.text[:0], field)
	switch test.operator {
	case "~":
		return test.pattern[0].Match(j.text)
	case "=", "==":
		return string(j.text) == test.value
	case "!=":
		return string(j.text) != test.value
	}
	return false
}

// holds reports whether an operator is true of two values that compare in the given order.
func holds(operator string, order int) bool {
	switch {
	case operator == "!=":
		return order != 0
	case order == 0:
		return strings.HasSuffix(operator, "=")
	case order < 0:
		return operator[0] == '<'
	}
	return operator[0] == '>'
}

func (j *fieldJudge) warnOfMissing(log *diag.Log) {
	for i, test := range j.tests {
		if !j.found[i] {
			log.Warnf("--field: %s", j.names.Absence(test.name))
		}
	}
}
