package otlp

import (
	"github.com/profpipe/profpipe/internal/format/protobuf"
	"github.com/profpipe/profpipe/wire"
)

// The fields of profiles.proto, common.proto and resource.proto, as of protocol 1.10.
const (
	dataResource   protobuf.Number = 1
	dataDictionary protobuf.Number = 2

	// ResourceProfiles and ScopeProfiles both have a description, and then members.
	groupDescription protobuf.Number = 1
	groupMember      protobuf.Number = 2

	resourceAttribute protobuf.Number = 1
	scopeName         protobuf.Number = 1
	scopeAttribute    protobuf.Number = 3

	mappingTable   protobuf.Number = 1
	locationTable  protobuf.Number = 2
	functionTable  protobuf.Number = 3
	linkTable      protobuf.Number = 4
	stringTable    protobuf.Number = 5
	attributeTable protobuf.Number = 6
	stackTable     protobuf.Number = 7

	profileSampleType protobuf.Number = 1
	profileSample     protobuf.Number = 2
	profileTime       protobuf.Number = 3
	profileDuration   protobuf.Number = 4
	profilePeriodType protobuf.Number = 5
	profilePeriod     protobuf.Number = 6
	profileAttributes protobuf.Number = 11

	valueTypeName protobuf.Number = 1
	valueTypeUnit protobuf.Number = 2

	sampleStack      protobuf.Number = 1
	sampleAttributes protobuf.Number = 2
	sampleLink       protobuf.Number = 3
	sampleValues     protobuf.Number = 4
	sampleTimestamps protobuf.Number = 5

	mappingStart      protobuf.Number = 1
	mappingLimit      protobuf.Number = 2
	mappingOffset     protobuf.Number = 3
	mappingFile       protobuf.Number = 4
	mappingAttributes protobuf.Number = 5

	stackLocations protobuf.Number = 1

	locationMapping    protobuf.Number = 1
	locationAddress    protobuf.Number = 2
	locationLine       protobuf.Number = 3
	locationAttributes protobuf.Number = 4

	lineFunction protobuf.Number = 1
	lineNumber   protobuf.Number = 2
	lineColumn   protobuf.Number = 3

	functionName       protobuf.Number = 1
	functionSystemName protobuf.Number = 2
	functionFile       protobuf.Number = 3
	functionStartLine  protobuf.Number = 4

	linkTrace protobuf.Number = 1
	linkSpan  protobuf.Number = 2

	// KeyValueAndUnit, in the dictionary.
	attributeKey   protobuf.Number = 1
	attributeValue protobuf.Number = 2
	attributeUnit  protobuf.Number = 3

	// KeyValue, on a resource or a scope.
	pairKey      protobuf.Number = 1
	pairValue    protobuf.Number = 2
	pairKeyIndex protobuf.Number = 3

	valueString      protobuf.Number = 1
	valueBool        protobuf.Number = 2
	valueInt         protobuf.Number = 3
	valueDouble      protobuf.Number = 4
	valueArray       protobuf.Number = 5
	valuePairs       protobuf.Number = 6
	valueBytes       protobuf.Number = 7
	valueStringIndex protobuf.Number = 8

	listEntry protobuf.Number = 1
)

// sampleLayout numbers the fields of a sample that protocol 1.10 moved.
type sampleLayout struct{ attributes, link, values protobuf.Number }

var (
	currentLayout = sampleLayout{attributes: sampleAttributes, link: sampleLink, values: sampleValues}
	layoutOf1Dot8 = sampleLayout{values: 2, attributes: 3, link: 4}
)

var tableNouns = [...]string{
	mappingTable: "mapping", locationTable: "location", functionTable: "function", linkTable: "link",
	stringTable: "string", attributeTable: "attribute", stackTable: "stack",
}

// maxMessage is the most that protocol buffers allow.
const maxMessage = 2<<30 - 1

// The attributes of the semantic conventions that have a place of their own in a stream.
const (
	hostKey        = "host.name"
	pidKey         = "process.pid"
	programKey     = "process.executable.name"
	tidKey         = "thread.id"
	threadNameKey  = "thread.name"
	cpuKey         = "cpu.logical_number"
	frameTypeKey   = "profile.frame.type"
	buildIDKey     = "process.executable.build_id.gnu"
	defaultTypeKey = "pprof.scope.default_sample_type"
)

// The attributes for what the conventions have no name for.
const (
	countKey      = "profpipe.samples"    // how many samples one value sums up
	cutKey        = "profpipe.stack.cut"  // the stack does not reach its root
	frameKindKey  = "profpipe.frame.kind" // one of frameKinds
	recordingKey  = "profpipe.recording"  // keeps the recordings of one host apart
	incompleteKey = "profpipe.incomplete" // the gaps of a recording
	gapSeparator  = "; "
)

// The labels that stand for a link to a span.
const (
	traceKey = "trace_id"
	spanKey  = "span_id"
)

var frameKinds = [...]string{
	wire.FrameInterpreted: "interpreted", wire.FrameBaseline: "baseline", wire.FrameJIT: "jit",
	wire.FrameInlined: "inlined", wire.FrameIdle: "idle", wire.FrameRuntime: "runtime",
}

// plainCount is the sample type whose values are numbers of samples.
var plainCount = valueType{"samples", wire.UnitCount}

type valueType struct{ name, unit string }
