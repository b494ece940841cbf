package ingest

import (
	"bufio"
	"errors"
	"io"
)

// Input is a file, pipe or folder to be read.
type Input struct {
	Name string // for messages
	// Reader gives the content: decompressed and, for a text format, as UTF-8
	// without a byte order mark. It is nil for a folder. After Ctrl-C a regular
	// file gives io.EOF, as if it had been cut there.
	Reader *bufio.Reader
	// At reads the same Size bytes at random, if they are a plain regular file; else it is nil.
	At   io.ReaderAt
	Size int64
	// Folder is the path, if the input is a folder.
	Folder string
	// Waiting, which is nil for a regular file, reports whether the next Read may
	// block. A reader that works in batches finishes the one it has before that.
	Waiting func() bool
	// Interrupted, if set, reports whether Ctrl-C has been pressed.
	Interrupted func() bool
}

const bufferSize = 128 << 10

// NewInput returns an Input that can only be read in order.
func NewInput(name string, r io.Reader) *Input {
	return &Input{Name: name, Reader: bufio.NewReaderSize(r, bufferSize)}
}

// Through makes r, which must draw on the present Reader, the input's content.
func (in *Input) Through(r io.Reader) {
	in.buffer(r, bufferSize)
	in.At, in.Size = nil, 0
}

func (in *Input) buffer(r io.Reader, size int) {
	reader := bufio.NewReaderSize(r, size)
	in.Reader = reader
	if below := in.Waiting; below != nil {
		in.Waiting = func() bool { return reader.Buffered() == 0 && below() }
	}
}

// PeekMore returns more than the first have bytes of the input, and at most
// limit, without consuming them; whole is set if there are no more. It waits
// only for the first new byte of a pipe.
func (in *Input) PeekMore(have, limit int) (head []byte, whole bool, err error) {
	if limit > in.Reader.Size() {
		in.buffer(in.Reader, limit)
	}
	want := limit
	if in.Waiting != nil {
		want = have + 1
	}
	head, err = in.Reader.Peek(want)
	if errors.Is(err, io.EOF) {
		return head, true, nil
	} else if err != nil {
		return nil, false, err
	}
	head, err = in.Reader.Peek(min(in.Reader.Buffered(), limit))
	return head, false, err
}
