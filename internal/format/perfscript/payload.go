package perfscript

import (
	"bytes"
	"encoding/hex"

	"github.com/profpipe/profpipe/internal/format/tracepoint"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/wire"
)

// payloadReader gives the open sample the fields that stand between its event and its frame.
type payloadReader struct {
	parser   tracepoint.TextParser
	accesses tracepoint.AccessSpeller
	// text is a copy of the payload. The fields are parts of it, and a call chain may outlast the line's chunk.
	text []byte
}

func (s *sampler) readPayload(text []byte) {
	if len(trimEnd(text)) == 0 {
		return
	}
	r := &s.payload
	r.parser.Unescape = nil
	if s.directive.escapes {
		r.parser.Unescape = unescape
	}
	r.text = append(r.text[:0], text...)
	payload, access, cgroup := cutColumns(r.text)
	s.row.Fields = r.parser.Append(s.row.Fields, s.eventName, payload)
	if access != (tracepoint.Access{}) {
		s.row.Fields = r.accesses.Append(s.row.Fields, access)
	}
	if len(cgroup) > 0 {
		s.row.Labels = s.job.Out.AddLabels([]wire.Label{{Key: "cgroup", Text: string(cgroup)}})
	}
}

// cutColumns takes the columns addr, data_src, weight and cgroup off the end of a payload:
//
//	fd=3    55f918d641e0 counter (/opt/app)      1e05080021 |OP LOAD|LVL L1 hit|...|BLK  N/A              31 /a.slice
func cutColumns(text []byte) (payload []byte, access tracepoint.Access, cgroup []byte) {
	payload = trimEnd(text)
	if w := lastWord(payload); hasPrefix(w.text, "/") && w.width == len(w.text)+1 && index(payload, "=") < 0 {
		payload, cgroup = payload[:w.end-w.width], w.text
	}
	if meaning := index(payload, " |OP "); meaning >= 0 {
		for w := wordAt(payload, meaning); len(w.text) > 0; w = wordAt(payload, w.end) {
			if latency, ok := parseDecimal(w.text); ok && w.width > len(w.text)+1 {
				access.Latency = latency
				break
			}
		}
		source := lastWord(payload[:meaning])
		access.Source, _ = parseHex(source.text)
		payload = payload[:max(meaning-addressWidth, 0)]
	}
	// A column has no space before it, so only its padding sets it apart from a payload.
	for w := wordAt(payload, 0); len(w.text) > 0; w = wordAt(payload, w.end) {
		isFirst := w.end == addressWidth
		if w.width != addressWidth || !isHex(w.text) || !isFirst && len(w.text) >= addressWidth-1 {
			continue
		}
		const longestLatency = 5
		if number, ok := parseDecimal(w.text); ok && len(w.text) <= longestLatency {
			access.Latency = max(access.Latency, number)
		} else {
			access.Address, _ = parseHex(w.text)
		}
		payload = payload[:min(len(payload), w.end-w.width)]
	}
	return payload, access, cgroup
}

// appendFields spells fields as key=value, so that they are read back with the same types.
func (s *speller) appendFields(b []byte, fields []wire.Field) []byte {
	for i := range fields {
		f := &fields[i]
		if f.Name == "next_comm" {
			b = append(b, "==> "...) // other tools know sched_switch by it
		}
		b = append(b, s.escape(f.Name, " =")...)
		b = append(b, '=')
		switch f.Type {
		case wire.FieldBytes:
			b = append(hex.AppendEncode(append(b, '{'), f.Text), '}')
		case wire.FieldText:
			b = s.appendText(b, f.Text)
		default:
			b = rowkey.AppendValue(b, f)
		}
		b = append(b, ' ')
	}
	return b
}

func (s *speller) appendText(b, text []byte) []byte {
	isPlain := !bytes.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' || r == '\\' })
	if isPlain && tracepoint.ReadsAsText(text) {
		return append(b, text...)
	}
	// With its spaces escaped, no part of a value can pass for one of perf's columns.
	b = append(b, '"')
	b = append(b, s.escape(string(text), "\" \t")...)
	return append(b, '"')
}
