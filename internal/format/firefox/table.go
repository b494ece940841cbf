package firefox

import (
	"bufio"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/profpipe/profpipe/internal/diag/safetext"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/internal/spill/spool"
	"github.com/profpipe/profpipe/wire"
)

// table collects the columns of one table, each as the text of a JSON list. They wait in spools,
// as the format wants each whole before the next begins.
type table struct {
	names   []string
	columns []*spool.Buffer
	length  int
	cell    []byte
	err     error
}

// columnMemory is what a column may hold before it moves to a file.
const columnMemory = 128 * spill.KiB

func newTable(names ...string) *table {
	t := &table{names: names}
	for range names {
		t.columns = append(t.columns, spool.New(columnMemory))
	}
	return t
}

func (t *table) close() {
	for _, c := range t.columns {
		c.Close()
	}
}

// value is a cell, in JSON.
type value string

const null value = "null"

func number[T ~int | ~int32 | ~int64 | ~uint8 | ~uint32](n T) value {
	return value(strconv.FormatInt(int64(n), 10))
}

func decimal(n float64) value { return value(strconv.FormatFloat(n, 'f', -1, 64)) }

func milliseconds(n wire.Nanos) value { return decimal(float64(n) / 1e6) }

// text escapes control characters first, as JSON leaves some that a terminal would act on.
func text(s string) value {
	encoded, _ := json.Marshal(safetext.Line(s)) // a string never fails
	return value(encoded)
}

// add adds a row, with a cell for each column, and returns its index.
func (t *table) add(cells ...value) int {
	for i, cell := range cells {
		t.cell = t.cell[:0]
		if t.length > 0 {
			t.cell = append(t.cell, ',')
		}
		t.cell = append(t.cell, cell...)
		if _, err := t.columns[i].Write(t.cell); err != nil {
			t.err = err
		}
	}
	t.length++
	return t.length - 1
}

func (t *table) writeColumn(out *bufio.Writer, column int) {
	out.WriteByte('[')
	if _, err := out.ReadFrom(t.columns[column].Reader()); err != nil {
		t.err = err
	}
	out.WriteByte(']')
}

// write writes the table as an object, which also has the members in more, each with a comma before it.
func (t *table) write(out *bufio.Writer, more string) error {
	fmt.Fprintf(out, `{"length":%d%s`, t.length, more)
	for i, name := range t.names {
		fmt.Fprintf(out, `,"%s":`, name)
		t.writeColumn(out, i)
	}
	out.WriteByte('}')
	return t.err
}
