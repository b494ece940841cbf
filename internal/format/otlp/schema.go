package otlp

import "github.com/profpipe/profpipe/internal/format/protobuf"

// jsonType is how a field is spelt in JSON.
type jsonType uint8

const (
	asInteger   jsonType = iota // a number, which may be in quotes
	asTimestamp                 // the same, but fixed64 in protobuf
	asDouble
	asBool
	asText
	asHex
	asBase64
	asObject
)

// jsonField says how to turn a key of JSON into a field of protobuf.
type jsonField struct {
	name   string // in lower case, with no underscores
	number protobuf.Number
	kind   jsonType
	object schemaID
}

// schemaID stands for a message in schemas, since values may hold values.
type schemaID uint8

const (
	noSchema schemaID = iota
	resourceSchema
	scopeSchema
	headerSchema
	valueTypeSchema
	sampleSchema
	dictionarySchema
	mappingSchema
	locationSchema
	lineSchema
	functionSchema
	linkSchema
	attributeSchema
	stackSchema
	pairSchema
	valueSchema
	arraySchema
	pairsSchema
)

// schemas has the fields that are read, with the names that they had in protocol 1.8 too.
var schemas = [...][]jsonField{
	resourceSchema: {{"attributes", resourceAttribute, asObject, pairSchema}},
	scopeSchema:    {{"attributes", scopeAttribute, asObject, pairSchema}},
	headerSchema: {
		{"sampletype", profileSampleType, asObject, valueTypeSchema},
		{"timeunixnano", profileTime, asTimestamp, noSchema},
		{"timenanos", profileTime, asTimestamp, noSchema},
		{"durationnano", profileDuration, asInteger, noSchema},
		{"durationnanos", profileDuration, asInteger, noSchema},
		{"periodtype", profilePeriodType, asObject, valueTypeSchema},
		{"period", profilePeriod, asInteger, noSchema},
		{"attributeindices", profileAttributes, asInteger, noSchema},
	},
	valueTypeSchema: {
		{"typestrindex", valueTypeName, asInteger, noSchema},
		{"unitstrindex", valueTypeUnit, asInteger, noSchema},
	},
	sampleSchema: {
		{"stackindex", sampleStack, asInteger, noSchema},
		{"attributeindices", sampleAttributes, asInteger, noSchema},
		{"linkindex", sampleLink, asInteger, noSchema},
		{"values", sampleValues, asInteger, noSchema},
		{"timestampsunixnano", sampleTimestamps, asTimestamp, noSchema},
	},
	dictionarySchema: {
		{"mappingtable", mappingTable, asObject, mappingSchema},
		{"locationtable", locationTable, asObject, locationSchema},
		{"functiontable", functionTable, asObject, functionSchema},
		{"linktable", linkTable, asObject, linkSchema},
		{"stringtable", stringTable, asText, noSchema},
		{"attributetable", attributeTable, asObject, attributeSchema},
		{"stacktable", stackTable, asObject, stackSchema},
	},
	mappingSchema: {
		{"memorystart", mappingStart, asInteger, noSchema},
		{"memorylimit", mappingLimit, asInteger, noSchema},
		{"fileoffset", mappingOffset, asInteger, noSchema},
		{"filenamestrindex", mappingFile, asInteger, noSchema},
		{"attributeindices", mappingAttributes, asInteger, noSchema},
	},
	locationSchema: {
		{"mappingindex", locationMapping, asInteger, noSchema},
		{"address", locationAddress, asInteger, noSchema},
		{"lines", locationLine, asObject, lineSchema},
		{"line", locationLine, asObject, lineSchema},
		{"attributeindices", locationAttributes, asInteger, noSchema},
	},
	lineSchema: {
		{"functionindex", lineFunction, asInteger, noSchema},
		{"line", lineNumber, asInteger, noSchema},
		{"column", lineColumn, asInteger, noSchema},
	},
	functionSchema: {
		{"namestrindex", functionName, asInteger, noSchema},
		{"systemnamestrindex", functionSystemName, asInteger, noSchema},
		{"filenamestrindex", functionFile, asInteger, noSchema},
		{"startline", functionStartLine, asInteger, noSchema},
	},
	linkSchema: {{"traceid", linkTrace, asHex, noSchema}, {"spanid", linkSpan, asHex, noSchema}},
	attributeSchema: {
		{"keystrindex", attributeKey, asInteger, noSchema},
		{"value", attributeValue, asObject, valueSchema},
		{"unitstrindex", attributeUnit, asInteger, noSchema},
	},
	stackSchema: {{"locationindices", stackLocations, asInteger, noSchema}},
	pairSchema: {
		{"key", pairKey, asText, noSchema},
		{"value", pairValue, asObject, valueSchema},
		{"keystrindex", pairKeyIndex, asInteger, noSchema},
	},
	valueSchema: {
		{"stringvalue", valueString, asText, noSchema},
		{"boolvalue", valueBool, asBool, noSchema},
		{"intvalue", valueInt, asInteger, noSchema},
		{"doublevalue", valueDouble, asDouble, noSchema},
		{"arrayvalue", valueArray, asObject, arraySchema},
		{"kvlistvalue", valuePairs, asObject, pairsSchema},
		{"bytesvalue", valueBytes, asBase64, noSchema},
		{"stringvaluestrindex", valueStringIndex, asInteger, noSchema},
	},
	arraySchema: {{"values", listEntry, asObject, valueSchema}},
	pairsSchema: {{"values", listEntry, asObject, pairSchema}},
}

// isKey reports whether a key is a name, in camel case or with underscores.
func isKey(key []byte, name string) bool {
	const lowerCase = 'a' - 'A'
	for _, letter := range key {
		switch {
		case letter == '_':
		case name == "" || letter|lowerCase != name[0]:
			return false
		default:
			name = name[1:]
		}
	}
	return name == ""
}

// field returns the field that a key stands for, or nil.
func (id schemaID) field(key []byte) *jsonField {
	for i := range schemas[id] {
		if isKey(key, schemas[id][i].name) {
			return &schemas[id][i]
		}
	}
	return nil
}
