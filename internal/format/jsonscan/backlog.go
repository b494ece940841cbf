package jsonscan

import (
	"bufio"
	"encoding/binary"
	"io"

	"github.com/profpipe/profpipe/internal/spill/spool"
)

// Backlog holds lists of numbers until the tables that explain them have been read. It spills when it is large.
type Backlog struct {
	scanner *Scanner
	buffer  *spool.Buffer
	number  []byte
	err     error // of reading
}

// List is a run of numbers in a Backlog.
type List struct {
	offset, size int64
	Length       int64
}

// NewBacklog returns an empty Backlog. Close it.
func (s *Scanner) NewBacklog() *Backlog {
	return &Backlog{scanner: s, buffer: spool.New(s.job.Memory / 8)}
}

// Close frees the Backlog's memory and file.
func (b *Backlog) Close() { b.buffer.Close() }

// Err returns the first failure to read numbers back.
func (b *Backlog) Err() error { return b.err }

// Start returns an empty list, which can grow until another is started.
func (b *Backlog) Start() List { return List{offset: b.buffer.Size()} }

// Append adds numbers to the newest list.
func (b *Backlog) Append(l *List, numbers ...int64) {
	b.number = b.number[:0]
	for _, n := range numbers {
		b.number = binary.AppendVarint(b.number, n)
	}
	_, err := b.buffer.Write(b.number)
	b.scanner.Refuse(err)
	l.size += int64(len(b.number))
	l.Length += int64(len(numbers))
}

// Numbers reads lists back.
type Numbers struct {
	backlog *Backlog
	lists   []List // not yet begun
	reader  *bufio.Reader
	left    int64 // in the current list
}

// Read returns the numbers of the lists, one after the other.
func (b *Backlog) Read(lists ...List) *Numbers {
	return &Numbers{backlog: b, lists: lists, reader: bufio.NewReader(nil)}
}

// Next returns the next number, if there is one.
func (n *Numbers) Next() (number int64, ok bool) {
	for n.left == 0 {
		if len(n.lists) == 0 {
			return 0, false
		}
		l := n.lists[0]
		n.reader.Reset(io.NewSectionReader(n.backlog.buffer, l.offset, l.size))
		n.left, n.lists = l.Length, n.lists[1:]
	}
	n.left--
	number, err := binary.ReadVarint(n.reader)
	if err != nil {
		n.backlog.err = err
	}
	return number, err == nil
}

// NextDecimal returns the next two numbers as the digits and the exponent of a Decimal.
func (n *Numbers) NextDecimal() (d Decimal, ok bool) {
	d.Digits, _ = n.Next()
	d.Exponent, ok = n.Next()
	return d, ok
}
