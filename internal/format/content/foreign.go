package content

import (
	"bytes"
	"slices"

	"github.com/profpipe/profpipe/internal/format/protobuf"
)

// signature tells a profile in a text format that is not read.
type signature struct {
	description string
	opening     string   // how the text begins, after any blanks
	parts       []string // what its head holds; one that starts with a newline may also open the text
}

var signatures = []signature{
	{"a Firefox Profiler profile", "{", []string{`"meta"`, `"preprocessedProfileVersion"`}},
	{"a Firefox Profiler profile", "{", []string{`"meta"`, `"interval"`, `"startTime"`}},
	{"a Firefox Profiler profile", "{", []string{`"meta"`, `"categories"`, `"subcategories"`}},
	{"an export of Instruments (xctrace)", "<", []string{"<trace-query-result"}},
	{"an export of Instruments (xctrace)", "<", []string{"<trace-toc"}},
	{"a report of macOS sample", "", []string{"\nAnalysis of sampling ", " every "}},
	{"a report of macOS sample", "", []string{"\nCall graph:\n", " Thread_"}},
	{"a report of macOS spindump", "", []string{"\nDate/Time:", "\nSteps:", "sampling interval"}},
	{"a callgrind profile", "# callgrind format", nil},
	{"a callgrind profile", "", []string{"\nevents: ", "\nfn="}},
	{"a callgrind profile", "version: 1", []string{"\ncreator: "}},
	{"the output of perf report", "", []string{"\n# Total Lost Samples"}},
	{"the output of perf stat", "", []string{"\n Performance counter stats for "}},
}

// signatureHead is how far into a text a signature may lie.
const signatureHead = 8 << 10

// ForeignText describes text that is some profiler's output in a format that is not read, or returns "".
// Parts of such text can pass for folded stacks or for perf script's.
func ForeignText(head []byte) string {
	head = slices.Concat([]byte("\n"), head[:min(len(head), signatureHead)])
	lacks := func(part string) bool { return !bytes.Contains(head, []byte(part)) }
	for _, s := range signatures {
		if bytes.HasPrefix(bytes.TrimSpace(head), []byte(s.opening)) && !slices.ContainsFunc(s.parts, lacks) {
			return s.description
		}
	}
	return ""
}

// isPerfetto reports whether head begins with a packet of a Perfetto trace. A trace is a protobuf
// message that repeats field 1, as other formats are, but its packets have a timestamp or a writer's ID.
func isPerfetto(head []byte) bool {
	const packetField, trustedUID, timestamp, sequenceID = 1, 3, 8, 10
	packet, _, err := protobuf.CutField(head)
	if err != nil || packet.Number != packetField || packet.Encoding != protobuf.AsBytes {
		return false
	}
	found := false
	err = protobuf.EachField(packet.Data, func(f protobuf.Field) error {
		switch f.Encoding {
		case protobuf.AsVarint:
			found = found || f.Number == trustedUID || f.Number == timestamp || f.Number == sequenceID
		case protobuf.AsFixed32, protobuf.AsFixed64:
			return protobuf.ErrMalformed
		}
		return nil
	})
	return err == nil && found
}
