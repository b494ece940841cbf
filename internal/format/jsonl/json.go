package jsonl

import (
	"fmt"
	"strconv"
	"unicode"

	"github.com/profpipe/profpipe/wire"
)

// enclose brackets the items from start on, whose first comma it overwrites.
func enclose(b []byte, start int, opening, closing byte) []byte {
	if len(b) == start {
		return append(b, opening, closing)
	}
	b[start] = opening
	return append(b, closing)
}

func appendKey(b []byte, key string) []byte {
	return append(append(append(b, ',', '"'), key...), '"', ':')
}

// appendString escapes more than encoding/json does: everything that a terminal would act on.
func appendString(b []byte, s string) []byte {
	b = append(b, '"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			b = append(b, '\\', byte(r))
		case r >= ' ' && r <= '~':
			b = append(b, byte(r))
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			b = fmt.Appendf(b, `\u%04x`, r)
		default:
			b = append(b, string(r)...)
		}
	}
	return append(b, '"')
}

// The rest append a key and its value, or nothing if that is unknown.

func appendText(b []byte, key, value string) []byte {
	if value == "" {
		return b
	}
	return appendString(appendKey(b, key), value)
}

func appendNumber[T ~int32 | ~int64 | ~uint32](b []byte, key string, value wire.Opt[T]) []byte {
	if !value.Known {
		return b
	}
	return strconv.AppendInt(appendKey(b, key), int64(value.Value), 10)
}

func appendNonZero(b []byte, key string, value uint32) []byte {
	return appendNumber(b, key, wire.Opt[uint32]{Value: value, Known: value != 0})
}

func appendHex(b []byte, key string, value wire.Opt[uint64]) []byte {
	if !value.Known {
		return b
	}
	return append(strconv.AppendUint(append(appendKey(b, key), `"0x`...), value.Value, 16), '"')
}

func appendTrue(b []byte, key string, value bool) []byte {
	if !value {
		return b
	}
	return append(appendKey(b, key), "true"...)
}
