// Package sortkey spells values as bytes that sort as the values do, for the
// paths of a spill.Tally. Its functions work in both directions, so that a
// caller states each layout once: writing, they append the value pointed to, and
// reading, they set it. They read only what they wrote, and check nothing.
package sortkey

import (
	"math/bits"
	"strings"

	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
)

// Key is a key being written or read. The zero value writes.
type Key struct {
	reading bool
	written []byte
	unread  string
}

// Read returns a Key that reads spelt.
func Read(spelt string) *Key { return &Key{reading: true, unread: spelt} }

// Start empties a Key that writes, and returns it.
func (k *Key) Start() *Key {
	k.written = k.written[:0]
	return k
}

// Bytes returns what has been written, which is good until Start.
func (k *Key) Bytes() []byte { return k.written }

// Number codes a length, then that many bytes, the most significant first.
func Number[T ~uint8 | ~uint32 | ~uint64](k *Key, v *T) {
	if !k.reading {
		size := (bits.Len64(uint64(*v)) + 7) / 8
		k.written = append(k.written, byte(size))
		for ; size > 0; size-- {
			k.written = append(k.written, byte(uint64(*v)>>(8*size-8)))
		}
		return
	}
	end, n := 1+int(k.unread[0]), uint64(0)
	for _, b := range []byte(k.unread[1:end]) {
		n = n<<8 | uint64(b)
	}
	*v, k.unread = T(n), k.unread[end:]
}

// Signed codes a number that may be negative.
func Signed[T ~int32 | ~int64](k *Key, v *T) {
	natural, raw := *v >= 0, uint64(*v)
	Flag(k, &natural) // only for the order
	Number(k, &raw)
	*v = T(raw)
}

// Descending codes a weight so that larger ones come first.
func Descending(k *Key, v *wire.Weight) {
	hi, lo := v.Bits()
	hi, lo = ^hi, ^lo
	Signed(k, &hi)
	Number(k, &lo)
	*v = wire.WeightFromBits(^hi, ^lo)
}

// Flag codes a boolean, false first.
func Flag(k *Key, v *bool) {
	switch {
	case k.reading:
		*v, k.unread = k.unread[0] != 0, k.unread[1:]
	case *v:
		k.written = append(k.written, 1)
	default:
		k.written = append(k.written, 0)
	}
}

// Optional codes a value that may be unknown, which comes first.
func Optional[T comparable](k *Key, v *wire.Opt[T], code func(*Key, *T)) {
	Flag(k, &v.Known)
	if v.Known {
		code(k, &v.Value)
	}
}

const (
	textEnd    = "\x00\x00"
	escapedNUL = "\x00\x01"
)

// Text codes a string of any bytes.
func Text(k *Key, v *string) {
	if !k.reading {
		k.written = append(append(k.written, strings.ReplaceAll(*v, "\x00", escapedNUL)...), textEnd...)
		return
	}
	*v, k.unread, _ = strings.Cut(k.unread, textEnd)
	*v = strings.ReplaceAll(*v, escapedNUL, "\x00")
}

// Rest codes a string that ends the key, as it is.
func Rest(k *Key, v *string) {
	if k.reading {
		*v, k.unread = k.unread, ""
	} else {
		k.written = append(k.written, *v...)
	}
}

// Fixed codes bytes whose number the caller knows.
func Fixed(k *Key, v []byte) {
	if k.reading {
		k.unread = k.unread[copy(v, k.unread):]
	} else {
		k.written = append(k.written, v...)
	}
}

// List codes a list, which sorts before those that extend it. To read one, pass it empty.
func List[T any](k *Key, entries *[]T, code func(*Key, *T)) {
	for i := 0; ; i++ {
		more := i < len(*entries)
		Flag(k, &more)
		if !more {
			return
		}
		if k.reading {
			*entries = append(*entries, *new(T))
		}
		code(k, &(*entries)[i])
	}
}

// Totals codes a sum, in no useful order.
func Totals(k *Key, v *spill.Totals) {
	Descending(k, &v.Weight)
	Number(k, &v.Count)
	Flag(k, &v.Uncounted)
}
