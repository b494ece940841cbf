package aggregate

import "github.com/profpipe/profpipe/wire"

// The places in a row's path. Its frames follow from the root to the leaf, or
// the two ends of its branch.
const (
	windowPart = iota
	eventPart
	classPart
	threadPart
	labelsPart
	firstFrame
)

// eventKey is what two events must share for their weights to be added.
type eventKey struct{ name, unit string }

func (v *eventKey) code(k *key) {
	text(k, &v.name)
	text(k, &v.unit)
}

// class holds the small fields of a row's key.
type class struct {
	kind wire.RowKind
	// Rows with no count stay apart, so that they do not cost the others theirs.
	counted bool
	cpu     wire.Opt[uint32]
	flags   wire.BranchFlags
}

func (v *class) code(k *key) {
	number(k, &v.kind)
	k.flag(&v.counted)
	optional(k, &v.cpu, number)
	number(k, &v.flags)
}

// threadKey is a thread whose Source is given by its digest.
type threadKey struct {
	wire.Thread
	source digest
}

func (v *threadKey) code(k *key) {
	optional(k, &v.PID, signed)
	optional(k, &v.TID, signed)
	optional(k, &v.Comm, text)
	k.digest(&v.source)
	optional(k, &v.StartTime, signed)
	list(k, &v.Ancestors, signed)
}

func codeLabel(k *key, v *wire.Label) {
	text(k, &v.Key)
	optional(k, &v.Number, signed)
	text(k, &v.Text)
	text(k, &v.Unit)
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
}

type lineKey struct {
	function wire.Function
	line     wire.Line // with no Function
}

func (v *frameKey) code(k *key) {
	list(k, &v.lines, codeLine)
	k.digest(&v.object)
	optional(k, &v.offset, number)
	optional(k, &v.address, number)
	number(k, &v.mapping.Start)
	number(k, &v.mapping.Limit)
	number(k, &v.mapping.Offset)
	number(k, &v.mode)
	k.flag(&v.isReturn)
}

func codeLine(k *key, v *lineKey) {
	text(k, &v.function.Name)
	text(k, &v.function.LinkageName)
	text(k, &v.function.File)
	number(k, &v.function.StartLine)
	optional(k, &v.function.Start, number)
	number(k, &v.line.Line)
	number(k, &v.line.Column)
	number(k, &v.line.Discriminator)
}
