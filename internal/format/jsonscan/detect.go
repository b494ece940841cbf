package jsonscan

import (
	"bytes"
	"slices"

	"github.com/profpipe/profpipe/internal/format/ingest"
)

// Key is a key that shows a format.
type Key struct {
	// Under is the key of the document under which Name lies at any depth. It is empty for a key of the
	// document itself, and TopArray for a key of the objects in a document that is an array.
	Under, Name string
}

// TopArray is the [Key.Under] of the entries of a document that is an array.
const TopArray = "[]"

// withoutPreamble passes over the comments, or the fence of Markdown, with which pasted JSON may begin.
func withoutPreamble(head []byte) []byte {
	for {
		head = bytes.TrimLeft(head, " \t\r\n")
		begins := func(mark string) bool { return bytes.HasPrefix(head, []byte(mark)) }
		if !begins("//") && !begins("#") && !begins("```") {
			return head
		}
		_, head, _ = bytes.Cut(head, []byte("\n"))
	}
}

// HasKey is sure of a head that begins as JSON and has one of the keys.
func HasKey(head []byte, keys ...Key) ingest.Confidence {
	head = withoutPreamble(head)
	if !bytes.HasPrefix(head, []byte("{")) && !bytes.HasPrefix(head, []byte("[")) {
		return ingest.No
	}
	// To search is far quicker than to parse, and the head of another format may be megabytes long.
	if !slices.ContainsFunc(keys, func(k Key) bool { return bytes.Contains(head, []byte(`"`+k.Name+`"`)) }) {
		return ingest.No
	}
	decoder := newDecoder(bytes.NewBuffer(head))
	under := TopArray
	for {
		token, err := decoder.ReadToken()
		depth := decoder.StackDepth()
		if err != nil || depth == 0 {
			return ingest.No
		}
		container, tokens := decoder.StackIndex(depth)
		if isKey := container == '{' && tokens%2 == 1; !isKey {
			continue
		}
		key := Key{under, token.String()}
		if depth == 1 {
			key.Under, under = "", key.Name
		}
		if slices.Contains(keys, key) {
			return ingest.Sure
		}
	}
}
