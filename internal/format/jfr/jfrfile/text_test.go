package jfrfile

import "testing"

func TestModifiedUTF8(t *testing.T) {
	for written, want := range map[string]string{
		"w\xc3\xb6rk\xed\xa0\xbd\xed\xb8\x80;": "wörk😀;", "a\xc0\x80b": "a\x00b", "😀": "😀", "\xed\xa0\xbd": "\xed\xa0\xbd",
	} {
		if got := decodeModified([]byte(written)); got != want {
			t.Errorf("%q reads as %q, want %q", written, got, want)
		}
	}
}
