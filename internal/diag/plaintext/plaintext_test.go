package plaintext

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func TestEveryWayToSaveGivesTheSameText(t *testing.T) {
	line := rapid.SampledFrom([]string{"", "a", "main;load 12", "é\uff21", strings.Repeat("x", 5000)})
	rapid.Check(t, func(t *rapid.T) {
		end := rapid.SampledFrom([]string{"\n", "\r\n", "\r", "\r\r\n"}).Draw(t, "end")
		var want, saved string
		for _, text := range rapid.SliceOf(line).Draw(t, "lines") {
			want += text + "\n"
			saved += rapid.SampledFrom([]string{"", "", mark}).Draw(t, "joined") + text + end
		}
		if rapid.Bool().Draw(t, "UTF-16") {
			order := rapid.SampledFrom([]unicode.Endianness{unicode.BigEndian, unicode.LittleEndian}).Draw(t, "order")
			saved, _ = unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(saved)
		}
		if got := Bytes([]byte(saved)); string(got) != want {
			t.Fatalf("got %.200q", got)
		}
		for _, wrap := range []func(io.Reader) io.Reader{iotest.OneByteReader, iotest.HalfReader, iotest.DataErrReader} {
			if got, err := io.ReadAll(NewReader(wrap(strings.NewReader(saved)))); err != nil || string(got) != want {
				t.Fatalf("read %.200q, %v", got, err)
			}
		}
	})
}

func TestBytesThatAreNotUTF8Stay(t *testing.T) {
	for saved, want := range map[string]string{"\xffa\r\n\xef": "\xffa\n\xef", mark + "\xe9\xef\xbb": "\xe9\xef\xbb"} {
		if got := Bytes([]byte(saved)); string(got) != want {
			t.Errorf("%q gives %q", saved, got)
		}
	}
}
