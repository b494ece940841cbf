package aggregate

import (
	"crypto/sha256"
	"math/bits"
	"strings"

	"github.com/profpipe/profpipe/wire"
)

// key spells values as bytes that sort as the values do, or reads them back.
// Its methods work in both directions, so that each layout is stated once.
type key struct {
	decoding bool
	written  []byte
	unread   string
}

func (k *key) startWriting() *key {
	k.written = k.written[:0]
	return k
}

func readKey(text string) *key { return &key{decoding: true, unread: text} }

// number codes a length, then that many bytes, the most significant first.
func number[T ~uint8 | ~uint32 | ~uint64](k *key, v *T) {
	if !k.decoding {
		size := (bits.Len64(uint64(*v)) + 7) / 8
		for k.written = append(k.written, byte(size)); size > 0; size-- {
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

func signed[T ~int32 | ~int64](k *key, v *T) {
	natural, raw := *v >= 0, uint64(*v)
	k.flag(&natural) // only for the order
	if number(k, &raw); k.decoding {
		*v = T(raw)
	}
}

func (k *key) flag(v *bool) {
	switch {
	case k.decoding:
		*v, k.unread = k.unread[0] != 0, k.unread[1:]
	case *v:
		k.written = append(k.written, 1)
	default:
		k.written = append(k.written, 0)
	}
}

func optional[T comparable](k *key, v *wire.Opt[T], code func(*key, *T)) {
	if k.flag(&v.Known); v.Known {
		code(k, &v.Value)
	}
}

const (
	textEnd    = "\x00\x00"
	escapedNUL = "\x00\x01"
)

func text(k *key, v *string) {
	if !k.decoding {
		k.written = append(append(k.written, strings.ReplaceAll(*v, "\x00", escapedNUL)...), textEnd...)
		return
	}
	*v, k.unread, _ = strings.Cut(k.unread, textEnd)
	*v = strings.ReplaceAll(*v, escapedNUL, "\x00")
}

// list codes each entry behind a mark, so that a list sorts before those that extend it.
func list[T any](k *key, entries *[]T, code func(*key, *T)) {
	for i := 0; ; i++ {
		more := i < len(*entries)
		if k.flag(&more); !more {
			return
		}
		if k.decoding {
			*entries = append(*entries, *new(T))
		}
		code(k, &(*entries)[i])
	}
}

// digest stands in a key for a long definition that is kept in memory.
// At 96 bits, no two will be equal by chance.
type digest [12]byte

func digestOf(b []byte) digest {
	sum := sha256.Sum256(b)
	return digest(sum[:])
}

func (k *key) digest(v *digest) {
	if k.decoding {
		k.unread = k.unread[copy(v[:], k.unread):]
	} else {
		k.written = append(k.written, v[:]...)
	}
}
