package pprof

import "github.com/profpipe/profpipe/internal/format/protobuf"

// fieldNumber names a field of profile.proto.
type fieldNumber = protobuf.Number

const (
	profileSampleType  fieldNumber = 1
	profileSample      fieldNumber = 2
	profileMapping     fieldNumber = 3
	profileLocation    fieldNumber = 4
	profileFunction    fieldNumber = 5
	profileString      fieldNumber = 6
	profileDropFrames  fieldNumber = 7
	profileKeepFrames  fieldNumber = 8
	profileTime        fieldNumber = 9
	profileDuration    fieldNumber = 10
	profilePeriodType  fieldNumber = 11
	profilePeriod      fieldNumber = 12
	profileComment     fieldNumber = 13
	profileDefaultType fieldNumber = 14
	profileLastField   fieldNumber = 15

	valueTypeName fieldNumber = 1
	valueTypeUnit fieldNumber = 2

	// definitionID is the first field of a mapping, a location and a function.
	definitionID fieldNumber = 1

	mappingStart           fieldNumber = 2
	mappingLimit           fieldNumber = 3
	mappingOffset          fieldNumber = 4
	mappingFile            fieldNumber = 5
	mappingBuildID         fieldNumber = 6
	mappingHasFunctions    fieldNumber = 7
	mappingHasFilenames    fieldNumber = 8
	mappingHasLineNumbers  fieldNumber = 9
	mappingHasInlineFrames fieldNumber = 10

	locationMapping fieldNumber = 2
	locationAddress fieldNumber = 3
	locationLine    fieldNumber = 4

	lineFunction fieldNumber = 1
	lineNumber   fieldNumber = 2
	lineColumn   fieldNumber = 3

	functionName       fieldNumber = 2
	functionSystemName fieldNumber = 3
	functionFile       fieldNumber = 4
	functionStartLine  fieldNumber = 5

	sampleLocation fieldNumber = 1
	sampleValue    fieldNumber = 2
	sampleLabel    fieldNumber = 3

	labelKey    fieldNumber = 1
	labelText   fieldNumber = 2
	labelNumber fieldNumber = 3
	labelUnit   fieldNumber = 4
)
