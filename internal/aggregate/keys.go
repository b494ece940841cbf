package aggregate

import (
	"github.com/profpipe/profpipe/internal/spill/sortkey"
	"github.com/profpipe/profpipe/wire"
)

// The places in a row's path. Its frames follow from the root to the leaf, or
// the two ends of its branch.
const (
	windowPart = iota
	eventPart
	classPart
	threadPart
	labelsPart
	fieldsPart
	firstFrame
)

// eventKey is what two events must share for their weights to be added.
type eventKey struct{ name, unit string }

func (v *eventKey) code(k *sortkey.Key) {
	sortkey.Text(k, &v.name)
	sortkey.Text(k, &v.unit)
}

// class holds the small fields of a row's key.
type class struct {
	kind wire.RowKind
	// Rows with no count stay apart, so that they do not cost the others theirs.
	counted bool
	cpu     wire.Opt[uint32]
	flags   wire.BranchFlags
	cut     bool
}

func (v *class) code(k *sortkey.Key) {
	sortkey.Number(k, &v.kind)
	sortkey.Flag(k, &v.counted)
	sortkey.Optional(k, &v.cpu, sortkey.Number)
	sortkey.Number(k, &v.flags)
	sortkey.Flag(k, &v.cut)
}

// threadKey is a thread whose Source is given by its digest.
type threadKey struct {
	wire.Thread
	source digest
}

func (v *threadKey) code(k *sortkey.Key) {
	sortkey.Optional(k, &v.PID, sortkey.Signed)
	sortkey.Optional(k, &v.TID, sortkey.Signed)
	sortkey.Optional(k, &v.Comm, sortkey.Text)
	sortkey.Fixed(k, v.source[:])
	sortkey.Optional(k, &v.StartTime, sortkey.Signed)
	sortkey.List(k, &v.Ancestors, sortkey.Signed)
}

func codeLabel(k *sortkey.Key, v *wire.Label) {
	sortkey.Text(k, &v.Key)
	sortkey.Optional(k, &v.Number, sortkey.Signed)
	sortkey.Text(k, &v.Text)
	sortkey.Text(k, &v.Unit)
}

func codeField(k *sortkey.Key, v *wire.Field) {
	text := string(v.Text)
	sortkey.Text(k, &v.Name)
	sortkey.Number(k, &v.Type)
	sortkey.Number(k, &v.Number)
	sortkey.Text(k, &text)
	if len(v.Text) != len(text) { // so it has been read
		v.Text = []byte(text)
	}
}

// frameKey is a frame by value. Its lines come first, outermost first, so that
// rows sort by their names.
type frameKey struct {
	lines           []lineKey
	object          digest
	offset, address wire.Opt[uint64]
	mapping         wire.Mapping // with no Object
	mode            wire.Mode
	isReturn        bool
	kind            wire.FrameKind
	callerInDoubt   bool
}

type lineKey struct {
	function wire.Function
	line     wire.Line // with no Function
}

func (v *frameKey) code(k *sortkey.Key) {
	sortkey.List(k, &v.lines, codeLine)
	sortkey.Fixed(k, v.object[:])
	sortkey.Optional(k, &v.offset, sortkey.Number)
	sortkey.Optional(k, &v.address, sortkey.Number)
	sortkey.Number(k, &v.mapping.Start)
	sortkey.Number(k, &v.mapping.Limit)
	sortkey.Number(k, &v.mapping.Offset)
	sortkey.Number(k, &v.mode)
	sortkey.Flag(k, &v.isReturn)
	sortkey.Number(k, &v.kind)
	sortkey.Flag(k, &v.callerInDoubt)
}

func codeLine(k *sortkey.Key, v *lineKey) {
	sortkey.Text(k, &v.function.Name)
	sortkey.Text(k, &v.function.LinkageName)
	sortkey.Text(k, &v.function.File)
	sortkey.Number(k, &v.function.StartLine)
	sortkey.Optional(k, &v.function.Start, sortkey.Number)
	sortkey.Text(k, &v.function.Suffix)
	sortkey.Number(k, &v.line.Line)
	sortkey.Number(k, &v.line.Column)
	sortkey.Number(k, &v.line.Discriminator)
}
